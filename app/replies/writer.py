"""What the writers of replies share."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
import orjson

from app.formats.sheet import Column
from core.errors import DataError
from core.notices import Notice
from core.scorer import ScoredBatch

Headers = tuple[tuple[bytes, bytes], ...]


class Heading(NamedTuple):
    media_type: bytes
    headers: Headers = ()


JSON = Heading(b"application/json")


class Extras(NamedTuple):
    """What a reply has beside its predictions. `reasons` is how many a row."""

    explanations: bool = False
    reasons: int | None = None
    errors: bool = False


class Writer(Protocol):
    """Writes a reply into the file that it was given. Nothing is sent until it is finished."""

    def add(self, scored: ScoredBatch, kept: Mapping[str, Column]) -> None: ...

    def finish(self, notices: Sequence[Notice]) -> Heading: ...


def dumps(value: Any) -> bytes:
    return orjson.dumps(value, str, orjson.OPT_SERIALIZE_NUMPY)


def copied(value: Any) -> bytes:
    """Something of the caller's own, as JSON."""
    try:
        return dumps(value)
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
