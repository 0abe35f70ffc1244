"""Strategy 2: keep every feature, and discard the previous rows."""

import numpy as np

from fil_theory.linear.problem import Problem
from fil_theory.linear.scaling import Scaler
from fil_theory.strategies.base import Design, LinearStrategy, Staged, current_rows


class DataAdaption(LinearStrategy):
    """Eq. 4: the mean loss over the current rows, on all features, plus alpha |w|^2.

    Parameters and attributes are those of `LinearStrategy`.
    """

    def _design(self, data: Staged, rows: np.ndarray) -> Design:
        current = current_rows(data, rows)
        scaler = Scaler.fit(data.X, current, self.standardize)
        problem = Problem(scaler.transform(data.X, current), data.y[current], self.loss)
        return Design(problem, scaler, current, slice(None))
