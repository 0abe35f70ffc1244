"""What a claim's test returns, and the one rule that turns it into a verdict."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from fil_theory.experiments.study import Results

SPLIT_OVERLAP = 1 / 3  # test rows over training rows in the paper's split


@dataclass(frozen=True)
class Fact:
    """Something that is so or is not, with no sampling error to allow for."""

    true: bool
    text: str

    def judge(self, _level: float) -> tuple[str, str]:
        return "holds" if self.true else "fails", self.text


@dataclass(frozen=True)
class Remark:
    """Context for the reader, which has no part in the verdict."""

    text: str

    def judge(self, _level: float) -> tuple[None, str]:
        return None, self.text


@dataclass(frozen=True)
class Contrast:
    """The statement that a mean lies between `above` and `below`."""

    label: str
    mean: float
    error: float
    freedom: float
    above: float = 0.0
    below: float = np.inf

    def interval(self, level: float) -> tuple[float, float]:
        margin = self.error and stats.t.ppf((1 + level) / 2, self.freedom) * self.error
        return self.mean - margin, self.mean + margin

    def judge(self, level: float) -> tuple[str, str]:
        low, high = self.interval(level)
        inside, outside = (
            self.above < low and high < self.below,
            high < self.above or low > self.below,
        )
        verdict = "holds" if inside else "fails" if outside else "inconclusive"
        return verdict, f"{self.label} {self.mean:+.4f} [{low:+.4f}, {high:+.4f}]"


def contrast(label: str, values: pd.Series, overlap: float = 0.0, **limits: float) -> Contrast:
    """The mean over data sets of the mean over repeats, from values indexed by both.

    The sets are fixed, as in the papers; the error comes from the repeats within each, with Nadeau
    and Bengio's allowance for `overlap`, and Welch's degrees of freedom.
    """
    sets = values.index.get_level_values("dataset") if "dataset" in values.index.names else None
    groups = values.astype(float).groupby(np.zeros(len(values)) if sets is None else sets)
    variances = groups.var() * (1 / groups.count() + overlap)
    total = variances.sum(skipna=False)
    freedom = total**2 / (variances**2 / (groups.count() - 1)).sum() if total else np.inf
    return Contrast(label, groups.mean().mean(), total**0.5 / len(variances), freedom, **limits)


def below(label: str, values: pd.Series, limit: float, overlap: float = 0.0) -> Contrast:
    return contrast(label, values, overlap, above=-np.inf, below=limit)


def spread_by(table: pd.DataFrame, column: str, value: str, *keys: str) -> pd.DataFrame:
    """One column for each level of `column`, with rows paired by the keys."""
    return table.pivot(index=list(keys or ("dataset", "seed")), columns=column, values=value)


Part = Fact | Remark | Contrast


@dataclass(frozen=True)
class Claim:
    """It holds if all of its parts hold and fails if any fails; `some` swaps all and any.

    Without a `check` it is untested, and `test` gives the reason.
    """

    id: str
    source: str
    claim: str
    printed: str | Callable[[], str]
    test: str
    check: Callable[[Results], list[Part]] | None = None
    some: bool = False
