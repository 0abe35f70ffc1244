"""The bounds and Corollary 1 for a raw binary table."""

from dataclasses import replace
from typing import Any

import numpy as np

from fil_theory.bounds import corollary1, generalization_bound
from fil_theory.bounds.fitted import scaling_rows
from fil_theory.data.encoding import Encoder, describe_column
from fil_theory.data.stages import Stages
from fil_theory.strategies import STRATEGIES


def measure_theory(stages: Stages, encoder: Encoder, loss: str, seed: int) -> dict[str, Any]:
    """Fit the four strategies, and compute both forms of each one's bound."""
    # The valid bounds need an encoding that owes nothing to the certified rows, so the
    # categories' levels come from the rows that those bounds give up anyway.
    given_up, columns = scaling_rows(stages.previous, seed), []
    for column in encoder.columns:
        if column.kind == "category":
            cells = stages.X[column.name][given_up & ~(stages.previous & column.new)]
            column = describe_column(cells.astype(object), column.new)
        columns.append(column)
    encoder = replace(encoder, columns=columns)
    table = encoder.transform(stages.X, stages.previous), stages.y, stages.previous
    models = {
        name: strategy(np.flatnonzero(encoder.new), loss=loss, random_state=seed).fit(*table)
        for name, strategy in STRATEGIES.items()
    }
    reuse: Any = models["model_reuse"]
    adaption: Any = models["data_adaption"]
    return {
        "bounds": {
            name: {
                form: generalization_bound(model, *table, form=form, random_state=seed).to_dict()
                for form in ("printed", "valid")
            }
            for name, model in models.items()
        },
        "corollary1": corollary1(reuse, adaption, *table).to_dict(),
    }
