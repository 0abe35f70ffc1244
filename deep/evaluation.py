"""The paper's evaluation: learn the tasks in turn, and after each score all tasks so far."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from fil_theory.deep.baselines import PerTask
from fil_theory.deep.settings import PER_TASK_BASELINES, authors_values
from fil_theory.deep.tasks import Task


@dataclass(frozen=True)
class Outcome:
    """The scores and the cost of learning a sequence of tasks.

    The field names are keys of the command's JSON and of the stored results.

    Attributes
    ----------
    aauc, forgetting : float
        See `average_auc` and `forgetting`.
    auc_matrix : list of list of float
        Row i holds the AUC of tasks 0 to i, just after task i was learnt.
    parameters : int
        The size of the final model.
    train_seconds : float
        The wall time of training.
    train_rows : int
        The rows that training processed, each counted as often as it was used.
    """

    aauc: float
    forgetting: float
    auc_matrix: list[list[float]]
    parameters: int
    train_seconds: float
    train_rows: int

    def __str__(self) -> str:
        names = [f"task {index + 1}" for index in range(len(self.auc_matrix))]
        matrix = pd.DataFrame(
            self.auc_matrix, index=[f"after {name}" for name in names], columns=names
        )
        cells = matrix.rename_axis(columns="AUC").to_string(na_rep="", float_format="{:.4f}".format)
        return (
            f"AAUC {self.aauc:.4f}, forgetting {self.forgetting:.4f}\n\n{cells}\n\n"
            f"{self.parameters:,} parameters; {self.train_rows:,} rows trained in "
            f"{self.train_seconds:.1f} s\n"
        )


def average_auc(matrix: list[list[float]]) -> float:
    """Return the paper's AAUC: the mean AUC of all tasks, once the last is learnt."""
    return float(np.mean(matrix[-1]))


def forgetting(matrix: list[list[float]]) -> float:
    """Return the paper's AF: the earlier tasks' mean fall in AUC since each was just learnt."""
    final = matrix[-1]
    drops = [matrix[task][task] - final[task] for task in range(len(matrix) - 1)]
    return float(np.mean(drops)) if drops else 0.0


def make_learner(method: str, seed: int, tuned_for: str | None = None, **options: Any) -> Any:
    """Return an untrained deep method or per-task baseline.

    A deep method takes the authors' hyperparameters for the data set `tuned_for`, if one is named,
    and `options` override them. A baseline ignores both.
    """
    if method in PER_TASK_BASELINES:
        return PerTask(method, seed)
    from fil_theory.deep import ILEAHE

    tuned: dict[str, Any] = authors_values(method, tuned_for) if tuned_for else {}
    return ILEAHE(method, random_state=seed, **(tuned | options))


def _no_progress(tasks: list[Task], total: int, label: str) -> list[Task]:
    return tasks


def evaluate(
    learner: Any,
    tasks: list[Task],
    protocol: str,
    part: str = "test",
    progress: Callable[..., Iterable[Task]] = _no_progress,
) -> Outcome:
    """Train the learner on the tasks in turn, and return its scores and cost.

    `part` names the rows that are scored: "test" or "validation". Under the "paper" protocol,
    validation rows choose nothing for a deep method, as in the authors' code. They always tune a
    baseline.
    """
    uses_validation = protocol != "paper" or isinstance(learner, PerTask)
    matrix = []
    for latest, task in enumerate(progress(tasks, len(tasks), "tasks")):
        learner.learn_task(*task.train, validation=task.validation if uses_validation else None)
        aucs = []
        for index in range(latest + 1):
            X, y = getattr(tasks[index], part)
            aucs.append(_auc(y, learner.predict_proba(X, index)))
        matrix.append(aucs)
    return Outcome(
        aauc=average_auc(matrix),
        forgetting=forgetting(matrix),
        auc_matrix=matrix,
        parameters=learner.n_parameters,
        train_seconds=learner.train_seconds,
        train_rows=learner.train_rows,
    )


def evaluate_stack(stack: Any, tasks: list[Task]) -> list[float]:
    """Train a `SeedStack` under the "paper" protocol, and return each seed's AAUC."""
    for task in tasks:
        stack.learn_task(*task.train)
    aucs_by_task = []
    for index, task in enumerate(tasks):
        X, y = task.test
        aucs_by_task.append([_auc(y, scores) for scores in stack.predict_proba(X, index)])
    return np.mean(aucs_by_task, axis=0).tolist()


def _auc(y: np.ndarray, scores: np.ndarray) -> float:
    """Return the AUC of class probabilities; for many classes, the mean of one against the rest."""
    if scores.shape[1] == 2:
        scores = scores[:, 1]
    return float(roc_auc_score(y, scores, multi_class="ovr"))
