"""Sequences of tasks: drawn from a catalogue set as in the paper, or one for each user's table."""

import random
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fil_theory._utils.storage import PathLike
from fil_theory.datasets.catalogue import CATALOGUE, load_dataset
from fil_theory.errors import InputError
from fil_theory.tabular.cells.parsing import is_number
from fil_theory.tabular.frames import as_frame
from fil_theory.tabular.labels import describe_counts, encode_classes
from fil_theory.tabular.names import level_key, match_names

# A row's role in a task.
_TRAIN = 0
_VALIDATION = 1
_TEST = 2
_ROLES = (_TRAIN, _VALIDATION, _TEST)

# These are from the authors' data loader.
_ROLE_FRACTIONS = (0.65, 0.15, 0.2)
_AUTHORS_SEEDS = {"bank": 5, "blastchar": 3, "income": 4, "shoppers": 2, "shrutime": 4}
_VOLKERT_SEED = 3  # also used for the sets that the paper lacks
_N_BINARY_TASKS = 3
_ROW_FRACTION = 0.7
_MIN_COLUMN_FRACTION = 0.7
_MAX_COLUMN_FRACTION = 0.8

# Shared columns identify rows if they tell this many apart. A judgement: it allows some duplicates.
_MIN_DISTINCT_FRACTION = 0.9

Part = tuple[pd.DataFrame, np.ndarray]  # raw rows, and their labels


@dataclass(frozen=True)
class Task:
    """One task's rows, in three parts that each hold `(X, y)`."""

    train: Part
    validation: Part
    test: Part


def check_task_index(task: int, n_tasks: int) -> None:
    """Refuse an index that names none of a learner's tasks. A negative one counts from the end."""
    if n_tasks == 0:
        raise InputError("there is no task to predict yet; call learn_task first")
    if not -n_tasks <= task < n_tasks:
        raise InputError(
            f"there is no task {task}: tasks count from 0, and the latest is {n_tasks - 1}"
        )


def read_labelled_rows(X: Any, y: Any) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """Return X as a frame, the sorted classes, and the position of each row's class among them."""
    frame = as_frame(X)
    classes, labels = encode_classes(y)
    if len(labels) != len(frame):
        raise InputError(f"X has {len(frame)} rows, but y has {len(labels)} labels")
    return frame, classes, labels


