"""What the strategies share. Each one only turns training rows into a convex problem."""

import copy
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import check_scoring
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from fil_theory.data.folds import Fold, StageKFold, capped_rows, stage_folds
from fil_theory.data.stages import locate_stages
from fil_theory.errors import DataWarning, InputError
from fil_theory.linear.path import solve_path
from fil_theory.linear.problem import LOSSES, Problem
from fil_theory.linear.scaling import Scaler
from fil_theory.linear.scoring import auc, log_loss, platt, two_columns

PAPER_GRID = (1e-3, 1e-2, 1e-1, 1.0, 1e1, 1e2, 1e3)
SEARCH_ROWS = 50_000  # of each stage; the final fit uses every row
_MISCALIBRATED = 7.0  # gain in log likelihood; chance gives this much about once in a thousand

Grid = float | Sequence[float]


@dataclass(frozen=True)
class Staged:
    """A numeric table with its two masks. `y` is +1 or -1."""

    X: np.ndarray
    y: np.ndarray
    previous: np.ndarray
    new: np.ndarray


@dataclass(frozen=True)
class Design:
    """A strategy's problem on some rows, and the way back to the input's columns and units.

    The problem may end in further columns, which must be 0 on current rows.
    """

    problem: Problem
    scaler: Scaler
    rows: np.ndarray
    columns: np.ndarray | slice


