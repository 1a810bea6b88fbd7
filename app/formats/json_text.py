"""JSON text to Python values."""

import re
from typing import Any

import orjson

from app.errors import ApiError
from app.formats.text import decoding
from app.formats.unsupported import refuse_by_content

# Everything up to the next bare NaN, stepping over strings. It always matches, in linear time.
_UP_TO_NAN = re.compile(rb'((?:[^"N]++|"(?:[^"\\]++|\\.?)*+"?)*+)(NaN|N|\Z)', re.DOTALL)


def loads(text: bytes, first_line: int = 1) -> Any:
    """Standard JSON, at most 1,024 levels deep, in which a bare NaN may stand for null."""
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError as error:
        fault = error
    refuse_by_content(text[:4096])
    with decoding():
        text.decode()
    if b"NaN" in text:
        try:
            return orjson.loads(_UP_TO_NAN.sub(_with_null, text))
        except orjson.JSONDecodeError as error:
            fault = error
    place = f"line {fault.lineno + first_line - 1}, column {fault.colno}"
    if "infinity" in fault.msg or fault.doc[fault.pos : fault.pos + 9].lstrip("-")[:3] == "Inf":
        raise ApiError(
            422,
            "not_finite",
            f"the number at {place} is infinite or too large; send null for a missing value",
        )
    raise ApiError(
        400,
        "invalid_json",
        f"the JSON is not valid at {place}: {fault.msg}. "
        "If this is a file in another format, send its Content-Type, such as text/csv",
    )


def _with_null(match: re.Match[bytes]) -> bytes:
    return match[1] + b"null" if match[2] == b"NaN" else match[0]
