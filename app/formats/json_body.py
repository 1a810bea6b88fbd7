"""A JSON request: its rows, and the options beside them."""

import io
import re
import secrets
from codecs import BOM_UTF8
from typing import Any, Literal

import numpy as np

from app.errors import ApiError
from app.formats.json_lines import by_polars
from app.formats.json_text import loads
from app.formats.payload import Payload, stream
from app.formats.text import count, utf8
from core.errors import DataError

try:
    import simdjson
except ImportError:  # it has no wheel for the newest Python; the general decoder does its work
    simdjson = None  # type: ignore[assignment]

# Below this many bytes, making Python's floats costs less than setting up simdjson.
MATRIX_FROM = 4096
# Below this many, making Python's records costs less than the calls into Polars.
RECORDS_FROM = 1 << 19
_RECORDS_START = re.compile(rb'(?:\A|"features"\s*:)\s*\[\s*(?=\{)')
_BETWEEN_RECORDS = re.compile(rb"\}\s*,\s*\{")
_STEP_BYTES = 1 << 18


def read_body(
    payload: Payload, encoding: str | None = None, to_learn: bool = False
) -> dict[str, Any]:
    """The body's members. `features` is already an array if it is a large matrix of numbers.

    It may be a Sheet already if it is many records `to_learn` from.
    """
    content = payload.content
    text = content if isinstance(content, bytes) else stream(content).read()
    declared = encoding or payload.charset
    if declared not in (None, "utf-8") or b"\0" in text[:4]:
        text = stream(utf8(text, declared)).read()
    text = text.removeprefix(BOM_UTF8)
    if len(text) >= MATRIX_FROM and (members := with_matrix(text)):
        return members
    if to_learn and len(text) >= RECORDS_FROM and (members := with_lines(text)):
        del text  # Of a large body, this copy would be a quarter of the peak.
        sheet = by_polars(members.pop("features"), None)
        return members | {"features": sheet} if sheet else read_body(payload, encoding)
    if not text:
        raise ApiError(400, "invalid_json", "the body is empty; send JSON that has `features`")
    body = loads(text)
    if type(body) is dict:
        return body
    if type(body) is list:
        return {"features": body}
    raise DataError("invalid_request", "the body must be a JSON object that has `features`")


def one_form(features: Any, sparse: Any) -> Literal["features", "sparse"]:
    """Which member holds the rows."""
    if features is None and sparse is None:
        raise DataError("no_rows", "the request has no rows; send them in `features` or `sparse`")
    if features is not None and sparse is not None:
        raise DataError("invalid_request", "`features` and `sparse` both give rows; send only one")
    return "sparse" if features is None else "features"


def with_matrix(text: bytes) -> dict[str, Any] | None:
    """Decode `features` straight into an array; None for anything but a plain matrix.

    This never refuses a request: what it does not take, the general decoder judges.
    """
    if simdjson is None or text.count(b"{", 0, MATRIX_FROM) > 1:  # records, most likely
        return None
    try:
        body: Any = simdjson.Parser().parse(text)
        if not isinstance(body, simdjson.Object):
            return None
        names = list(body.keys())
        if "features" not in names or len(names) > 100 or len(set(names)) < len(names):
            return None
        rows: Any = body["features"]
        if not isinstance(rows, simdjson.Array):
            return None
        flat = np.frombuffer(rows.as_buffer(of_type="d"))
        widths = list(map(len, rows))  # type: ignore[arg-type]
        members = {name: _plain(body[name]) for name in names if name != "features"}
    except (ValueError, TypeError, RuntimeError, KeyError):
        return None
    # as_buffer flattens any depth, so each bracket must be one that is accounted for.
    lists = 1 + len(widths) + sum(type(value) is list for value in members.values())
    if not flat.size or widths.count(widths[0]) != len(widths) or count(text, "[") != lists:
        return None
    if flat.size != len(widths) * widths[0]:
        return None
    return members | {"features": flat.reshape(len(widths), -1)}


def with_lines(text: bytes) -> dict[str, Any] | None:
    """The members, with records as the text of JSON Lines. This too never refuses a request.

    The array's ends and its commas are guessed. A wrong guess leaves a line, or the text around
    the array, that is not valid JSON.
    """
    if not (opening := _RECORDS_START.search(text)):
        return None
    start, stop = opening.end(), text.rfind(b"}", 0, text.rfind(b"]")) + 1
    if not (between := _BETWEEN_RECORDS.search(text, start, stop)):
        return None
    mark = secrets.token_hex()
    try:
        body = loads(b'%s"%s"%s' % (text[:start], mark.encode(), text[stop:]))
    except (ApiError, DataError):
        return None
    members = body if type(body) is dict else {"features": body}
    if members.get("features") != [mark]:
        return None
    lines = io.BytesIO()
    while start < stop:
        end = text.find(between[0], start + _STEP_BYTES, stop) + 1 or stop
        records = text[start:end].split(between[0])
        if count(joined := b"}\n{".join(records), "\n") >= len(records):
            return None
        lines.writelines([joined, b"\n"])
        start = end + len(between[0]) - 2
    return members | {"features": lines.getvalue()}


def _plain(value: Any) -> Any:
    if isinstance(value, simdjson.Array):
        return value.as_list()
    return value.as_dict() if isinstance(value, simdjson.Object) else value
