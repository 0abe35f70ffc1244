"""Predictions as CSV that a spreadsheet will not execute."""

import csv
import re
from typing import TextIO

import numpy as np

from fil_theory.errors import printable

_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")


def as_cell(value: object) -> str:
    """A leading apostrophe keeps a formula as text. Numbers such as -1 are left alone."""
    text = printable(value)
    risky = text.lstrip().startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(text)
    return f"'{text}" if risky else text


def write_predictions(stream: TextIO, classes: np.ndarray, probabilities: np.ndarray) -> None:
    writer, labels = csv.writer(stream, lineterminator="\n"), [as_cell(label) for label in classes]
    writer.writerow(["prediction", *(as_cell(f"probability_{label}") for label in classes)])
    for block in np.array_split(probabilities, 1 + len(probabilities) // 50_000):
        rows = zip(block.argmax(axis=1), block.tolist(), strict=True)
        writer.writerows([labels[likeliest], *row] for likeliest, row in rows)
