"""The conversion of one task's raw table to tensors, and of a network's output to an array."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch

from fil_theory._utils import stored_values
from fil_theory._utils.storage import Json
from fil_theory.data.targets.base import finite
from fil_theory.deep.rows import Rows, TaskShape
from fil_theory.errors import InputError
from fil_theory.tabular.encoding import Encoder

# Both are safety limits, chosen by judgement to lie far beyond an ordinary table.
MAX_ATTRIBUTES = 512  # attention takes memory and time in the square of this
_MAX_Z_SCORE = 50.0  # a wild value must not overflow float32


@dataclass(frozen=True)
class Codec:
    """What is learnt from a task's training rows in order to encode its other rows.

    A category becomes an integer code, and a number is standardised. A blank category is a
    category, and a blank number is the training mean. The field names are part of the file format.

    Attributes
    ----------
    encoder : Encoder
        The task's columns, and how to parse each.
    mean, scale : ndarray
        The mean and the standard deviation of each numeric column.
    classes : ndarray
        The task's sorted labels.
    """

    encoder: Encoder
    mean: np.ndarray
    scale: np.ndarray
    classes: np.ndarray

    @classmethod
    def fit(cls, frame: pd.DataFrame, classes: np.ndarray) -> "Codec":
        """Return the codec for a task with these training rows."""
        encoder = Encoder.fit(frame)
        if not 0 < len(encoder.columns) <= MAX_ATTRIBUTES:
            raise InputError(
                f"the task has {len(encoder.columns)} usable columns, but ILEAHE needs at least 1 "
                f"and takes at most {MAX_ATTRIBUTES}"
            )
        _, numbers = _codes_and_numbers(encoder, frame)
        deviation = np.nanstd(numbers, axis=0)
        return cls(
            encoder=encoder,
            mean=np.nanmean(numbers, axis=0),
            scale=np.where(deviation > 0, deviation, 1),
            classes=classes,
        )

    @property
    def shape(self) -> TaskShape:
        """The sizes from which the task's modules are built."""
        dictionary_sizes = tuple(
            len(column.levels) + 1  # the last entry stands for any unknown category
            for column in self.encoder.columns
            if column.kind == "category"
        )
        return TaskShape(dictionary_sizes, n_numeric=len(self.mean), n_classes=len(self.classes))

    def rows(
        self, frame: pd.DataFrame, labels: np.ndarray | None, task: int, device: torch.device
    ) -> Rows:
        """Return the frame as tensors on the device. Without labels, every label is 0."""
        codes, numbers = _codes_and_numbers(self.encoder, frame)
        z_scores = np.nan_to_num((numbers - self.mean) / self.scale)
        z_scores = z_scores.clip(-_MAX_Z_SCORE, _MAX_Z_SCORE)
        if labels is None:
            labels = np.zeros(len(frame))
        return Rows(
            codes=torch.tensor(codes, dtype=torch.long, device=device),
            numbers=torch.tensor(z_scores, dtype=torch.float32, device=device),
            labels=torch.tensor(labels, device=device).long(),
            task=task,
        )

    def to_dict(self) -> Json:
        """Return the codec in the form in which it is stored."""
        return {**vars(self), "encoder": self.encoder.to_dict()}

    @classmethod
    def from_dict(cls, stored: Json) -> "Codec":
        """Return the codec that `to_dict` stored, after checking every field."""
        encoder = Encoder.from_dict(stored["encoder"])
        n_columns = len(encoder.columns)
        stored_values.integer(n_columns, "a task's number of columns", least=1, most=MAX_ATTRIBUTES)
        n_numeric = n_columns - len(encoder.categorical)
        mean = stored_values.numbers(stored["mean"], "a task's means", shape=(n_numeric,))
        scale = stored_values.numbers(stored["scale"], "a task's scales", shape=(n_numeric,))
        stored_values.expect((scale > 0).all(), "a task's scales must be over 0")
        classes = stored_values.classes(stored["classes"])
        return cls(encoder=encoder, mean=mean, scale=scale, classes=classes)


def as_probabilities(output: torch.Tensor) -> np.ndarray:
    """Return a network's class probabilities, along the last axis, as float64 on the host."""
    probabilities = output.cpu().double()
    # A row that sums to 1 in float32 does not quite do so in float64.
    probabilities = probabilities / probabilities.sum(dim=-1, keepdim=True)
    return finite(probabilities.numpy())


def _codes_and_numbers(encoder: Encoder, frame: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Return the categorical columns as a matrix of codes, and the others as one of numbers."""
    codes = []
    numbers = []
    for column, cells in zip(encoder.columns, encoder.select(frame), strict=True):
        if column.kind == "category":
            codes.append(column.codes(cells))
        else:
            numbers.append(column.numbers(cells))
    return _as_matrix(codes, len(frame)), _as_matrix(numbers, len(frame))


def _as_matrix(columns: list[np.ndarray], n_rows: int) -> np.ndarray:
    """Return the columns side by side in C order; there may be none."""
    return np.reshape(columns, (len(columns), n_rows)).T.copy()
