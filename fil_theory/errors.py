"""What the package raises and warns about, and how users' text is quoted in messages."""

import unicodedata
from collections.abc import Iterable


class InputError(ValueError):
    """A file, table or argument cannot be used. The message names the cause."""


class DataWarning(UserWarning):
    """Something in the data was dropped or reinterpreted, or deserves a look."""


def printable(text: object) -> str:
    """Spell out control characters, so that a cell cannot move the cursor or start a line."""
    return "".join(
        repr(letter)[1:-1] if unicodedata.category(letter) in ("Cc", "Cf", "Zl", "Zp") else letter
        for letter in str(text)
    )


def listing(items: Iterable[object], most: int = 8) -> str:
    """Quote the first few items and count the rest."""
    texts = [repr(str(item)[:60]) for item in items]
    rest = f" and {len(texts) - most} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest
