"""Keep peak memory down: work in parts, and take turns at the steps that copy a large table."""

import ctypes
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import numpy as np

_LARGE = 100 * 2**20  # bytes
_PART_CELLS = 250_000
_TURN = threading.RLock()


def in_parts(rows: np.ndarray, width: int) -> Iterator[np.ndarray]:
    """The rows, few enough at a time that a copy of them is small."""
    step = 1 + _PART_CELLS // width
    return (rows[start : start + step] for start in range(0, len(rows), step))


def release_freed_memory() -> None:
    """glibc keeps the small blocks that were freed, and no other thread can reuse them."""
    with suppress(AttributeError, OSError, TypeError):
        ctypes.CDLL(None).malloc_trim(0)


@contextmanager
def memory_turn(table: np.ndarray) -> Iterator[None]:
    if table.nbytes <= _LARGE:
        yield
        return
    with _TURN:
        release_freed_memory()
        yield
