"""What the writers of replies share."""

from collections.abc import Mapping, Sequence
from typing import IO, Any, NamedTuple, Protocol

import numpy as np
import orjson

from app.formats.sheet import Column
from core.errors import DataError
from core.notices import Notice
from core.scorer import ScoredBatch

Headers = tuple[tuple[bytes, bytes], ...]


class Reply(NamedTuple):
    body: bytes | IO[bytes]
    media_type: bytes = b"application/json"
    headers: Headers = ()


class Extras(NamedTuple):
    """What a reply has beside its predictions. `reasons` is how many a row."""

    explanations: bool = False
    reasons: int | None = None
    errors: bool = False


class Writer(Protocol):
    """It writes into a file if it was given one. If not, the reply is small, and of one batch."""

    def add(self, scored: ScoredBatch, kept: Mapping[str, Column]) -> None: ...

    def finish(self, notices: Sequence[Notice]) -> Reply:
        """The reply, whose body follows whatever has been written."""


def dumps(value: Any) -> bytes:
    try:
        return orjson.dumps(value, str, orjson.OPT_SERIALIZE_NUMPY)
    except orjson.JSONEncodeError:
        raise DataError("invalid_value", "a `keep` value is nested too deeply to copy") from None


def values(column: Column) -> list[Any]:
    if isinstance(column, list):
        return column
    return column.tolist() if isinstance(column, np.ndarray) else column.to_list()


def spelt(numbers: np.ndarray) -> list[bytes]:
    """Each number of a vector, or each row of a matrix without its brackets, as JSON."""
    if not numbers.size:
        return []
    text = dumps(np.ascontiguousarray(numbers))
    return text[1:-1].split(b",") if numbers.ndim == 1 else text[2:-2].split(b"],[")