class LinearStrategy(ClassifierMixin, BaseEstimator):
    """A binary linear classifier for a table whose previous rows lack the new features.

    Parameters
    ----------
    new_features : names or positions, optional
        By default they are inferred from the block of NaN; no block means no previous rows.
    loss : "logistic" or "hinge"
    alpha : number, or grid to cross-validate
        The weight of |w|^2 beside the mean loss.
    cv, scoring, random_state, n_jobs
        As in scikit-learn. Only current rows are scored, and ties go to the stronger penalty.
    standardize : bool
        Penalise the coefficients of standardised columns. `coef_` stays in the input's units.
    solver : "auto" or "cvxpy"

    Attributes
    ----------
    coef_ : (1, d);  intercept_ : (1,);  alpha_, classes_, n_previous_, cv_results_
    gap_ : the final fit's relative distance from the optimum
    """

    def __init__(
        self,
        new_features: Any = None,
        *,
        loss: str = "logistic",
        alpha: Grid = PAPER_GRID,
        cv: Any = 5,
        scoring: Any = "roc_auc",
        standardize: bool = True,
        solver: str = "auto",
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.new_features = new_features
        self.loss = loss
        self.alpha = alpha
        self.cv = cv
        self.scoring = scoring
        self.standardize = standardize
        self.solver = solver
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _design(self, data: Staged, rows: np.ndarray) -> Design:
        """The problem to solve, using nothing but these rows."""
        raise NotImplementedError

    def _prepare(self, data: Staged) -> None:
        """Work that involves no current row, and so serves every fold."""

    def _finish(self, data: Staged, design: Design) -> None:
        """Keep whatever else the final fit produced."""

    def _grid(self) -> list[dict[str, float]]:
        """The points to search, strongest penalty first, each next to the one before."""
        return [{"alpha": alpha} for alpha in descending(self.alpha, "alpha")]

    def _penalties(self, grid: list[dict[str, float]], new: np.ndarray) -> np.ndarray:
        return np.outer([point["alpha"] for point in grid], np.ones(len(new)))

    def fit(self, X: ArrayLike, y: ArrayLike, previous: ArrayLike | None = None) -> Self:
        """Fit on both stages. Without the mask, previous rows are those lacking new features."""
        for name, choices in (("loss", LOSSES), ("solver", ("auto", "cvxpy"))):
            if getattr(self, name) not in choices:
                raise InputError(f"{name} must be one of {choices}; got {getattr(self, name)!r}")
        data = self._staged(X, y, previous, reset=True)
        self.new_features_, self.n_previous_ = data.new, int(data.previous.sum())
        grid = self._grid()
        self._prepare(data)
        folds = self._folds(data) if len(grid) > 1 or self.loss == "hinge" else []
        best, held_out = self._search(data, grid, folds)
        for name, value in grid[best].items():
            setattr(self, f"{name}_", value)

        design = self._design(data, np.arange(len(data.y)))
        penalty = self._penalties([grid[best]], data.new[design.columns])
        solution = solve_path(design.problem, penalty, self.solver)
        self._adopt(design, solution.coef[0], solution.intercept[0])
        self.gap_ = float(solution.gap[0])
        self._solution = solution.coef[0], float(solution.intercept[0])
        self._solved_intercept = self.intercept_[0]  # calibration may move `intercept_`
        self._finish(data, design)
        if folds:
            level = _current_mean(data, design) @ solution.coef[0] + solution.intercept[0]
            self._calibrate(data, folds, held_out, level, tuned=len(grid) > 1)
        elif self.loss == "hinge":
            self._slope = 2.0  # too few rows to calibrate: a margin of 1 means 88%
        return self

    def _staged(self, X: Any, y: Any, previous: ArrayLike | None, reset: bool = False) -> Staged:
        if getattr(y, "dtype", None) == object:  # noqa: E721
            y = np.array(y.tolist())
        X, y = validate_data(
            self, X, y, reset=reset, dtype=float, order="C", ensure_all_finite="allow-nan"
        )
        if reset:
            self.classes_ = np.unique(y)
        if len(self.classes_) > 2:
            check_classification_targets(y)
            raise InputError("Only binary classification is supported. AutoStrategy takes more.")
        if len(self.classes_) < 2:
            raise InputError(f"y has only one class: {self.classes_[0]}")
        if not np.isin(y, self.classes_).all():
            raise InputError(f"y holds labels other than {self.classes_.tolist()}")
        features = self.new_features if reset else np.flatnonzero(self.new_features_)
        names = getattr(self, "feature_names_in_", None)
        new, mask = locate_stages(np.isnan(X), names, features, previous)
        if not X.flags.writeable or not np.isnan(X[np.ix_(mask, new)]).all():
            X = X.copy()  # the kernels are compiled for writable arrays
            X[np.ix_(mask, new)] = np.nan
        return Staged(X, np.where(y == self.classes_[1], 1.0, -1.0), mask, new)

    def _folds(self, data: Staged) -> list[Fold]:
        if self.cv is None or isinstance(self.cv, int | np.integer):
            wanted = StageKFold(5 if self.cv is None else int(self.cv)).n_splits
            folds = default_folds(data.y, data.previous, wanted, self.random_state)
            if len(folds) < wanted:
                outcome = f"using {len(folds)}" if folds else "taking the middle of the grid"
                message = f"too few current rows of one class for {wanted} folds: {outcome}"
                warnings.warn(message, DataWarning, stacklevel=3)
            return folds
        splits = self.cv
        if isinstance(self.cv, StageKFold):
            splits = self.cv.split(data.X, data.y, previous=data.previous)
        elif hasattr(self.cv, "split"):
            splits = self.cv.split(data.X, data.y)
        rows = np.arange(len(data.y))
        folds = [(rows[train], rows[test][~data.previous[test]]) for train, test in splits]
        if not folds or any(np.ptp(data.y[test]) == 0 if len(test) else True for _, test in folds):
            raise InputError("every test fold of cv must hold current rows of both classes")
        return folds

    def _search(
        self, data: Staged, grid: list[dict[str, float]], folds: list[Fold]
    ) -> tuple[int, np.ndarray]:
        """The best grid point, and its held-out decisions (raw, and about their training mean)."""
        run = Parallel(self.n_jobs, prefer="threads")
        outcomes = run(delayed(self._validate)(data, grid, *fold) for fold in folds)
        scores = np.array([score for score, _ in outcomes]).reshape(len(folds), len(grid))
        means = scores.mean(axis=0) if folds else np.full(len(grid), np.nan)
        if folds and np.isnan(means).all():
            raise InputError(f"scoring={self.scoring!r} is undefined on these folds")
        order = sorted(range(len(grid)), key=lambda at: tuple(grid[at].values()))
        self.cv_results_ = {
            "params": [grid[at] for at in order],
            **{f"param_{name}": np.array([grid[at][name] for at in order]) for name in grid[0]},
            **{f"split{k}_test_score": fold[order] for k, fold in enumerate(scores)},
            "mean_test_score": means[order],
            "std_test_score": (scores.std(axis=0) if folds else means)[order],
        }
        if not folds:
            return len(grid) // 2, np.empty((2, 0))
        tied = np.flatnonzero(means >= np.nanmax(means) - 1e-12)
        best = int(max(tied, key=lambda at: np.log(list(grid[at].values())).sum()))
        return best, np.hstack([decisions[:, best] for _, decisions in outcomes])

    def _validate(
        self, data: Staged, grid: list[dict[str, float]], train: np.ndarray, test: np.ndarray
    ) -> tuple[list[float], np.ndarray]:
        design = self._design(data, train)
        penalties = self._penalties(grid, data.new[design.columns])
        path = solve_path(design.problem, penalties, self.solver)
        X = np.ascontiguousarray(data.X[test][:, design.columns])
        products = path.coef[:, : X.shape[1]] @ design.scaler.transform(X, np.arange(len(test))).T
        decisions = products + path.intercept[:, None]
        positive = data.y[test] > 0
        if self.scoring == "roc_auc":
            scores = [auc(positive, row) for row in products]
        else:
            scorer, trial, scores = check_scoring(self, self.scoring), copy.copy(self), []
            trial.__dict__.pop("feature_names_in_", None)
            for coef, intercept in zip(path.coef, path.intercept, strict=True):
                trial._adopt(design, coef, intercept)
                scores.append(scorer(trial, data.X[test], self.classes_[positive.astype(int)]))
        centred = products - (path.coef @ _current_mean(data, design))[:, None]
        return scores, np.stack([decisions, centred])

    def _adopt(self, design: Design, coef: np.ndarray, intercept: float) -> None:
        self.coef_, self._fill = np.zeros((1, self.n_features_in_)), np.zeros(self.n_features_in_)
        coef = coef[: len(design.scaler.scale)]
        self.coef_[0, design.columns], intercept = design.scaler.to_input_units(coef, intercept)
        self._fill[design.columns] = design.scaler.fill
        self.intercept_, self._slope = np.array([intercept]), 1.0

    def _calibrate(
        self, data: Staged, folds: list[Fold], held_out: np.ndarray, level: float, tuned: bool
    ) -> None:
        """Fit the probabilities to held-out decisions.

        AUC ignores scale, so a search may choose a penalty under which every row gets the majority
        class. Only then, when held-out rows clearly reject the plain model, the intercept moves.
        """
        rows = np.concatenate([test for _, test in folds])
        positive, (logits, centred) = data.y[rows] > 0, held_out
        if self.loss == "hinge":
            self._slope = max(platt(positive, logits, offset=False)[0], 1e-6)
        logits = self._slope * logits
        if tuned:
            slope, shift, loss = platt(positive, centred)
            if slope > 0 and log_loss(positive, logits) - loss > _MISCALIBRATED:
                self._slope, logits = slope, slope * centred + shift
                self.intercept_ += shift / slope - level
        self._held_out = rows, logits

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """X @ coef_ + intercept_, with training means in the gaps. Every row counts as current."""
        check_is_fitted(self, "coef_")
        X = validate_data(self, X, reset=False, dtype=float, ensure_all_finite="allow-nan")
        return np.where(np.isnan(X), self._fill, X) @ self.coef_[0] + self.intercept_[0]

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The class of each row."""
        positive = self.decision_function(X) > 0
        return self.classes_[positive.astype(int)]

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """The probability of each class; for the hinge loss, calibrated on held-out rows."""
        return two_columns(self.decision_function(X) * self._slope)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.classifier_tags.multi_class = False
        return tags


def descending(grid: Any, name: str) -> list[float]:
    """The distinct values of a penalty parameter, strongest first."""
    try:
        values = np.unique(np.asarray(grid, dtype=float))[::-1]
    except (TypeError, ValueError):
        values = np.empty(0)
    if not len(values) or not (np.isfinite(values) & (values > 0)).all():
        raise InputError(f"{name} must be a positive number or a list of them; got {grid!r}")
    return values.tolist()


def default_folds(
    y: np.ndarray, previous: np.ndarray, wanted: int, seed: Any, most: int = SEARCH_ROWS
) -> list[Fold]:
    """As many folds as the rarer class allows, up to `wanted`; in row order if `seed` is None."""
    count = min(wanted, *((y[~previous] == label).sum() for label in np.unique(y)))
    if count < 2:
        return []
    rows = np.arange(len(y))
    if len(y) > most:
        rows = capped_rows(y, previous, most, check_random_state(seed or 0))
    random = None if seed is None else check_random_state(seed)
    folds = stage_folds(y[rows], previous[rows], count, random)
    return [(rows[train], rows[test]) for train, test in folds]


def current_rows(data: Staged, rows: np.ndarray) -> np.ndarray:
    """The current ones among these rows, which must hold both classes."""
    current = rows[~data.previous[rows]]
    if not len(current) or np.ptp(data.y[current]) == 0:
        raise InputError("the current rows have only one class")
    return current


def _current_mean(data: Staged, design: Design) -> np.ndarray:
    current = ~data.previous[design.rows]
    return (current / max(current.sum(), 1)) @ design.problem.X
