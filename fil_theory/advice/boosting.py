"""Boosted trees whose number of rounds is chosen on the folds. One recipe serves every table."""

from collections.abc import Callable

import lightgbm
import numpy as np

from fil_theory.advice.memory import memory_turn
from fil_theory.advice.scorers import Trees
from fil_theory.data.folds import Fold
from fil_theory.linear.scoring import log_loss

_CHECK_EVERY, _MOST_ROUNDS, _PATIENCE = 15, 300, 2


def _booster(X: np.ndarray, positive: np.ndarray, seed: int, randomised: bool) -> lightgbm.Booster:
    settings = {
        "objective": "binary", "learning_rate": 0.1, "num_leaves": 16 if len(X) < 10_000 else 48,
        "min_data_in_leaf": int(np.clip(len(X) // 50, 2, 20)), "min_data_in_bin": 1, "max_bin": 63,
        "lambda_l2": 1.0, "feature_fraction": 0.7 if X.shape[1] > 3 else 1.0,
        "extra_trees": randomised,
        "seed": seed, "num_threads": 1, "deterministic": True, "force_col_wise": True,
        "feature_pre_filter": False, "verbosity": -1,
    }  # fmt: skip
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
) -> tuple[Trees, np.ndarray]:
    """Trees on all rows, and each current row's score from trees that never saw it.

    `training_rows(rows)` replaces X[rows] in training. `randomised` draws each split's threshold,
    which smooths the model.
    """
    positive, take = y > 0, training_rows or X.__getitem__
    boosters = [_booster(take(train), positive[train], seed, randomised) for train, _ in folds]
    tested = np.concatenate([test for _, test in folds])
    tests, running = [X[test] for _, test in folds], np.zeros(len(tested))
    best_loss, best_rounds, scores = np.inf, 0, np.zeros(len(y))
    for rounds in range(_CHECK_EVERY, _MOST_ROUNDS + 1, _CHECK_EVERY):
        running += np.concatenate([_grow(*pair) for pair in zip(boosters, tests, strict=True)])
        loss = log_loss(positive[tested], running)
        if loss < best_loss * (1 - 1e-3):
            best_loss, best_rounds, scores[tested] = loss, rounds, running
        elif rounds >= best_rounds + _PATIENCE * _CHECK_EVERY:
            break
    # On large tables the folds are a sample; the rows outside it are unseen by every fold.
    outside = np.setdiff1d(np.arange(len(y)), np.concatenate(folds[0]), assume_unique=True)
    for rows in np.array_split(outside, 1 + len(outside) // 50_000) if len(outside) else []:
        scores[rows] = boosters[0].predict(
            X[rows], num_iteration=best_rounds, raw_score=True, num_threads=1
        )
    del boosters
    with memory_turn(X):
        final = _booster(
            take(np.arange(len(y))) if training_rows else X, positive, seed, randomised
        )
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
