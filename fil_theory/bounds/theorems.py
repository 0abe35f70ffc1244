"""Lemma 1 and Theorems 1 to 3, term by term: as printed, and in a form that is true."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fil_theory.bounds.complexity import printed_radius
from fil_theory.bounds.discrepancy import Interval, row_mass, y_discrepancy
from fil_theory.bounds.fitted import UnitRows, check_delta, scaling_rows, training_data
from fil_theory.errors import InputError
from fil_theory.linear.problem import loss_values
from fil_theory.strategies import DataReconstruction, LinearStrategy, ModelReuse
from fil_theory.strategies.base import Staged

# Fixed before any data are seen; the confidence term pays for choosing among them.
RAMP_WIDTHS = 2.0 ** (-np.arange(16) / 2)
RADII = 2.0 ** (-np.arange(8) / 2)


@dataclass(frozen=True)
class Bound:
    """total = empirical_risk + complexity + confidence + the upper end of discrepancy.

    `risk` names what is bounded. A bound is vacuous if it allows an error rate of 1.
    """

    risk: str  # "hinge", "logistic" or "zero-one"
    empirical_risk: float
    complexity: float
    confidence: float
    discrepancy: Interval | None = None  # already multiplied by lambda

    @property
    def total(self) -> float:
        shift = self.discrepancy.high if self.discrepancy else 0.0
        return self.empirical_risk + self.complexity + self.confidence + shift

    @property
    def vacuous(self) -> bool:
        return not self.total < (float(np.log(2)) if self.risk == "logistic" else 1)

    def to_dict(self) -> dict[str, Any]:
        interval = self.discrepancy._asdict() if self.discrepancy else None
        return {**vars(self), "discrepancy": interval, "total": self.total, "vacuous": self.vacuous}


def confidence_term(rows: int, delta: float) -> float:
    """Lemma 1's last term. It is right only for a loss that ranges over an interval of length 1."""
    return float(np.sqrt(np.log(1 / delta) / (2 * rows)))


def printed_bound(
    loss: str, risk: float, row_norm: float, radius: float, rows: int, delta: float
) -> Bound:
    """Eq. 11 with L = 1; Eqs. 12 and 14 differ in the radius and in one more term."""
    return Bound(
        loss, risk, float(2 * row_norm * radius / np.sqrt(rows)), confidence_term(rows, delta)
    )


def ramp(margins: np.ndarray, width: float) -> np.ndarray:
    """A loss in [0, 1] that is never below the 0-1 error."""
    return np.clip(1 - margins / width, 0, 1)


def ramp_bound(
    margins: np.ndarray, delta: float, cosine: float | None = None
) -> tuple[Bound, float]:
    """The valid Theorem 1 for a unit w on unit rows, and the ramp's width that minimises it.

    Given w's cosine with the previous model, it is the valid Theorem 2.
    """
    m, radius, choices = len(margins), 1.0, len(RAMP_WIDTHS)
    if cosine is not None:
        radius = RADII[(RADII == 1) | (cosine >= np.sqrt(1 - RADII**2))].min()
        choices *= len(RADII)
    bounds = {
        width: printed_bound(
            "zero-one", float(ramp(margins, width).mean()), 1, radius / width, m, delta / choices
        )
        for width in RAMP_WIDTHS
    }
    width = min(bounds, key=lambda width: bounds[width].total)
    return bounds[width], width


def generalization_bound(
    model: LinearStrategy,
    X: ArrayLike,
    y: ArrayLike,
    previous: ArrayLike | None = None,
    *,
    form: str = "valid",
    delta: float = 0.05,
    weights: ArrayLike | None = None,
    previous_share: float | None = None,
    random_state: int | None = 0,
) -> Bound:
    """The bound of a fitted strategy, from the table that it was fitted on.

    "printed" is the paper's formula for the model's own loss, with its constants read off the
    data: a nominal value, not a guarantee. "valid" bounds the 0-1 error on future current rows
    with probability 1 - delta. `weights` (of previous rows; uniform) and `previous_share`
    (lambda; n1 / (n1 + n2)) belong to Theorem 3, and so to data reconstruction.
    """
    check_delta(delta)
    if form not in ("printed", "valid"):
        raise InputError(f'form must be "printed" or "valid"; got {form!r}')
    data = training_data(model, X, y, previous)
    mixing = None
    if isinstance(model, DataReconstruction) and data.previous.any():
        share = float(data.previous.mean()) if previous_share is None else previous_share
        if not 0 <= share <= 1 or data.previous.sum() != model.n_previous_:
            raise InputError("previous_share must be in [0, 1], and X the model's training table")
        mixing = share, row_mass(weights, model.n_previous_)
    if form == "printed":
        return _printed(model, data, delta, mixing)
    return _valid(model, data, delta, mixing, random_state)


def _printed(
    model: LinearStrategy, data: Staged, delta: float, mixing: tuple[float, np.ndarray] | None
) -> Bound:
    problem = model._design(data, np.arange(len(data.y))).problem
    (w, intercept), X, y = model._solution, problem.X, problem.y
    radius = float(np.linalg.norm(w))
    if isinstance(model, ModelReuse):
        distance = np.linalg.norm((w - problem.c)[~data.new])
        radius = printed_radius(radius, float(np.linalg.norm(problem.c)), float(distance))
    losses = loss_values(y * (X @ w + intercept), model.loss)
    row_norm = np.sqrt(np.einsum("ij,ij->i", X, X).max())
    bound = printed_bound(model.loss, float(losses.mean()), row_norm, radius, len(y), delta)
    if mixing is None:
        return bound
    (share, mass), old = mixing, data.previous
    samples = X[old], y[old], X[~old], y[~old]
    del problem, X  # as large as the samples
    low, high = y_discrepancy(*samples, radius=radius, loss=model.loss, weights=mass)
    risk = share * (mass @ losses[old]) + (1 - share) * losses[~old].mean()
    return replace(
        bound, empirical_risk=float(risk), discrepancy=Interval(share * low, share * high)
    )


def _valid(
    model: LinearStrategy,
    data: Staged,
    delta: float,
    mixing: tuple[float, np.ndarray] | None,
    random_state: int | None,
) -> Bound:
    space = UnitRows.fix(model, data, scaling_rows(data.previous, random_state))
    w, cosine = space.direction_of(model), None
    if isinstance(model, ModelReuse):
        cosine = float(w @ space.direction(model.previous_coef_[0], model._previous_intercept))
    bound, width = ramp_bound(space.margins(w), delta, cosine)
    if mixing is None or not isinstance(model, DataReconstruction):
        return bound
    # The gap at this one model suffices, and is exact; the complexity still counts n2 rows only.
    share, mass = mixing
    filled = data.X[data.previous]
    filled[:, data.new] = model.reconstructed_
    previous_risk = mass @ ramp(space.margins(w, filled, data.y[data.previous]), width)
    gap = float(share * abs(previous_risk - bound.empirical_risk))
    risk = float(share * previous_risk + (1 - share) * bound.empirical_risk)
    return replace(bound, empirical_risk=risk, discrepancy=Interval(gap, gap))
