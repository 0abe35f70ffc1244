"""ILEAHE (Liu, Di and Chen, 2023) and its rivals: tasks in sequence, each with its own columns."""

from importlib.util import find_spec
from typing import Any

from fil_theory.errors import InputError

__all__ = ["ILEAHE"]


class MissingExtra(InputError, ImportError):
    """torch is not installed."""


def require_torch() -> None:
    """Say how to install the extra, if it is absent."""
    if find_spec("torch") is None:
        raise MissingExtra("this needs PyTorch: run `pip install torch safetensors`")


def __getattr__(name: str) -> Any:
    if name != "ILEAHE":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    require_torch()
    from fil_theory.deep.estimator import ILEAHE

    return ILEAHE
