"""The learners of `run_tasks`: how a run gets a fresh and seeded one, and trains it."""

import copy
import inspect
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from fil_theory import deep
from fil_theory.deep.evaluation import Outcome, evaluate, make_learner
from fil_theory.deep.settings import METHODS, PER_TASK_BASELINES
from fil_theory.deep.tasks import Part, Task
from fil_theory.errors import InputError, warn_data
from fil_theory.study.seeding import global_seed
from fil_theory.study.task_sequences import TaskSequence
from fil_theory.validation.parts import seed_parts

_REPLAY = "replay"
_BUILT_IN_NAMES = (*METHODS, *PER_TASK_BASELINES, _REPLAY)


@dataclass(frozen=True)
class BuiltInLearner:
    """One of the methods that the paper compares. The options override its settings."""

    method: str
    device: str = "cpu"
    options: Mapping[str, Any] = field(default_factory=dict)

    def run(self, sequence: TaskSequence, seed: int) -> Outcome:
        """Train a new learner on the tasks in turn, and return its scores and cost."""
        learner = make_learner(
            self.method, seed, tuned_for=sequence.tuned_for, device=self.device, **self.options
        )
        return evaluate(learner, sequence.tasks, sequence.protocol)


@dataclass(frozen=True)
class OwnLearner:
    """A user's learner: an object to copy, or a class or function that makes one."""

    source: Any
    device: str | None = None

    def run(self, sequence: TaskSequence, seed: int) -> Outcome:
        """Train a new learner on the tasks in turn, and return its scores."""
        tasks = _with_class_codes(sequence.tasks)

        def train() -> Outcome:
            with global_seed(seed):
                return evaluate(_Adapter(self._make(seed)), tasks, sequence.protocol)

        could_seed_torch = "torch" in sys.modules
        outcome = train()
        if not could_seed_torch and "torch" in sys.modules:
            return train()  # the learner imported torch while it ran, too late for the seed
        return outcome

    def _make(self, seed: int) -> Any:
        if _is_learner(self.source):
            learner = copy.deepcopy(self.source)
        else:
            offered = {"random_state": seed, "seed": seed, "device": _resolved(self.device)}
            learner = self.source(**_accepted(self.source, offered))
        if not _is_learner(learner):
            raise TypeError(f"it made {learner!r:.80}, which lacks learn_task or predict_proba")
        seed_parts(learner, seed)
        if self.device is not None and hasattr(learner, "device"):
            _set_device(learner, self.device)
        return learner


def read_learner(name: str, source: Any, device: str | None) -> BuiltInLearner | OwnLearner:
    """Return what runs one of the user's `learners`, or raise if it is none."""
    if isinstance(source, str):
        if source not in _BUILT_IN_NAMES:
            raise InputError(f"unknown method {source!r}; choose from {', '.join(_BUILT_IN_NAMES)}")
        if source == _REPLAY:
            return OwnLearner(deep.Replay, device)
        return BuiltInLearner(source, device or "cpu")

    is_function = callable(source) and not isinstance(source, type) and not _is_network(source)
    if not is_function and not _has_learner_methods(source):
        raise InputError(
            f"the learner {name!r} must have learn_task(X, y) and predict_proba(X, task), or be "
            f"the name of a built-in method; got {source!r:.80}"
        )
    if _is_learner(source):
        return _read_object(name, source, device)
    if device is not None and "device" not in inspect.signature(source).parameters:
        _warn_of_unused_device(name, device)
    return OwnLearner(source, device)


def check_gpu_of_built_ins(sources: Iterable[Any], device: str) -> None:
    """Refuse an absent GPU, if one of the built-in networks is to run on it."""
    if any(isinstance(source, str) and source not in PER_TASK_BASELINES for source in sources):
        deep.require_torch()
        from fil_theory.deep.devices import pick_device

        pick_device(device)


def _read_object(name: str, learner: Any, device: str | None) -> OwnLearner:
    if "torch" in sys.modules and isinstance(learner, deep.ILEAHE):
        if learner.codecs:
            raise InputError(f"the learner {name!r} has learnt tasks already: pass a new one")
        if learner.random_state is None:
            # Its constructor drew a random seed. A fixed one keeps the cache's key the same.
            template = _reseeded(learner, random_state=0)
            return OwnLearner(partial(_reseeded, template), device)
    if _holds_weights(learner):
        warn_data(
            f"the learner {name!r} has its weights already, so every seed starts from the same "
            "ones, and the intervals miss that variation: pass its class, or a function that "
            "makes it"
        )
    if device is not None and not hasattr(learner, "device"):
        _warn_of_unused_device(name, device)
    return OwnLearner(learner, device)


