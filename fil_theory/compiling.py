"""One way to compile a numerical kernel."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numba

# Sums may be reordered so that they vectorise; infinities and NaN keep their meaning.
_jit = partial(numba.njit, nogil=True, fastmath={"reassoc", "contract"}, error_model="numpy")


def compiled(function: Callable[..., Any]) -> Any:
    """Compile on first call, and cache the machine code if any folder is writable."""
    try:
        return _jit(cache=True)(function)
    except RuntimeError:
        return _jit(function)
