"""Boosted trees whose number of rounds is chosen on the folds. One recipe serves every table."""

from collections.abc import Callable
from typing import Any

import lightgbm
import numpy as np

from fil_theory.advice.memory import memory_turn
from fil_theory.advice.scorers import Trees
from fil_theory.data.folds import Fold
from fil_theory.linear.scoring import log_loss

_CHECK_EVERY, _PATIENCE = 15, 2
_SMALL = {"learning_rate": 0.1, "num_leaves": 16}, 300  # the settings, and the most rounds
_LARGE = {"learning_rate": 0.25, "num_leaves": 31}, 120
_LARGE_FROM = 10_000  # rows


def _booster(X: np.ndarray, positive: np.ndarray, recipe: dict[str, Any]) -> lightgbm.Booster:
    settings = {
        **recipe,
        "objective": "binary",
        "min_data_in_leaf": int(np.clip(len(X) // 50, 2, 20)),
        "min_data_in_bin": 1,
        "max_bin": 63,
        "lambda_l2": 1.0,
        "feature_fraction": 0.7 if X.shape[1] > 3 else 1.0,
        "feature_pre_filter": False,
        "num_threads": 1,
        "deterministic": True,
        "force_col_wise": True,
        "verbosity": -1,
    }
    if X.shape[1] > 150:  # a tree needs only a sample of so many columns
        settings["feature_fraction"] = 100 / X.shape[1]
    return lightgbm.Booster(settings, lightgbm.Dataset(X, positive, params=settings))


def fit_trees(
    X: np.ndarray,
    y: np.ndarray,
    folds: list[Fold],
    seed: int,
    training_rows: Callable[[np.ndarray], np.ndarray] | None = None,
    randomised: bool = False,
    wanted: np.ndarray | None = None,
) -> tuple[Trees, np.ndarray]:
    """Trees on all rows, and scores from trees that never saw the scored row.

    The folds' test rows are scored, and so are the `wanted` rows that the folds leave out.
    `training_rows(rows)` replaces X[rows] in training. `randomised` draws each split's threshold,
    which smooths the model.
    """
    positive, take = y > 0, training_rows or X.__getitem__
    recipe, most_rounds = _SMALL if len(X) < _LARGE_FROM else _LARGE
    recipe = {**recipe, "seed": seed, "extra_trees": randomised}
    boosters = [_booster(take(train), positive[train], recipe) for train, _ in folds]
    tested = np.concatenate([test for _, test in folds])
    tests, running = [X[test] for _, test in folds], np.zeros(len(tested))
    best_loss, best_rounds, scores = np.inf, 0, np.zeros(len(y))
    for rounds in range(_CHECK_EVERY, most_rounds + 1, _CHECK_EVERY):
        running += np.concatenate([_grow(*pair) for pair in zip(boosters, tests, strict=True)])
        loss = log_loss(positive[tested], running)
        if loss < best_loss * (1 - 1e-3):
            best_loss, best_rounds, scores[tested] = loss, rounds, running
        elif rounds >= best_rounds + _PATIENCE * _CHECK_EVERY:
            break
    outside = np.setdiff1d([] if wanted is None else wanted, tested)
    for rows in np.array_split(outside, 1 + len(outside) // 50_000) if len(outside) else []:
        scores[rows] = boosters[0].predict(
            X[rows], num_iteration=best_rounds, raw_score=True, num_threads=1
        )
    del boosters
    with memory_turn(X):
        final = _booster(take(np.arange(len(y))) if training_rows else X, positive, recipe)
    for _ in range(best_rounds):
        final.update()
    return Trees(final.model_to_string()), scores


def _grow(booster: lightgbm.Booster, X: np.ndarray) -> np.ndarray:
    """Add some rounds, and return what they add to the scores of X."""
    start = booster.current_iteration()
    for _ in range(_CHECK_EVERY):
        booster.update()
    if booster.current_iteration() == start:  # no split was left to make
        return np.zeros(len(X))
    return np.asarray(booster.predict(X, start_iteration=start, raw_score=True, num_threads=1))