def _reseeded(template: Any, random_state: int) -> Any:
    learner = copy.deepcopy(template)
    learner.reseed(random_state)
    return learner


def _has_learner_methods(value: Any) -> bool:
    return hasattr(value, "learn_task") and hasattr(value, "predict_proba")


def _is_learner(value: Any) -> bool:
    """Return whether it is a learner itself, and not a class or a function that makes one."""
    return _has_learner_methods(value) and not isinstance(value, type)


def _is_network(value: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.nn.Module)


def _holds_weights(learner: Any) -> bool:
    """Return whether the learner, or one of its attributes, is a torch module with parameters."""
    parts = [learner, *getattr(learner, "__dict__", {}).values()]
    return any(list(part.parameters()) for part in parts if _is_network(part))


def _warn_of_unused_device(name: str, device: str) -> None:
    if device != "cpu":
        warn_data(f"device={device!r} did not reach the learner {name!r}, which has no `device`")


def _resolved(device: str | None) -> str | None:
    """Return a name that torch accepts: "auto" is only ours."""
    if device != "auto":
        return device
    from fil_theory.deep.devices import pick_device

    return str(pick_device(device))


def _set_device(learner: Any, device: str) -> None:
    """Set the attribute, as a name or as a `torch.device`, whichever the learner keeps."""
    kind = str if learner.device is None else type(learner.device)
    if str(learner.device) != _resolved(device):
        learner.device = kind(_resolved(device))


def _accepted(function: Any, offered: dict[str, Any]) -> dict[str, Any]:
    """Return the offered arguments that a function takes by name, unless a `partial` fixed them."""
    names = inspect.signature(function).parameters.keys() - getattr(function, "keywords", {})
    return {name: value for name, value in offered.items() if name in names and value is not None}


def _with_class_codes(tasks: list[Task]) -> list[Task]:
    """Return copies of the tasks, whose labels are positions among all tasks' sorted classes.

    They are copies because later jobs get the same tasks, and a learner may write to its input.
    """
    labels = {label for task in tasks for label in task.train[1]}
    classes = sorted(labels, key=lambda label: (isinstance(label, str), label))
    code_of = {label: code for code, label in enumerate(classes)}

    def recoded(part: Part) -> Part:
        X, y = part
        return X.copy(), np.array([code_of[label] for label in y], dtype=np.int64)

    return [
        Task(recoded(task.train), recoded(task.validation), recoded(task.test)) for task in tasks
    ]


class _Adapter:
    """Gives a user's learner the interface that `evaluate` expects, and checks what it returns."""

    # `evaluate` asks for these costs, which a user's learner need not count. None is reported.
    n_parameters = 0
    train_seconds = 0.0
    train_rows = 0

    def __init__(self, learner: Any) -> None:
        self._learner = learner
        self._n_classes_by_task: list[int] = []

    def learn_task(self, X: Any, y: np.ndarray, validation: Part | None) -> None:
        self._n_classes_by_task.append(len(np.unique(y)))
        if "validation" in inspect.signature(self._learner.learn_task).parameters:
            self._learner.learn_task(X, y, validation=validation)
        else:
            self._learner.learn_task(X, y)

    def predict_proba(self, X: Any, task: int) -> np.ndarray:
        output = self._learner.predict_proba(X.copy(), task)  # these rows are scored again later
        if hasattr(output, "detach"):  # a torch tensor
            output = output.detach().cpu()
        probabilities = np.asarray(output).astype(float)
        expected_shape = (len(X), self._n_classes_by_task[task])
        if probabilities.shape != expected_shape:
            raise ValueError(
                f"predict_proba(X, task={task}) must have a column for each of that task's "
                f"classes, so the shape {expected_shape}; got {probabilities.shape}"
            )
        if not np.isfinite(probabilities).all():
            raise ValueError(f"predict_proba(X, task={task}) is not finite in every row")
        return probabilities
