"""Strategy 4: fill in the previous rows' new features, then learn from everything."""

import numbers
import warnings
from typing import Any

import numpy as np

from fil_theory.errors import DataWarning, InputError
from fil_theory.linear.problem import Problem
from fil_theory.linear.scaling import Scaler
from fil_theory.strategies.base import PAPER_GRID, Design, Grid, LinearStrategy, Staged
from fil_theory.transport.reconstruction import reconstruct


class DataReconstruction(LinearStrategy):
    """Eq. 6, then the mean loss over both stages, on all features, plus alpha |w|^2.

    The paper leaves Eq. 6 abstract; `fil_theory.transport.reconstruction` states the form used.
    It is solved afresh in each fold, and never when predicting.

    Parameters, besides those of `LinearStrategy`
    ---------------------------------------------
    correlation_weight : lambda of Eq. 6. Infinity gives the conditional mean.

    Attributes: also `reconstructed_` (n1, d2), the filled block in the input's units.
    """

    def __init__(
        self,
        new_features: Any = None,
        *,
        loss: str = "logistic",
        alpha: Grid = PAPER_GRID,
        correlation_weight: float = 1.0,
        cv: Any = 5,
        scoring: Any = "roc_auc",
        standardize: bool = True,
        solver: str = "auto",
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(
            new_features, loss=loss, alpha=alpha, cv=cv, scoring=scoring, standardize=standardize,
            solver=solver, random_state=random_state, n_jobs=n_jobs,
        )  # fmt: skip
        self.correlation_weight = correlation_weight

    def _prepare(self, data: Staged) -> None:
        weight = self.correlation_weight
        if not isinstance(weight, numbers.Real) or not float(weight) >= 0:
            raise InputError(f"correlation_weight must be at least 0; got {weight!r}")
        if data.new.all() and data.previous.any():
            raise InputError("every feature is new: there is nothing to reconstruct them from")
        if not data.previous.any():
            message = "data reconstruction has no previous rows, so it equals data adaption"
            warnings.warn(message, DataWarning, stacklevel=3)

    def _design(self, data: Staged, rows: np.ndarray) -> Design:
        scaler = Scaler.fit(data.X, rows, self.standardize)
        X, y = scaler.transform(data.X, rows), data.y[rows]
        previous, new = data.previous[rows], data.new
        if previous.any() and new.any():
            X[np.ix_(previous, new)] = reconstruct(
                X[np.ix_(previous, ~new)],
                y[previous],
                X[np.ix_(~previous, ~new)],
                X[np.ix_(~previous, new)],
                y[~previous],
                self.correlation_weight,
            )
        return Design(Problem(X, y, self.loss), scaler, rows, slice(None))

    def _finish(self, data: Staged, design: Design) -> None:
        self.reconstructed_ = design.problem.X[np.ix_(data.previous, data.new)]
        self.reconstructed_ *= design.scaler.scale[data.new]
        self.reconstructed_ += design.scaler.shift[data.new]
