"""Threads take turns at the steps that copy a large table, so more jobs need no more memory."""

import ctypes
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import numpy as np

_LARGE = 100 * 2**20  # bytes
_TURN = threading.RLock()


@contextmanager
def memory_turn(table: np.ndarray) -> Iterator[None]:
    if table.nbytes <= _LARGE:
        yield
        return
    with _TURN:
        # glibc keeps the many small blocks that parsing freed, and no large copy can reuse them.
        with suppress(AttributeError, OSError, TypeError):
            ctypes.CDLL(None).malloc_trim(0)
        yield
