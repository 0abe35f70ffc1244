"""Scores of decision values, and their calibration into probabilities."""

import numpy as np
from scipy.special import expit

from fil_theory.compiling import compiled
from fil_theory.linear.solvers import logistic_path


@compiled
def _ranked_pairs(negatives: np.ndarray, positives: np.ndarray) -> float:
    """Of all pairs from two sorted samples, the share with the positive above; ties count half."""
    below, not_above, total = 0, 0, 0
    for value in positives:
        while below < len(negatives) and negatives[below] < value:
            below += 1
        while not_above < len(negatives) and negatives[not_above] <= value:
            not_above += 1
        total += below + not_above
    return total / (2.0 * len(negatives) * len(positives))


def auc(positive: np.ndarray, scores: np.ndarray) -> float:
    """The area under the ROC curve; NaN if a class is absent."""
    negatives, positives = scores[~positive], scores[positive]
    negatives.sort()
    positives.sort()
    return float(_ranked_pairs(negatives, positives))


def platt(
    positive: np.ndarray, scores: np.ndarray, offset: bool = True
) -> tuple[float, float, float]:
    """Platt's sigmoid(slope * score + shift): the slope, the shift and the summed log loss.

    His softened targets keep the slope finite on separable scores.
    """
    n, n_positive = len(scores), positive.sum()
    target = np.where(positive, (n_positive + 1) / (n_positive + 2), 1 / (n - n_positive + 2))
    middle = scores.mean() if offset else 0.0
    unit = np.abs(scores - middle).max() or 1.0
    rows = np.column_stack([(scores - middle) / unit, np.full(n, float(offset))])
    weights = np.concatenate([target, 1 - target]) / n
    path, _ = logistic_path(
        np.vstack([rows, -rows]), np.zeros(2 * n), weights, np.array([[1e-9, 0.0]]), 100
    )
    slope = path[0, 0] / unit
    shift = path[0, 1] - slope * middle
    return float(slope), float(shift), log_loss(positive, slope * scores + shift)


def log_loss(positive: np.ndarray, logits: np.ndarray) -> float:
    """The summed negative log likelihood."""
    return float(np.logaddexp(0, np.where(positive, -logits, logits)).sum())


def two_columns(logits: np.ndarray) -> np.ndarray:
    """The probabilities of the negative and the positive class."""
    return np.column_stack([expit(-logits), expit(logits)])
