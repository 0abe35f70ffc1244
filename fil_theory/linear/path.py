"""Solve one problem along a grid of penalties, at the cost of the table's smaller side."""

import warnings

import numpy as np
from scipy.linalg import qr
from sklearn.exceptions import ConvergenceWarning

from fil_theory.linear.problem import TOLERANCE, Problem, Solutions
from fil_theory.linear.solvers import hinge_path, logistic_path


def solve_path(
    problem: Problem, penalties: np.ndarray, solver: str = "auto", max_steps: int = 300
) -> Solutions:
    """Minimise for each row of `penalties` (points, d), and warn if any fit stops short.

    Each point starts from the one before: put the strongest penalty first, and neighbours together.
    """
    if solver == "cvxpy":
        from fil_theory.linear.reference import solve_with_cvxpy

        solutions = solve_with_cvxpy(problem, penalties)
    else:
        solutions = _solve_compiled(problem, penalties, max_steps)
    if not (solutions.gap <= TOLERANCE).all():
        warnings.warn(
            f"the {problem.loss} solver stopped short, at a relative gap of "
            f"{solutions.gap.max():.1e}; standardising the columns usually helps",
            ConvergenceWarning,
            stacklevel=2,
        )
    return solutions


def _solve_compiled(problem: Problem, penalties: np.ndarray, max_steps: int) -> Solutions:
    X, y = problem.X, problem.y
    offset = np.zeros(len(y)) if problem.centre is None else y * (X @ problem.centre)
    mean = problem.u @ X  # the free intercept absorbs it, and the Hessian is better conditioned
    blocks = _row_spaces(X - mean, penalties) if X.shape[1] > len(y) else []
    if blocks:
        X = np.hstack([coordinates for _, _, coordinates, _ in blocks])
        penalties = np.hstack([ratios for _, _, _, ratios in blocks])
    Z = np.ones((len(y), X.shape[1] + 1))
    np.subtract(X, 0.0 if blocks else mean, out=Z[:, :-1])
    Z *= y[:, None]
    padded = np.zeros((len(penalties), Z.shape[1]))
    padded[:, :-1] = penalties
    solve = hinge_path if problem.loss == "hinge" else logistic_path
    path, gaps = solve(Z, offset, np.array(problem.u, dtype=float), padded, max_steps)

    steps = path[:, :-1]
    if blocks:
        steps, start = np.empty((len(path), len(mean))), 0
        for columns, basis, coordinates, _ in blocks:
            steps[:, columns] = path[:, start : start + coordinates.shape[1]] @ basis.T
            start += coordinates.shape[1]
    return Solutions(problem.c + steps, path[:, -1] - steps @ mean, gaps)


def _row_spaces(X: np.ndarray, penalties: np.ndarray) -> list[tuple[np.ndarray, ...]]:
    """Columns whose penalties move together only matter through the span of their rows.

    Returns, for each such group: its columns, a basis of the span, the rows' coordinates in it,
    and the penalties there. It is empty if that would not make the problem narrower.
    """
    ratios = penalties / penalties[0]
    _, groups = np.unique(np.round(np.log(ratios), 12), axis=1, return_inverse=True)
    if np.bincount(groups.ravel()).max() <= len(X):
        return []
    blocks: list[tuple[np.ndarray, ...]] = []
    for group in range(groups.max() + 1):
        columns = np.flatnonzero(groups.ravel() == group)
        # Largest first keeps the factorisation accurate when the columns' scales differ widely.
        units = np.sqrt(penalties[0, columns])
        order = np.argsort(-np.abs(X[:, columns]).max(axis=0) / units)
        columns, units = columns[order], units[order]
        basis, triangle = qr((X[:, columns] / units).T, mode="economic", check_finite=False)
        ratio = np.repeat(ratios[:, columns[:1]], basis.shape[1], axis=1)
        blocks.append((columns, basis / units[:, None], triangle.T, ratio))
    return blocks
