"""Strategy 3: learn from the current rows, staying close to the previous model."""

import warnings
from typing import Any

import numpy as np
from sklearn.base import clone

from fil_theory.data.names import match_names
from fil_theory.errors import DataWarning, InputError, listing
from fil_theory.linear.path import solve_path
from fil_theory.linear.problem import Problem, loss_values
from fil_theory.linear.scaling import Scaler
from fil_theory.strategies.base import (
    PAPER_GRID,
    Design,
    Grid,
    LinearStrategy,
    Staged,
    current_rows,
    default_folds,
    descending,
)


class KeepsPreviousModel:
    """`clone` would unfit a model that is passed as a parameter; this passes it on as it is."""

    def __sklearn_clone__(self: Any) -> Any:
        settings = self.get_params(deep=False)
        previous_model = settings.pop("previous_model")
        return type(self)(**clone(settings, safe=False), previous_model=previous_model)


class ModelReuse(KeepsPreviousModel, LinearStrategy):
    """Eq. 5: the mean loss over current rows, plus alpha |w_new|^2 + beta |w_old - w0|^2.

    Parameters, besides those of `LinearStrategy`
    ---------------------------------------------
    beta : number, or grid to cross-validate
    previous_model : fitted linear model, optional
        Its `coef_` is w0, matched by name, else in the old columns' order. By default w0 is
        trained on the previous rows, with the value of `alpha` that has the least held-out loss
        there (its size matters here, which AUC would ignore).

    Attributes: also `beta_`, and `previous_coef_` (1, d): w0 in the input's units.
    """

    def __init__(
        self,
        new_features: Any = None,
        *,
        loss: str = "logistic",
        alpha: Grid = PAPER_GRID,
        beta: Grid = PAPER_GRID,
        previous_model: Any = None,
        cv: Any = 5,
        scoring: Any = "roc_auc",
        standardize: bool = True,
        solver: str = "auto",
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(
            new_features, loss=loss, alpha=alpha, cv=cv, scoring=scoring, standardize=standardize,
            solver=solver, random_state=random_state, n_jobs=n_jobs,
        )  # fmt: skip
        self.beta = beta
        self.previous_model = previous_model

    def _grid(self) -> list[dict[str, float]]:
        betas = descending(self.beta, "beta")
        return [
            {"alpha": alpha, "beta": beta}
            for turn, alpha in enumerate(descending(self.alpha, "alpha"))
            for beta in (betas[::-1] if turn % 2 else betas)
        ]

    def _penalties(self, grid: list[dict[str, float]], new: np.ndarray) -> np.ndarray:
        return np.array([np.where(new, point["alpha"], point["beta"]) for point in grid])

    def _prepare(self, data: Staged) -> None:
        self.previous_coef_, self._previous_intercept = np.zeros((1, len(data.new))), 0.0
        if self.previous_model is not None:
            self._take_previous_model(data)
        elif len(np.unique(data.y[data.previous])) == 2 and not data.new.all():
            self._train_previous_model(data)
        else:
            message = "model reuse has no previous model, nor previous rows of both classes: w0 = 0"
            warnings.warn(message, DataWarning, stacklevel=3)

    def _take_previous_model(self, data: Staged) -> None:
        model = self.previous_model
        if not hasattr(model, "coef_") or np.atleast_2d(model.coef_).shape[0] != 1:
            raise InputError("previous_model must be a fitted binary linear model, with a coef_")
        coef, sign = np.ravel(model.coef_), self._orientation(getattr(model, "classes_", None))
        inferred = self.new_features is None and not data.new.any()
        if hasattr(model, "feature_names_in_") and hasattr(self, "feature_names_in_"):
            names, wanted = list(self.feature_names_in_), list(model.feature_names_in_)
            matches = match_names(wanted, names)
            if missing := [name for name in wanted if name not in matches]:
                raise InputError(f"previous_model uses {listing(missing)}, which X lacks")
            columns = np.array([names.index(name) for name in matches.values()])
        else:
            columns = np.flatnonzero(~data.new)[: len(coef) if inferred else None]
            if len(columns) != len(coef):
                raise InputError(
                    f"previous_model has {len(coef)} coefficients, but X has {len(columns)} "
                    "old features"
                )
        if inferred:  # no block of NaN marks the new features, but the model does
            data.new[:] = ~np.isin(np.arange(len(data.new)), columns)
        if (data.new[columns] & (coef != 0)).any():
            raise InputError("previous_model has coefficients on new features")
        self.previous_coef_[0, columns] = sign * coef
        self._previous_intercept = sign * float(np.ravel(getattr(model, "intercept_", 0))[0])

    def _orientation(self, classes: Any) -> float:
        if classes is None or list(classes) == list(self.classes_):
            return 1.0
        if list(classes)[::-1] == list(self.classes_):
            return -1.0
        raise InputError(
            f"previous_model predicts {listing(classes)}, but y holds {listing(self.classes_)}"
        )

    def _train_previous_model(self, data: Staged) -> None:
        X, y = data.X[np.ix_(data.previous, ~data.new)], data.y[data.previous]
        alphas = descending(self.alpha, "alpha")
        penalties = np.outer(alphas, np.ones(X.shape[1]))

        def solve(rows: np.ndarray, penalties: np.ndarray) -> tuple[Scaler, np.ndarray, np.ndarray]:
            scaler = Scaler.fit(X, rows, self.standardize)
            problem = Problem(scaler.transform(X, rows), y[rows], self.loss)
            path = solve_path(problem, penalties, self.solver)
            return scaler, path.coef, path.intercept

        folds = default_folds(y, np.zeros(len(y), dtype=bool), 5, self.random_state)
        best, losses = len(alphas) // 2, np.zeros(len(alphas))
        for train, test in folds if len(alphas) > 1 else []:
            scaler, coef, intercept = solve(train, penalties)
            margins = y[test, None] * (scaler.transform(X, test) @ coef.T + intercept)
            losses += loss_values(margins, self.loss).sum(axis=0)
            best = int(losses.argmin())
        scaler, coef, intercept = solve(np.arange(len(y)), penalties[[best]])
        w0, self._previous_intercept = scaler.to_input_units(coef[0], intercept[0])
        self.previous_coef_[0, ~data.new] = w0

    def _design(self, data: Staged, rows: np.ndarray) -> Design:
        current = current_rows(data, rows)
        # A given model replaces the previous rows altogether, also in the scale.
        scaled_on = rows if self.previous_model is None else current
        scaler = Scaler.fit(data.X, scaled_on, self.standardize)
        centre = self.previous_coef_[0] * scaler.scale
        X = scaler.transform(data.X, current)
        return Design(
            Problem(X, data.y[current], self.loss, None, centre), scaler, current, slice(None)
        )
