"""Threads take turns at the steps that copy a large table, so more jobs need no more memory."""

import threading
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

_LARGE = 100 * 2**20  # bytes
_TURN = threading.RLock()


def memory_turn(table: np.ndarray) -> AbstractContextManager[Any]:
    return _TURN if table.nbytes > _LARGE else nullcontext()
