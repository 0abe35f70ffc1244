"""The generalization paper's way to make two stages out of a complete table."""

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

from fil_theory.data.stages import Stages


def later_half(columns: list[str], random_seed: int | None = None) -> list[str]:
    """The new features: the second half of the raw columns, or a seeded random half."""
    order = np.arange(len(columns))
    if random_seed is not None:
        order = np.random.default_rng(random_seed).permutation(order)
    return [columns[at] for at in sorted(order[(len(columns) + 1) // 2 :])]


def make_stages(
    X: pd.DataFrame, y: np.ndarray, new_features: list[str], seed: int, n_current: int | None = None
) -> Stages:
    """Hide the new features from a stratified share of the rows: two thirds by default."""
    rows = np.arange(len(X))
    current, _ = train_test_split(
        rows, train_size=n_current or len(X) // 3, stratify=y, random_state=seed
    )
    previous = ~np.isin(rows, current)
    hidden = {name: X[name].mask(previous) for name in new_features}
    columns = {name: hidden.get(name, X[name]) for name in X.columns}
    return Stages(pd.DataFrame(columns, copy=False), y, previous, new_features)


def paper_split(
    X: pd.DataFrame,
    y: np.ndarray,
    seed: int,
    *,
    random_half: bool = False,
    ratio: float = 0.5,
    new_features: list[str] | None = None,
) -> tuple[Stages, Stages]:
    """Training stages with n2 = ratio * n1, and a stratified quarter of the rows for testing."""
    new_features = new_features or later_half(list(X.columns), seed if random_half else None)
    train, test = train_test_split(np.arange(len(X)), test_size=0.25, stratify=y, random_state=seed)
    n_current = round(len(train) * ratio / (1 + ratio))
    stages = make_stages(X.iloc[train], y[train], new_features, seed, n_current)
    return stages, Stages(X.iloc[test], y[test], np.zeros(len(test), dtype=bool), new_features)
