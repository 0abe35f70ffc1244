"""The estimator `ILEAHE`, which learns tables one after another and predicts any of them."""

import copy
import time
from collections.abc import Callable, Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any, Self, get_type_hints

import numpy as np
from numpy.typing import ArrayLike

from fil_theory._utils import storage, stored_values
from fil_theory.data.targets.base import Threshold, predict_codes
from fil_theory.deep.codec import Codec, as_probabilities
from fil_theory.deep.devices import pick_device, reporting_gpu_faults
from fil_theory.deep.extractors import ARCHITECTURES
from fil_theory.deep.methods import ALGORITHMS, Method
from fil_theory.deep.rows import Rows
from fil_theory.deep.schedules import SCHEDULES, Schedule
from fil_theory.deep.seeding import base_seed, seeded, task_seed
from fil_theory.deep.settings import Settings, settings_for
from fil_theory.deep.tasks import check_task_index, hold_out, read_labelled_rows
from fil_theory.deep.trainer import TrainingContext
from fil_theory.errors import DeviceError, InputError
from fil_theory.tabular.encoding import Encoder
from fil_theory.tabular.labels import class_positions

_WEIGHTS_FILE = "weights.safetensors"
# Validation runs after every epoch, so its rows are capped. The value is a judgement, not tuned.
_MAX_VALIDATION_ROWS = 4096
# A safety limit: a stored width is allocated before the stored weights can contradict it.
_MAX_HEAD_WIDTH = 8192


