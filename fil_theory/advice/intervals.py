"""Scores of rival models on the same rows, and intervals for them and for their differences."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import stats

from fil_theory.linear.scoring import auc

METRICS = ("accuracy", "auc", "f1")


class Estimate(NamedTuple):
    mean: float
    low: float
    high: float

    def clipped(self) -> "Estimate":
        return Estimate(self.mean, max(self.low, 0.0), min(self.high, 1.0))


def mean_interval(values: np.ndarray, overlap: float = 0.0, level: float = 0.95) -> Estimate:
    """Student's interval. For resampled splits `overlap` is test rows over training rows, which
    allows for the splits' shared rows (Nadeau and Bengio, 2003)."""
    count, mean = len(values), float(np.mean(values))
    error = np.std(values, ddof=1) * np.sqrt(1 / count + overlap) if count > 1 else np.nan
    margin = float(stats.t.ppf((1 + level) / 2, count - 1) * error)
    return Estimate(mean, mean - margin, mean + margin)


def score(codes: np.ndarray, probabilities: np.ndarray, positive: int | None) -> np.ndarray:
    """Accuracy, AUC and F1. Without a positive class, the last two average over the classes."""
    predicted, areas, f1 = probabilities.argmax(axis=1), [], []
    for label in range(probabilities.shape[1]) if positive is None else [positive]:
        truth, said = codes == label, predicted == label
        areas.append(auc(truth, probabilities[:, label]))
        f1.append(2 * (truth & said).sum() / (truth.sum() + said.sum()))
    return np.array([(predicted == codes).mean(), np.mean(areas), np.mean(f1)])


@dataclass(frozen=True)
class Scores:
    """For each model, (replicates, METRICS). The replicates are cross-validation folds or, if
    `n_folds` is None, a test set followed by its bootstrap samples."""

    values: dict[str, np.ndarray]
    n_folds: int | None

    def estimate(self, replicates: np.ndarray, level: float = 0.95) -> Estimate:
        if self.n_folds is not None:
            return mean_interval(replicates, 1 / (self.n_folds - 1), level)
        margin = float(stats.norm.ppf((1 + level) / 2) * replicates[1:].std(ddof=1))
        return Estimate(float(replicates[0]), replicates[0] - margin, replicates[0] + margin)

    def summary(self, name: str) -> dict[str, Estimate]:
        columns = zip(METRICS, self.values[name].T, strict=True)
        return {metric: self.estimate(column).clipped() for metric, column in columns}

    def gain(self, name: str, over: str, level: float = 0.95) -> Estimate:
        """The paired difference in AUC."""
        difference = self.values[name] - self.values[over]
        return self.estimate(difference[:, METRICS.index("auc")], level)
