"""The one way in for users' files: a tidy, typed table, with every change reported."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from fil_theory.data.cells import as_text, interpret, is_date, is_number, note
from fil_theory.data.labels import unify_labels, unlabelled
from fil_theory.data.names import check_distinct, match_names, require_names
from fil_theory.data.sources import read_grid
from fil_theory.errors import InputError
from fil_theory.storage import PathLike

_NO_NAME = re.compile(r"|Unnamed: [0-9]+|__index_level_[0-9]+__")


def read_table(
    path: PathLike,
    target: str | None = None,
    *,
    verbatim: Sequence[str] = (),
    expected: Sequence[str] = (),
) -> pd.DataFrame:
    """Read a file as columns of numbers, dates and text.

    With a `target`, that column must exist, and rows without a label are left out. It stays text,
    as do the `verbatim` columns. The `expected` names help to find the header.
    """
    verbatim = [*verbatim, target] if target is not None else list(verbatim)
    grid = read_grid(Path(path), verbatim, [*verbatim, *expected])
    header = [name.strip() for name in grid.header]
    columns = {
        at: column if is_number(column) or is_date(column) else as_text(column.rename(header[at]))
        for at, column in grid.body.items()
    }
    body = _without_filler(pd.DataFrame(columns, copy=False), header, path)
    named = _named_positions(body, header, path)
    check_distinct((header[at] for at in named), str(path))
    table = pd.DataFrame({header[at]: body[at] for at in named}, copy=False)
    if target is not None:
        (label,) = require_names([target], table.columns, str(path))
        if (blank := unlabelled(table[label])).any():
            note(f"{path}: left out {blank.sum()} row(s) with no value for {label!r}")
            table = table[~blank]
    if table.empty:
        raise InputError(f"{path} has no {'labelled ' if target else ''}rows under its header")
    kept = set(match_names(verbatim, table.columns).values())
    typed = {
        name: column if name in kept else interpret(column, str(path), grid.decimal_mark)
        for name, column in table.reset_index(drop=True).items()
    }
    return pd.DataFrame(typed, copy=False)


def read_labelled(
    path: PathLike, target: str, **hints: Sequence[str]
) -> tuple[pd.DataFrame, pd.Series]:
    """A file's features and its labels."""
    table = read_table(path, target, **hints)
    (name,) = require_names([target], table.columns, str(path))
    return table.drop(columns=name), unify_labels(table[name].astype(object))


def _without_filler(body: pd.DataFrame, header: list[str], path: PathLike) -> pd.DataFrame:
    """Leave out empty rows, and the repeated headers of files that were joined."""
    empty, repeated = np.ones(len(body), bool), np.ones(len(body), bool)
    for at, column in body.items():
        empty &= column.isna().to_numpy()
        if header[at] and repeated.any():
            repeated &= (column == header[at]).to_numpy(bool, na_value=False)
    for rows, kind in ((empty, "empty"), (repeated, "repeated header")):
        if rows.any():
            note(f"{path}: skipped {rows.sum()} {kind} row(s)")
    return body[~(empty | repeated)] if (empty | repeated).any() else body


def _named_positions(body: pd.DataFrame, header: list[str], path: PathLike) -> list[int]:
    named = [at for at, name in enumerate(header) if not _NO_NAME.fullmatch(name)]
    for at in sorted(set(range(len(header))) - set(named)):
        filled = np.flatnonzero(body[at].notna())
        if len(filled) and named and at > named[-1] and not header[at]:
            raise InputError(
                f"{path}: data row {filled[0] + 1} has more cells than the header has names "
                f"({str(body[at].iloc[filled[0]])!r}); quote cells that contain the separator"
            )
        if len(filled):
            note(f"{path}: dropped column {at + 1}, which has no name (a saved index?)")
    return named
