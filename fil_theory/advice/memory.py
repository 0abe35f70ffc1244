"""Threads take turns at the steps that copy a large table, so more jobs need no more memory."""

import ctypes
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import numpy as np

_LARGE = 100 * 2**20  # bytes
_TURN = threading.RLock()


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
