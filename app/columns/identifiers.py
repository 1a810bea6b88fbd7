"""Columns that tell rows apart, not what they are like: counters, IDs and addresses."""

import re
from typing import Literal

from app.columns.extent import Extent
from app.columns.sample import Sample

Reason = Literal["counter", "identifier", "unique text", "addresses"]

_ENTITY = (
    "customer|client|user|member|account|passenger|patient|person|student|employee"
    "|order|product|item|transaction|session|record|row|line|case|subject|sample"
)
# These match a name's words, in lower case and with a space between each.
_is_row_name = re.compile(r"(unnamed( \d+)+|row ?(names?|labels?))?").fullmatch
_is_id_name = re.compile(
    rf"""(.*\ )?(id|uid|key)  # the word, set apart
    | .+\ (no|nr|num|number) | no | nr | (serial|seq|obs)(no|num|number)? | (s|sl|sr)no
    | (.*\ )?({_ENTITY})(id|no|num|number|\ ?index|\ ?idx)
    | {_ENTITY} | index | idx | observation | level\ 0""",
    re.VERBOSE,
).fullmatch
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+")
_is_address = re.compile(r"[^@\s]@[^@\s.]+\.[^@\s]").search

_LONG_FROM_ONE = 50
_LONG = 100
_YEARS = range(1600, 2101)
_ALMOST_ALL = 0.9


def names_rows(name: str, first: bool) -> bool:
    """Whether this is where pandas or R writes its row labels."""
    return first and bool(_is_row_name(_words(name)))


def is_id_name(name: str) -> bool:
    words = _words(name)
    return bool(_is_row_name(words) or _is_id_name(words))


def counts_rows(extent: Extent, first: bool) -> bool:
    """Whether the values alone show a counter, perhaps with gaps or, if `first`, shuffled."""
    if not extent.never_repeats or not (extent.ascending or first):
        return False
    if extent.low in _YEARS and extent.high in _YEARS:
        return False
    span = extent.high - extent.low + 1
    if extent.ascending and extent.low in (0, 1) and span == extent.rows:
        return extent.rows >= _LONG_FROM_ONE
    return extent.rows >= max(_LONG, span / 2)


def text_reason(texts: Sample) -> Reason | None:
    """Why a column of text would name its rows, if it would."""
    blank = [text for text in texts.counts if not text.strip()]
    rows = texts.rows - sum(texts.counts[text] for text in blank)
    if rows > 1 and texts.distinct - len(blank) >= _ALMOST_ALL * rows:
        return "unique text"
    addresses = sum("@" in text and bool(_is_address(text)) for text in texts.counts)
    return "addresses" if 2 * addresses >= len(texts.counts) > 0 else None


def _words(name: str) -> str:
    return " ".join(_WORD.findall(name)).lower()
