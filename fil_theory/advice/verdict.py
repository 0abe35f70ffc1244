"""The decision, in plain words.

Two things are fixed before any score is seen, so that picking among many models inflates nothing:
the new columns are judged by one comparison, "auto" against the same procedure without them; and
"auto" is the model to ship unless another beats it after a Bonferroni correction.
"""

import math
from typing import Any

from fil_theory.advice.intervals import Estimate, Scores

NEGLIGIBLE = 0.005  # of AUC
REFERENCE = "auto_old"
SIMPLEST_FIRST = (
    "majority_class", "feature_tailoring", "data_adaption", "mean_imputation", "model_reuse",
    "data_reconstruction", "boosted_trees_old", "boosted_trees", "filled_trees", "stacked",
    "ileahe", "auto",
)  # fmt: skip


def rows_to_settle(gain: Estimate, rows: int) -> int:
    """Further rows that would shrink the interval to a yes or a no, if the gain stayed as it is."""
    needed = rows * ((gain.high - gain.mean) / max(gain.mean, NEGLIGIBLE - gain.mean)) ** 2
    return int(float(f"{max(math.ceil(needed - rows), 10):.2g}"))


def decide(scores: Scores, rows: int) -> dict[str, Any]:
    """`rows` is the number of rows that were scored."""
    gain = scores.gain("auto", REFERENCE)
    helps = "yes" if gain.low > 0 else "no" if gain.high < NEGLIGIBLE else "unclear"
    more = rows_to_settle(gain, rows) if helps == "unclear" else None

    names = [name for name in SIMPLEST_FIRST if name in scores.values]
    areas = {name: scores.summary(name)["auc"] for name in names}
    top, level = max(names, key=lambda name: areas[name].mean), 1 - 0.05 / (len(names) - 1)
    on_test_file = scores.n_folds is None  # whose rows must choose nothing
    best = top if not on_test_file and scores.gain(top, "auto", level).low > 0 else "auto"
    simplest = next(name for name in names if scores.gain(name, best).high >= 0)

    size = f"{gain.mean:+.3f} (95% interval {gain.low:+.3f} to {gain.high:+.3f})"
    kind = "test" if on_test_file else "current"
    lines = [
        {
            "yes": f"Yes, the new columns help: they change AUC by {size}.",
            "no": f"No, the new columns do not help: they change AUC by {size}, "
            f"so any gain is below {NEGLIGIBLE}.",
            "unclear": f"It is unclear whether the new columns help: they change AUC by {size}. "
            f"Roughly {more or 0:,} more {kind} rows would settle it.",
        }[helps],
        f"Best model: {best}, with AUC {areas[best].mean:.3f} "
        f"({areas[best].low:.3f} to {areas[best].high:.3f}).",
    ]
    if top != best and areas[top].mean > areas[best].mean:
        reason = (
            "test rows do not choose the model"
            if on_test_file
            else "by no more than the pick of many would by chance"
        )
        lines.append(f"{top} scored higher, but {reason}.")
    if simplest == best:
        lines.append("Every simpler model is detectably worse.")
    else:
        lines.append(
            f"Simplest model not detectably worse: {simplest} (AUC {areas[simplest].mean:.3f})."
        )
    return {
        "new_features_help": helps,
        "gain": gain._asdict(),
        "more_rows": more,
        "best": best,
        "simplest_tied": simplest,
        "against_best": {name: scores.gain(name, best)._asdict() for name in scores.values},
        "text": " ".join(lines),
    }
