"""The errors that a caller's data or options can earn."""

from collections.abc import Iterable
from itertools import islice


class DataError(Exception):
    """Bad input. `code` is for programs; `message` gives the cause, the place and the remedy."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message


def quote(value: object) -> str:
    """A caller's value, short enough for a message."""
    text = repr(value)
    return text if len(text) <= 60 else f"{text[:57]}..."


def some(values: Iterable[object], total: int, limit: int = 5) -> str:
    """The first few of `total` values, quoted, and a count of the rest."""
    shown = ", ".join(map(quote, islice(values, limit)))
    return shown if total <= limit else f"{shown} and {total - limit:,} more"
