"""Strategy 1: keep every row, and discard the new features."""

import numpy as np

from fil_theory.errors import InputError
from fil_theory.linear.problem import Problem
from fil_theory.linear.scaling import Scaler
from fil_theory.strategies.base import Design, LinearStrategy, Staged


class FeatureTailoring(LinearStrategy):
    """Eq. 3: the mean loss over both stages, on the old features, plus alpha |w|^2.

    Parameters and attributes are those of `LinearStrategy`; `coef_` is zero on new features.
    """

    def _design(self, data: Staged, rows: np.ndarray) -> Design:
        if data.new.all():
            raise InputError("every feature is new: feature tailoring has nothing to learn from")
        X, every = data.X, rows
        if data.new.any():
            X, every = data.X[np.ix_(rows, ~data.new)], np.arange(len(rows))
        scaler = Scaler.fit(X, every, self.standardize)
        problem = Problem(scaler.transform(X, every), data.y[rows], self.loss)
        return Design(problem, scaler, rows, np.flatnonzero(~data.new))
