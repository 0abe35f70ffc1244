"""Cross-validation that tests on current rows only."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils import check_random_state

from fil_theory.data.labels import describe_counts
from fil_theory.data.stages import check_previous, locate_stages
from fil_theory.errors import InputError

Fold = tuple[np.ndarray, np.ndarray]


def stage_folds(
    y: np.ndarray, previous: np.ndarray, n_splits: int, random: np.random.RandomState | None
) -> list[Fold]:
    """Deal the current rows of each class over the folds; previous rows always train."""
    current = np.flatnonzero(~previous)
    if random is not None:
        current = random.permutation(current)
    fold = np.full(len(y), -1)
    fold[current[np.argsort(y[current], kind="stable")]] = np.arange(len(current)) % n_splits
    return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(n_splits)]


def capped_rows(
    y: np.ndarray, previous: np.ndarray, most: int, random: np.random.RandomState
) -> np.ndarray:
    """About `most` rows of each stage, in order. Small classes keep their rows."""
    chosen = []
    for stage in (previous, ~previous):
        share = most / max(stage.sum(), 1)
        for label in np.unique(y[stage]):
            rows = np.flatnonzero(stage & (y == label))
            keep = max(round(share * len(rows)), 50)
            chosen.append(rows if keep >= len(rows) else random.choice(rows, keep, replace=False))
    return np.sort(np.concatenate(chosen))


class StageKFold(BaseCrossValidator):
    """Stratified folds of the current rows. Every training fold holds all previous rows.

    The mask `previous` may be given here, to `split`, or as `groups` (which `GridSearchCV.fit`
    passes on). Without it, previous rows are those whose new features are all NaN.
    """

    def __init__(
        self,
        n_splits: int = 5,
        *,
        previous: ArrayLike | None = None,
        new_features: Any = None,
        shuffle: bool = True,
        random_state: Any = 0,
    ) -> None:
        if not isinstance(n_splits, int | np.integer) or n_splits < 2:
            raise InputError(f"n_splits must be a whole number of at least 2; got {n_splits!r}")
        self.n_splits = n_splits
        self.previous = previous
        self.new_features = new_features
        self.shuffle = shuffle
        self.random_state = random_state

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None, **_: Any) -> int:
        """The number of folds."""
        return self.n_splits

    def split(
        self, X: Any, y: Any = None, groups: Any = None, previous: ArrayLike | None = None
    ) -> Iterator[Fold]:
        """Yield the positions of the training rows and the test rows of each fold."""
        given = next((mask for mask in (previous, groups, self.previous) if mask is not None), None)
        if given is None:
            missing = np.asarray(pd.isna(X if hasattr(X, "columns") else np.asarray(X)))
            _, mask = locate_stages(missing, getattr(X, "columns", None), self.new_features, None)
        else:
            mask = check_previous(given, len(X))
        labels = np.zeros(len(X), dtype=int) if y is None else np.asarray(y)
        classes, codes = np.unique(labels, return_inverse=True)
        if np.bincount(codes[~mask], minlength=len(classes)).min() < self.n_splits:
            raise InputError(
                f"too few current rows for {self.n_splits} folds: each class needs "
                f"{self.n_splits}, and the counts are {describe_counts(classes, codes[~mask])}"
            )
        random = check_random_state(self.random_state) if self.shuffle else None
        yield from stage_folds(codes, mask, self.n_splits, random)
