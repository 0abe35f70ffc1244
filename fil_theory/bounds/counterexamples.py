"""Cases that meet the printed statements' assumptions and break their conclusions.

Each returns how often the statement fails, and the delta that it promised.
"""

import numpy as np
from scipy.stats import binom

from fil_theory.bounds.theorems import confidence_term, printed_bound


def lemma1(rows: int = 100, delta: float = 0.05) -> tuple[float, float]:
    """One hypothesis, so no complexity; its loss is 0 or 100 at even odds. Exact."""
    count = np.arange(rows + 1)
    fails = 100 * count / rows + confidence_term(rows, delta) < 50
    return float(binom.pmf(count, rows, 0.5)[fails].sum()), delta


def theorem1(rows: int = 100, radius: float = 1000, delta: float = 1e-6) -> tuple[float, float]:
    """The hinge loss with y x = +-1 at even odds, at w = +-radius. Exact.

    With w0 = 0 and no old feature, Theorem 2 is the same statement, and falls with it.
    """
    count, risk = np.arange(rows + 1), (1 + radius) / 2
    empirical = (1 + radius) * np.minimum(count, rows - count) / rows
    totals = np.array(
        [printed_bound("hinge", each, 1, radius, rows, delta).total for each in empirical]
    )
    return float(binom.pmf(count, rows, 0.5)[totals < risk].sum()), delta


def theorem3(
    copies: bool, runs: int = 2000, delta: float = 0.05, seed: int = 0
) -> tuple[float, float]:
    """A useless new feature +-1, |w| <= 1 and the loss (1 - w y x) / 2: every risk is 1/2.

    With `copies` the reconstruction repeats the current rows' y x; without, it is y itself and
    never looks at a current row. The discrepancy is exact, as the loss is linear in w.
    """
    n1, n2 = 11_000, 11
    share = n1 / (n1 + n2)
    current = np.random.default_rng(seed).choice([-1, 1], (runs, n2)).mean(axis=1)
    rebuilt = current if copies else np.ones(runs)
    best_risk = (1 - np.abs(share * rebuilt + (1 - share) * current)) / 2
    slack = printed_bound("linear", 0, 1, 0.5, n1 + n2, delta).total  # L = 1/2
    return float((best_risk + share * np.abs(rebuilt - current) / 2 + slack < 0.5).mean()), delta
