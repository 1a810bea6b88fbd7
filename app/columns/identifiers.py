"""Columns that tell rows apart, not what they are like: counters, IDs and addresses."""

import re
from typing import Literal

from app.columns.extent import ALMOST_ALL, Extent
from app.columns.sample import Sample

Reason = Literal["counter", "identifier", "unique text", "addresses"]

_ENTITY = (
    "customer|client|user|member|account|passenger|patient|person|student|employee"
    "|order|product|item|transaction|session|record|row|line|case|subject|sample"
)
# These match a name's words, in lower case and with a space between each.
_is_row_name = re.compile(r"(unnamed( \d+)+|row ?(names?|labels?))?").fullmatch
_is_measure = re.compile(r"(.+ index|(.* )?(score|rank|rating))").fullmatch
_is_id_name = re.compile(
    rf"""(.*\ )?(id|uid|key)  # the word, set apart
    | .+\ (no|nr|num|number) | no | nr | (serial|seq|obs)(no|num|number)? | (s|sl|sr)no
    | (.*\ )?({_ENTITY})(id|no|num|number|\ ?index|\ ?idx)
    | {_ENTITY} | index | idx | observation | level\ 0""",
    re.VERBOSE,
).fullmatch
# What R, readr and Spark call a column that had no name.
_is_stand_in = re.compile(r"X(\.[0-9]+)?|\.\.\.1|_c0").fullmatch
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+")
_is_address = re.compile(r"[^@\s]@[^@\s.]+\.[^@\s]").search

# In rows.
_TINY, _SHORT, _LONG = 12, 50, 100
_SPARSEST = 8  # A counter keeps one number in this many, after rows were filtered out.
_YEARS = range(1600, 2101)


def names_rows(name: str, first: bool) -> bool:
    """Whether this is where pandas or R writes its row labels."""
    return first and bool(_is_row_name(_words(name)))


def is_id_name(name: str) -> bool:
    words = _words(name)
    return bool(_is_row_name(words) or _is_id_name(words))


def counts_rows(name: str, extent: Extent, first: bool) -> bool:
    """Whether the values show a counter, perhaps with gaps or, if `first`, shuffled."""
    if not extent.never_repeats or not (extent.ascending or first):
        return False
    if extent.low in _YEARS and extent.high in _YEARS:
        return False
    span = extent.high - extent.low + 1
    if extent.ascending and extent.low in (0, 1) and span == extent.rows:
        return True
    # A measurement would have repeated: about rows² / (2 × span) times, so 25 times or more.
    dense = span <= extent.rows * min(extent.rows / 50, _SPARSEST)
    return extent.rows >= _LONG and dense and not _is_measure(_words(name))


def is_series(name: str, rows: int, other_features: int) -> bool:
    """Whether a counter is meant as a feature: the only one, or the 1, 2, 3… of a toy table."""
    toy = rows <= _TINY or (rows < _SHORT and other_features < 2)
    return not other_features or (toy and not _is_stand_in(name))


def text_reason(texts: Sample) -> Reason | None:
    """Why a column of text would name its rows, if it would."""
    blank = [text for text in texts.counts if not text.strip()]
    rows = texts.rows - sum(texts.counts[text] for text in blank)
    if rows > 1 and texts.distinct - len(blank) >= ALMOST_ALL * rows:
        return "unique text"
    addresses = sum("@" in text and bool(_is_address(text)) for text in texts.counts)
    return "addresses" if 2 * addresses >= len(texts.counts) > 0 else None


def _words(name: str) -> str:
    return " ".join(_WORD.findall(name)).lower()
