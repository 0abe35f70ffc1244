"""The four strategies, their rivals, and their blend, on the same folds of a binary task."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from types import SimpleNamespace
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from scipy.special import logit

from fil_theory.advice.boosting import fit_trees
from fil_theory.advice.memory import in_parts, memory_turn
from fil_theory.advice.scorers import Blend, Blinded, Linear, OnColumns, Scorer, Stacked
from fil_theory.data.folds import Fold
from fil_theory.linear.path import solve_path
from fil_theory.linear.problem import Problem
from fil_theory.linear.scaling import Scaler
from fil_theory.strategies import STRATEGIES, LinearStrategy, ModelReuse
from fil_theory.strategies.base import Design, Staged
from fil_theory.transport.reconstruction import conditional_mean

# The blend starts from these shares, and held-out rows move each by about _PRIOR_SPREAD.
_PRIOR = {
    "feature_tailoring": 0, "data_adaption": 0, "boosted_trees_old": 0, "mean_imputation": 1,
    "model_reuse": 1, "data_reconstruction": 1, "stacked": 1, "boosted_trees": 1, "filled_trees": 2,
}  # fmt: skip
_PRIOR_SPREAD = 0.07


@dataclass(frozen=True)
class Member:
    scorer: Scorer
    held_out: np.ndarray  # log odds of the folds' test rows, in fold order
    shares: dict[str, float] | None = None  # of a blend


class MeanImputation(LinearStrategy):
    """All rows and all features, with means in the gaps and an indicator of the previous rows."""

    def _design(self, data: Staged, rows: np.ndarray) -> Design:
        scaler, previous = Scaler.fit(data.X, rows), data.previous[rows]
        X = np.c_[scaler.transform(data.X, rows), previous / (previous.std() or 1)]
        return Design(Problem(X, data.y[rows], self.loss), scaler, rows, slice(None))

    def _penalties(self, grid: list[dict[str, float]], new: np.ndarray) -> np.ndarray:
        return super()._penalties(grid, np.append(new, True))


@dataclass(frozen=True)
class Panel:
    """Fits the candidates. With `given_score`, the last column is a previous model's log odds."""

    data: Staged
    folds: list[Fold]
    seed: int
    loss: str = "logistic"
    given_score: bool = False

    @property
    def _tested(self) -> np.ndarray:
        return np.concatenate([test for _, test in self.folds])

    def fit(self, n_jobs: int | None = None, without_new: bool = False) -> dict[str, Member]:
        """Every candidate, then "auto"; `without_new` adds "auto_old", the verdict's reference."""
        data = self.data
        work: dict[str, Callable[[], Any]] = {"boosted_trees_old": self._old_trees}
        work |= {name: self.recipe(name) for name in self._own_members(reconstructing=True)}
        if without_new:
            blind = self._without_new()
            work |= {f"old {name}": blind.recipe(name) for name in blind._own_members(False)}
        work["feature_tailoring"] = self.recipe("feature_tailoring")
        results = Parallel(n_jobs, prefer="threads")(delayed(job)() for job in work.values())
        fitted = dict(zip(work, results, strict=True))

        old_trees, old_scores = fitted["boosted_trees_old"]
        fitted["boosted_trees_old"] = old_trees
        shared = {name: fitted[name] for name in ("feature_tailoring", "boosted_trees_old")}
        members = {name: each for name, each in fitted.items() if name in _PRIOR}
        members["stacked"] = self._stacked(old_trees.scorer, old_scores)
        members["auto"] = self._blend(members)
        rate = (data.y[~data.previous] > 0).mean()
        members["majority_class"] = Member(Blend([], np.empty(0), float(logit(rate))), np.empty(0))
        if without_new:
            reduced = {name[4:]: each for name, each in fitted.items() if name.startswith("old ")}
            if data.previous.any():  # with nothing to reconstruct, that strategy is tailoring
                reduced["data_reconstruction"] = shared["feature_tailoring"]
            reduced["stacked"] = blind._stacked(old_trees.scorer, old_scores)
            reference = blind._blend(shared | reduced)
            members["auto_old"] = replace(reference, scorer=Blinded(data.new, reference.scorer))
        return members

    def _own_members(self, reconstructing: bool) -> list[str]:
        """Slowest first, to keep the threads busy. Some need previous rows to be worth fitting."""
        names = ["filled_trees", "boosted_trees"]
        if self.data.previous.any():
            names += ["data_reconstruction"] * reconstructing + ["model_reuse", "mean_imputation"]
        return [*names, "data_adaption"]

    def _without_new(self) -> "Panel":
        """New features become constants, which models ignore. The gaps stay: telling the stages
        apart can help under drift, and the new features must get no credit for that."""
        X = self.data.X.copy()
        X[np.ix_(~self.data.previous, self.data.new)] = 0
        return replace(self, data=replace(self.data, X=X))

    def recipe(self, name: str) -> Callable[[], Member]:
        """How to fit a candidate that depends on no other."""
        if name in STRATEGIES:
            return lambda: self._linear(STRATEGIES[name](loss=self.loss))
        return getattr(self, f"_{name}")

    def _linear(self, model: LinearStrategy) -> Member:
        model.set_params(new_features=np.flatnonzero(self.data.new), cv=self.folds)
        with memory_turn(self.data.X):
            model.fit(self.data.X, self.data.y, previous=self.data.previous)
        return Member(Linear.of(model), model._held_out[1])

    def _mean_imputation(self) -> Member:
        return self._linear(MeanImputation())

    def _boosted_trees(self) -> Member:
        trees, scores = fit_trees(self.data.X, self.data.y, self.folds, self.seed)
        return Member(trees, scores[self._tested])

    def _old_trees(self) -> tuple[Member, np.ndarray]:
        old = np.flatnonzero(~self.data.new)
        X, current = self.data.X.take(old, axis=1), np.flatnonzero(~self.data.previous)
        trees, scores = fit_trees(X, self.data.y, self.folds, self.seed, wanted=current)
        return Member(OnColumns(old, trees), scores[self._tested]), scores

    def _filled_trees(self) -> Member:
        """Randomised trees, with the conditional mean in place of what previous rows lack."""
        data, old = self.data, ~self.data.new

        def filled(rows: np.ndarray) -> np.ndarray:
            X, previous = data.X[rows], data.previous[rows]
            if previous.any() and data.new.any():
                scaler = Scaler.fit(data.X, rows)
                current = scaler.transform(data.X, rows[~previous])
                regression = conditional_mean(current[:, old], current[:, data.new])
                scale, shift = scaler.scale[data.new], scaler.shift[data.new]
                for part in in_parts(np.flatnonzero(previous), X.shape[1]):
                    means = regression.predict(scaler.transform(X, part)[:, old])
                    X[np.ix_(part, data.new)] = means.reshape(len(part), -1) * scale + shift
            return X

        trees, scores = fit_trees(data.X, data.y, self.folds, self.seed, filled, randomised=True)
        return Member(trees, scores[self._tested])

    def _stacked(self, old_trees: Scorer, old_scores: np.ndarray) -> Member:
        """Model reuse with w0 = 1 on one old feature: the previous model's out-of-fold score."""
        data, current = self.data, ~self.data.previous
        X = (
            data.X[current]
            if self.given_score
            else np.column_stack([data.X[current], old_scores[current]])
        )
        position = np.cumsum(current) - 1
        model = ModelReuse(
            list(range(X.shape[1] - 1)),
            beta=(0.01, 1.0),
            previous_model=SimpleNamespace(coef_=np.ones(1)),
            cv=[(position[train[current[train]]], position[test]) for train, test in self.folds],
        ).fit(X, data.y[current], previous=np.zeros(len(X), dtype=bool))
        head = Linear.of(model)
        return Member(head if self.given_score else Stacked(old_trees, head), model._held_out[1])

    def _blend(self, members: dict[str, Member]) -> Member:
        """Logistic regression on held-out log odds, drawn to the prior shares and kept >= 0."""
        prior = dict(_PRIOR)
        if not self.data.previous.any():
            prior |= {"stacked": 9} if self.given_score else {"data_adaption": 2}
        names = [name for name in prior if name in members]
        total, y = sum(prior[name] for name in names), self.data.y[self._tested]
        while True:
            scores = np.column_stack([members[name].held_out for name in names])
            centre = np.array([prior[name] / total for name in names])
            penalty = np.full((1, len(names)), 1 / (2 * len(y) * _PRIOR_SPREAD**2))
            solution = solve_path(Problem(scores, y, "logistic", None, centre), penalty)
            weights, intercept = solution.coef[0], float(solution.intercept[0])
            if weights.min() >= 0 or len(names) == 1:
                break
            del names[weights.argmin()]
        blend = Blend([members[name].scorer for name in names], weights, intercept)
        return Member(
            blend, scores @ weights + intercept, dict(zip(names, weights.tolist(), strict=True))
        )