def hold_out(
    labels: np.ndarray, fraction: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return the indices of the remaining rows and of the held-out rows, each in random order.

    From each class, `fraction` of the rows is held out, rounded down.
    """
    order = rng.permutation(len(labels))
    is_held_out = np.zeros(len(labels), dtype=bool)
    for label in np.unique(labels):
        members = np.flatnonzero(labels[order] == label)
        is_held_out[members[: int(fraction * len(members))]] = True
    return order[~is_held_out], order[is_held_out]


def _make_task(X: pd.DataFrame, y: np.ndarray, rows: np.ndarray, roles: np.ndarray) -> Task:
    """Return the task in which row `rows[i]` of the table has the role `roles[i]`."""

    def part(role: int) -> Part:
        selected = rows[roles == role]
        return X.iloc[selected], y[selected]

    return Task(train=part(_TRAIN), validation=part(_VALIDATION), test=part(_TEST))


def catalogue_tasks(
    name: str,
    protocol: str,
    data_dir: PathLike | None = None,
    draw: int | None = None,
    rows_seed: int = 0,
) -> list[Task]:
    """Return the tasks that the paper's procedure cuts from a data set of the catalogue.

    A binary set gives three tasks, and any other gives one for each pair of classes. A task takes
    70% to 80% of the columns and 70% of the rows. This repeats the authors' random draws call for
    call, with their two generators, so the order of the calls must not change.

    Parameters
    ----------
    name : str
        The data set.
    protocol : {"paper", "disjoint"}
        Under "paper", each task splits its rows independently, so most of its test rows train
        another task. Under "disjoint" the columns are the same, but a row has one role in all
        tasks.
    data_dir : path, default=None
        The folder that holds the data set's file.
    draw : int, default=None
        A seed that replaces the authors'.
    rows_seed : int, default=0
        The seed that draws the rows and their roles under "disjoint".
    """
    X, labels = load_dataset(name, data_dir)
    X = X.astype(dict.fromkeys(CATALOGUE[name].coded.split(), "category"))
    seed = _AUTHORS_SEEDS.get(name, _VOLKERT_SEED) if draw is None else draw
    return cut_tasks(X, labels.to_numpy(), protocol, seed=seed, rows_seed=rows_seed)


def cut_tasks(
    X: pd.DataFrame, y: np.ndarray, protocol: str, seed: int = _VOLKERT_SEED, rows_seed: int = 0
) -> list[Task]:
    """Cut any complete table as `catalogue_tasks` describes. `seed` stands for the authors'."""
    classes = pd.unique(y)  # in order of first appearance, as the authors have them
    authors_numpy_rng = np.random.RandomState(seed)
    authors_python_rng = random.Random(seed)
    disjoint_rng = np.random.default_rng([seed, rows_seed])
    disjoint_roles = disjoint_rng.choice(len(_ROLES), size=len(y), p=_ROLE_FRACTIONS)

    if len(classes) > 2:
        X = X.loc[:, X.nunique() > 1]
        row_pools = _rows_of_class_pairs(y, classes, authors_numpy_rng)
    else:
        row_pools = [np.arange(len(y))] * _N_BINARY_TASKS

    n_columns = X.shape[1]
    fewest_columns = int(_MIN_COLUMN_FRACTION * n_columns)
    # In a narrow table, the authors' range would be empty.
    column_limit = max(int(_MAX_COLUMN_FRACTION * n_columns), fewest_columns + 1)
    tasks = []
    for pool in row_pools:
        n_task_columns = authors_numpy_rng.randint(fewest_columns, column_limit)
        columns = sorted(authors_python_rng.sample(range(n_columns), n_task_columns))
        # The authors' rows are drawn under both protocols, so that later tasks get their columns.
        n_task_rows = int(_ROW_FRACTION * len(pool))
        rows = pool[authors_numpy_rng.permutation(len(pool))[:n_task_rows]]
        roles = authors_numpy_rng.choice(len(_ROLES), size=n_task_rows, p=_ROLE_FRACTIONS)
        if protocol != "paper":
            rows = disjoint_rng.permutation(pool)[:n_task_rows]
            roles = disjoint_roles[rows]
        tasks.append(_make_task(X.iloc[:, columns], y, rows=rows, roles=roles))
    return tasks


def _rows_of_class_pairs(
    y: np.ndarray, classes: Any, rng: np.random.RandomState
) -> list[np.ndarray]:
    """Pair the classes at random, and return each pair's row indices. An odd class is left out."""
    n_pairs = len(classes) // 2
    pairs = rng.permutation(len(classes))[: 2 * n_pairs].reshape(n_pairs, 2)
    return [np.flatnonzero(np.isin(y, classes[pair])) for pair in pairs]


def table_tasks(tables: dict[str, Part], seed: int, disjoint: bool = True) -> list[Task]:
    """Return one task for each named table, split 65/15/20 within each class.

    With `disjoint`, a row that an earlier table also holds keeps the role that it has there, so
    that one task's test row never trains another.
    """
    rng = np.random.default_rng(seed)
    tasks = []
    earlier_tables: list[tuple[pd.DataFrame, np.ndarray]] = []
    for name, (X, y) in tables.items():
        classes, codes = encode_classes(y)
        roles = _stratified_roles(codes, rng)
        if disjoint:
            for earlier_X, earlier_roles in earlier_tables:
                matches = _matching_rows(X, earlier_X)
                is_matched = matches >= 0
                roles[is_matched] = earlier_roles[matches[is_matched]]
        if any(len(np.unique(codes[roles == role])) < len(classes) for role in _ROLES):
            raise InputError(
                f"{name} has too few rows to train, validate and test on: each class needs "
                f"at least 7, and the counts are {describe_counts(classes, codes)}"
            )
        earlier_tables.append((X, roles))
        tasks.append(_make_task(X, y, rows=np.arange(len(y)), roles=roles))
    return tasks


def _stratified_roles(codes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return a random role for each row, with the same fractions in every class."""
    test_fraction = _ROLE_FRACTIONS[_TEST]
    rest, test = hold_out(codes, test_fraction, rng)
    _, validation = hold_out(codes[rest], _ROLE_FRACTIONS[_VALIDATION] / (1 - test_fraction), rng)
    roles = np.full(len(codes), _TRAIN)
    roles[test] = _TEST
    roles[rest[validation]] = _VALIDATION
    return roles


def _matching_rows(table: pd.DataFrame, other: pd.DataFrame) -> np.ndarray:
    """Return each row's position in the other table, or -1 if it is not there.

    Two rows match if they agree on all shared columns, provided that those columns tell nearly
    all of the other table's rows apart. Otherwise agreement could be a coincidence.
    """
    no_matches = np.full(len(table), -1)
    shared_names = match_names(list(table.columns), other.columns)
    if not shared_names:
        return no_matches
    hashes = _row_hashes(table[list(shared_names)])
    distinct_hashes = _row_hashes(other[list(shared_names.values())]).drop_duplicates()
    if len(distinct_hashes) < _MIN_DISTINCT_FRACTION * len(other):
        return no_matches
    indexer = pd.Index(distinct_hashes).get_indexer(hashes)
    return np.where(indexer >= 0, distinct_hashes.index.to_numpy()[indexer], -1)


def _row_hashes(table: pd.DataFrame) -> pd.Series:
    """Return a hash of each row, indexed by position. Spellings of one category hash alike."""
    normalised = table.apply(lambda cells: cells if is_number(cells) else cells.map(level_key))
    return pd.util.hash_pandas_object(normalised, index=False).reset_index(drop=True)