class ILEAHE:
    """An incremental learner of tables that each have their own columns.

    This is the method of Liu, Di and Chen (2023), with the rivals that they compare it with. Each
    table is a task, which is learnt without the rows of the earlier ones. A row's attributes are
    embedded as tokens and read by two extractors: one that all tasks share, and one specific to
    its task. Each of these two sides has a classification head. The loss is Eq. 13,

        L = L_shared + L_specific + beta1 L_old + beta2 L_discriminative,

    where the first two terms are the sides' cross entropies (Eqs. 8 and 9), L_old keeps the shared
    extractor useful to earlier tasks (Eq. 10 or 11), and L_discriminative stresses the rows on
    which the new specific extractor does not beat the earlier ones (Eq. 12). The prediction is
    Eq. 7,

        p = alpha p_shared + (1 - alpha) p_specific.

    Parameters
    ----------
    method : str, default="ileahe-ewc"
        A method of Table 4: "ileahe-ewc", "ileahe-lwf", "joint", "ord-joint", "lwf", "ewc",
        "afec", "pcl", "dmc", "acl", "pnn", "muc-lwf" or "muc-ewc". Or a row of Table 5, from
        "ablation-1" to "ablation-9".
    device : str, default="auto"
        One of "cpu", "cuda" and "cuda:N"; or "auto" for a CUDA GPU if there is one.
    random_state : int or None, default=None
        The seed. On the CPU the same seed gives the same model.
    extractor : {"transformer", "mlp", "rnn"}, default="transformer"
        The kind of network that turns tokens into features (Table 6).
    schedule : {"short", "paper"}, default="short"
        Either one cycle of about 400 steps for each task, or the authors' much longer training.
    cuda_graph : bool, default=False
        Whether to record each kind of training step once as a CUDA graph, and replay it. This
        needs a GPU. It is meant to be faster, but no real GPU has run or timed it.
    **settings : float
        Any of these hyperparameters:

        - `alpha`, of Eq. 7. Unless it is given, validation rows choose it for each task from 0.1
          to 0.5; without such rows it is 0.2.
        - `beta1` (default 1) and `beta2` (default 0.5), of Eq. 13.
        - `gamma` (default 15), of Eq. 12.
        - `temperature` (default 2), T of the distillation loss in Eq. 4.

    Attributes
    ----------
    classes_ : ndarray
        The sorted classes of the latest task.
    n_features_in_ : int
        The number of columns of the latest task.
    n_parameters : int
        The number of weights, with those of the embeddings.
    train_seconds : float
        The wall time of training, over all tasks.
    train_rows : int
        The rows that training has processed, each counted once for every step that it was in.

    Examples
    --------
    The second table has lost one column and gained another. Both tasks can still be predicted.

    >>> import pandas as pd
    >>> old = pd.DataFrame({"months": [2, 40] * 9})
    >>> new = pd.DataFrame({"plan": ["monthly", "yearly"] * 9})
    >>> left = ["yes", "no"] * 9
    >>> model = ILEAHE(device="cpu", random_state=0)
    >>> model = model.learn_task(old, left).learn_task(new, left)
    >>> model.predict(new[:2]).tolist()
    ['yes', 'no']
    >>> model.predict(old[:2], task=0).tolist()
    ['yes', 'no']
    """

    def __init__(
        self,
        method: str = "ileahe-ewc",
        device: str = "auto",
        random_state: int | None = None,
        *,
        extractor: str = "transformer",
        schedule: str | Schedule = "short",
        cuda_graph: bool = False,
        **settings: Any,
    ) -> None:
        if isinstance(schedule, str) and schedule not in SCHEDULES:
            raise InputError(f"schedule must be 'short' or 'paper'; got {schedule!r}")
        if extractor not in tuple(ARCHITECTURES):
            raise InputError(f"extractor must be 'transformer', 'mlp' or 'rnn'; got {extractor!r}")
        self.method = method
        self.device = pick_device(device)
        if cuda_graph and self.device.type == "cpu":
            raise DeviceError("cuda_graph=True needs a CUDA GPU, but the device is the CPU")
        self.cuda_graph = cuda_graph
        self.settings = settings_for(method, extractor=extractor, **settings)
        self.schedule = SCHEDULES[schedule] if isinstance(schedule, str) else schedule
        self.progress: Callable[[range], Iterable[int]] = iter  # wraps the epochs of a task
        self.codecs: list[Codec] = []  # one for each task that has been learnt
        self.cut_: Threshold | None = None  # of the latest task; `compare --cost` sets it
        self.train_seconds = 0.0
        self.train_rows = 0
        self._fixed_alpha = "alpha" in settings
        self.reseed(random_state)

    def reseed(self, random_state: int | None) -> None:
        """Start again from another seed. It is for a model that has learnt no task yet."""
        self.random_state = random_state
        self._base_seed = base_seed(random_state)
        with seeded(self._base_seed, self.device):
            self.network: Method = ALGORITHMS[self.settings.algorithm](self.settings)

    @reporting_gpu_faults()
    def learn_task(self, X: Any, y: ArrayLike, validation: Any = 0.15) -> Self:
        """Learn one more table.

        If learning fails or is interrupted, the model is unchanged.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            The task's rows. Columns may hold numbers, text or categories, and cells may be blank.
        y : array-like of shape (n_rows,)
            The class of each row. Tasks need not have the same classes.
        validation : float, (X, y) or None, default=0.15
            The rows that choose the best epoch and alpha. A number holds out that fraction of each
            class, up to 4,096 rows in all. None trains on every row and keeps the last weights.

        Returns
        -------
        ILEAHE
            This model.
        """
        task = len(self.codecs)
        frame, classes, labels = read_labelled_rows(X, y)
        if isinstance(validation, int | float):
            train, held_out = self._split_off_validation(labels, fraction=validation)
            validation = None
            if len(held_out):
                validation = (frame.iloc[held_out], classes[labels[held_out]])
            frame = frame.iloc[train]
            labels = labels[train]

        codec = Codec.fit(frame, classes)
        context = TrainingContext(
            self.schedule,
            validation=None if validation is None else self._validation_rows(codec, validation),
            progress=self.progress,
            fused=self.settings.extractor != "plain",  # the plain model is the untuned baseline
            cuda_graph=self.cuda_graph,
        )
        network = copy.deepcopy(self.network)
        with seeded(task_seed(self._base_seed, task), self.device):
            start = time.perf_counter()
            network.add_task(codec.shape)
            network.to(self.device).eval()
            network.learn(codec.rows(frame, labels, task=task, device=self.device), context)
            if context.validation is not None and not self._fixed_alpha:
                network.choose_alpha(context.validation)
            if not all(weight.isfinite().all() for weight in network.parameters()):
                raise FloatingPointError(
                    "training diverged, so the task was not learnt and the model is unchanged; "
                    "try smaller values of beta1, beta2 and gamma, or schedule='paper'"
                )

        # Nothing above has changed the model.
        self.train_seconds += time.perf_counter() - start
        self.train_rows += context.rows_trained
        self.network = network
        self.cut_ = None
        self.codecs.append(codec)
        return self

    def _split_off_validation(
        self, labels: np.ndarray, fraction: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the indices of the next task's training rows and of its validation rows."""
        if not 0 <= fraction < 1:
            raise InputError(
                "validation must be a fraction of at least 0 and below 1, a pair (X, y) or None; "
                f"got {fraction!r}"
            )
        rng = np.random.default_rng(self._base_seed + len(self.codecs))
        train, held_out = hold_out(labels, fraction, rng)
        surplus = held_out[_MAX_VALIDATION_ROWS:]
        return np.concatenate([train, surplus]), held_out[:_MAX_VALIDATION_ROWS]

    def _validation_rows(self, codec: Codec, validation: Any) -> Rows:
        """Return the next task's validation pair (X, y) as tensors."""
        labels = class_positions(validation[1], codec.classes, "the validation label")
        frame = codec.encoder.frame_of(validation[0])
        if len(labels) != len(frame):
            raise InputError(
                f"the validation X has {len(frame)} rows, but its y has {len(labels)} labels"
            )
        return codec.rows(frame, labels, task=len(self.codecs), device=self.device)

    def rows(self, X: Any, task: int = -1) -> Rows:
        """Return a task's columns of X, matched by name, as the tensors that `network` takes."""
        n_tasks = len(self.codecs)
        check_task_index(task, n_tasks)
        codec = self.codecs[task]
        frame = codec.encoder.frame_of(X)
        return codec.rows(frame, labels=None, task=task % n_tasks, device=self.device)

    @reporting_gpu_faults()
    def predict_proba(self, X: Any, task: int = -1) -> np.ndarray:
        """Return the class probabilities of rows of one task (Eq. 7).

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            The rows. A frame's columns are matched by name, and those of other tasks are ignored.
        task : int, default=-1
            The task to which the rows belong, counted from 0. The default is the latest.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            The probabilities, in the order of that task's sorted classes.
        """
        rows = self.rows(X, task)
        if not len(rows):
            return np.empty((0, len(self.codecs[task].classes)))
        with seeded(self._base_seed, self.device):
            return as_probabilities(self.network.predict(rows))

    def predict(self, X: Any, task: int = -1) -> np.ndarray:
        """Return the predicted class of each row of one task.

        This is the most probable class, unless `compare --cost` gave the latest task a threshold.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            The rows. A frame's columns are matched by name, and those of other tasks are ignored.
        task : int, default=-1
            The task to which the rows belong, counted from 0. The default is the latest.

        Returns
        -------
        ndarray of shape (n_rows,)
            Labels of that task.
        """
        probabilities = self.predict_proba(X, task)
        codec = self.codecs[task]
        threshold = self.cut_ if codec is self.codecs[-1] else None
        return codec.classes[predict_codes(probabilities, threshold)]

    @property
    def classes_(self) -> np.ndarray:
        """The sorted classes of the latest task."""
        return self.codecs[-1].classes

    @property
    def n_features_in_(self) -> int:
        """The number of columns of the latest task."""
        return self.codecs[-1].encoder.n_inputs

    @property
    def encoder_(self) -> Encoder:
        """The encoder of the latest task's columns."""
        return self.codecs[-1].encoder

    @property
    def n_parameters(self) -> int:
        """The number of weights, with those of the embeddings."""
        return sum(weight.numel() for weight in self.network.parameters())

    def to_bytes(self) -> bytes:
        """Return the contents of the file that `save` writes."""
        from safetensors.torch import save

        # These keys are part of the file format, as are the names in the state dictionary.
        manifest = {
            "kind": "deep",
            "method": self.method,
            "settings": asdict(self.settings),
            "schedule": asdict(self.schedule),
            "tasks": [codec.to_dict() for codec in self.codecs],
            "random_state": self.random_state,
            "entropy": self._base_seed,
            "fixed_alpha": self._fixed_alpha,
            "train_seconds": self.train_seconds,
            "train_rows": self.train_rows,
            "cut": self.cut_,
        }
        # safetensors refuses tensors that share memory, hence the copies.
        weights = {
            name: weight.cpu().contiguous().clone()
            for name, weight in self.network.state_dict().items()
        }
        return storage.pack_model(manifest, {_WEIGHTS_FILE: save(weights)})

    def save(self, path: storage.PathLike) -> None:
        """Write the model to a file, atomically and without pickle.

        The methods "joint" and "ord-joint" store their training rows too.

        Parameters
        ----------
        path : str or Path
            The file to write, by convention with the suffix ".fil".
        """
        storage.write_files({Path(path): self.to_bytes()})

    @classmethod
    @reporting_gpu_faults()
    def load(
        cls, path: storage.PathLike, device: str = "auto", *, cuda_graph: bool = False
    ) -> Self:
        """Read a saved model, which can go on to learn further tasks.

        Parameters
        ----------
        path : str or Path
            A file that `save` wrote.
        device : str, default="auto"
            Where the model is to run. It need not be where it was trained.
        cuda_graph : bool, default=False
            Whether further tasks are trained by CUDA graphs. Like the device, it is not stored.

        Returns
        -------
        ILEAHE
            The model as it was saved.
        """
        manifest, parts = storage.read_model(path)
        if manifest.get("kind") != "deep":
            raise InputError(
                f"{path} does not hold an ILEAHE model; open it with fil_theory.load_model"
            )
        with storage.reporting_damage(path):
            settings = _read_dataclass(Settings, manifest["settings"])
            stored_values.integer(settings.head_width, "head_width", least=1, most=_MAX_HEAD_WIDTH)
            schedule = _read_dataclass(Schedule, manifest["schedule"])
            model = cls(
                method=manifest["method"],
                device=device,
                random_state=manifest["random_state"],
                schedule=schedule,
                cuda_graph=cuda_graph,
                **asdict(settings),
            )
            model._restore_attributes(manifest)
            model._restore_network(parts[_WEIGHTS_FILE])
        model.network.to(model.device)
        return model

    def _restore_attributes(self, manifest: storage.Json) -> None:
        """Set, with checks, the stored attributes that are not arguments of the constructor."""
        self._base_seed = stored_values.integer(manifest["entropy"], "entropy")
        self._fixed_alpha = stored_values.of_type(manifest["fixed_alpha"], bool, "fixed_alpha")
        self.train_seconds = stored_values.number(
            manifest["train_seconds"], "train_seconds", least=0
        )
        self.train_rows = stored_values.integer(manifest["train_rows"], "train_rows")
        tasks = stored_values.of_type(manifest["tasks"], list, "the list of tasks")
        self.codecs = [Codec.from_dict(task) for task in tasks]
        n_classes = len(self.classes_) if tasks else 0
        self.cut_ = Threshold.from_dict(manifest.get("cut"), n_classes)

    def _restore_network(self, packed_weights: bytes) -> None:
        """Build every task's modules, and fill the network with the stored weights."""
        from safetensors import SafetensorError
        from safetensors.torch import load

        with seeded(self._base_seed, self.device):
            for codec in self.codecs:
                self.network.add_task(codec.shape)
        try:
            self.network.load_state_dict(load(packed_weights))
        except SafetensorError as error:
            raise ValueError(error) from error  # which the caller reports as a damaged file
        for name, weight in self.network.state_dict().items():
            stored_values.expect(weight.isfinite().all(), f"the weights {name} are not finite")


def _read_dataclass(dataclass_type: Any, stored: storage.Json) -> Any:
    """Return stored `Settings` or a `Schedule`, if each field has its type and none is negative."""
    record = dataclass_type(**stored)
    for name, declared_type in get_type_hints(dataclass_type).items():
        value = getattr(record, name)
        if declared_type is not float:  # a float may have been stored as a whole number
            stored_values.of_type(value, declared_type, name)
        if declared_type is float or type(value) is int:
            stored_values.number(value, name, least=0)
    return record
