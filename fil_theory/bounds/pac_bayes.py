"""The PAC-Bayes-kl bound (Seeger, 2002; Maurer, 2004) for Gaussians around a linear model."""

import numpy as np
from scipy.special import ndtr, rel_entr

PRIOR_SCALES = np.append(0, 2.0 ** (np.arange(15) / 2))
THRESHOLDS = np.array([0.0, 0.5, 1.0, 1.5])
_POSTERIOR_SCALES = 2.0 ** (np.arange(-4, 60) / 8)  # free: the bound holds for every posterior


def kl_upper(rate: np.ndarray, budget: np.ndarray) -> np.ndarray:
    """The largest p with kl(rate || p) <= budget, never too small."""
    low, high = np.broadcast_arrays(rate, np.ones_like(rate + budget))
    for _ in range(50):
        middle = (low + high) / 2
        inside = rel_entr(rate, middle) + rel_entr(1 - rate, 1 - middle) <= budget
        low, high = np.where(inside, middle, low), np.where(inside, high, middle)
    return high


def pac_bayes_bound(
    margins: np.ndarray, cosine: float, delta: float, thresholds: np.ndarray = THRESHOLDS
) -> float:
    """Bound the 0-1 error of a unit w, from its margins on unit rows and its cosine with the prior.

    The prior is N(s u, I), and the posterior N(t w, I). Whenever w errs, a draw from the posterior
    has a margin below `threshold` with probability Phi(threshold) at least.
    """
    m, t = len(margins), _POSTERIOR_SCALES[:, None]
    divergence = (t**2 + PRIOR_SCALES**2 - 2 * t * PRIOR_SCALES * cosine).min(axis=1) / 2
    choices = len(PRIOR_SCALES) * len(thresholds)
    budget = (divergence + np.log(2 * choices * np.sqrt(m) / delta)) / m
    rates = np.array(
        [
            [ndtr(level - scale * margins).mean() for scale in _POSTERIOR_SCALES]
            for level in thresholds
        ]
    )
    return float(min((kl_upper(rates, budget) / ndtr(thresholds)[:, None]).min(), 1))
