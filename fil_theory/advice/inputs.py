"""The four forms of `compare`'s input, each brought to one stacked table."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from fil_theory.data.catalogue import load_dataset
from fil_theory.data.cells import note
from fil_theory.data.encoding import Encoder
from fil_theory.data.labels import describe_counts, encode_classes
from fil_theory.data.names import match_names, require_names
from fil_theory.data.reading import read_labelled, read_table
from fil_theory.data.splits import later_half, make_stages
from fil_theory.data.stages import Stages, locate_stages, stack_stages
from fil_theory.errors import InputError, listing


def load_stages(
    files: Sequence[Path], target: str | None, dataset: str | None, data_dir: Path | None,
    drop: Sequence[str], seed: int,
) -> tuple[Stages, str, dict[str, str]]:  # fmt: skip
    """The stages, the target's name, and the columns that were dropped, with the reasons."""
    if len(files) > 2 or (files and dataset):
        raise InputError("give OLD NEW, one FILE, or --dataset NAME")
    if bool(files) != (target is not None):
        raise InputError("files need --target COL" if files else "--target needs a file")
    if len(files) == 2 and target is not None:
        return _from_two_files(files[0], files[1], target, drop)
    if target is not None:
        X, y = read_labelled(files[0], target)
    else:
        X, y = load_dataset(dataset or "breast_cancer", data_dir)
    dropped = dict.fromkeys(map(str, require_names(drop, X.columns, "the table")), "by request")
    X, labels = X.drop(columns=list(dropped)), y.to_numpy()
    gaps = X.isna().to_numpy(bool) & bool(files)
    new, previous = locate_stages(gaps, X.columns, None, None)
    if previous.any():
        note(
            f"took the {previous.sum():,} rows that lack {listing(X.columns[new])} as previous rows"
        )
        return Stages(X, labels, previous, list(X.columns[new])), str(y.name), dropped

    classes, codes = encode_classes(labels)
    if np.bincount(codes).min() < 15:
        raise InputError(
            "too few rows to make two stages and 5 folds: each class needs 15, "
            f"and the counts are {describe_counts(classes, codes)}"
        )
    if files:  # the catalogue's halves are of its raw columns, as in the paper
        dropped |= Encoder.fit(X).dropped
        X = X.drop(columns=list(dropped), errors="ignore")
    note(
        "the table is complete, so it was split as in the generalization paper: the later half of "
        "its columns count as new, and are hidden in a random two thirds of its rows"
    )
    return make_stages(X, labels, later_half(list(X.columns)), seed), str(y.name), dropped


def _from_two_files(
    old_path: Path, new_path: Path, target: str, drop: Sequence[str]
) -> tuple[Stages, str, dict[str, str]]:
    tables = [read_table(path, target, verbatim=drop) for path in (old_path, new_path)]
    found = [match_names(drop, table.columns) for table in tables]
    if missing := [name for name in drop if name not in found[0] | found[1]]:
        raise InputError(f"neither file has a column {listing(missing)} to drop")
    dropped = dict.fromkeys(map(str, (found[1] | found[0]).values()), "by request")
    for table, names in zip(tables, found, strict=True):
        for name in names.values():
            del table[name]
    old, new = tables
    X, y, previous = stack_stages(old, new, target)
    gone = [name for name in old.columns if name not in X.columns and name != y.name]
    dropped |= dict.fromkeys(gone, "in the old file only")
    # A column that the old file has, but never fills, is new too.
    new_features = [name for name in X.columns if name not in old.columns or old[name].isna().all()]
    if not new_features:
        hint = "; are the files the wrong way round?" if gone else ""
        raise InputError(f"{new_path} has no new columns: {old_path} has them all{hint}")
    return Stages(X, y.to_numpy(), previous, new_features), str(y.name), dropped
