"""What was decided about the columns, as notices that name the option which overrides each."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from app.columns.identifiers import Reason
from core.errors import quote, some
from core.notices import Notice, NoticeCode, notice

Topic = (
    Reason
    | Literal[
        "prose",
        "declared",
        "zero-led",
        "blank level",
        "sentinel",
        "nines",
        "words",
        "century",
        "no label",
    ]
)

_SHOWN = 5
_NOTICES: dict[Topic, tuple[NoticeCode, str]] = {
    "counter": ("dropped_column", "Left out {}: it only counts the rows (see `include`)."),
    "identifier": ("dropped_column", "Left out {}: an ID or a row's number (see `include`)."),
    "unique text": (
        "dropped_column",
        "Left out {}: its text almost never repeats, as with an ID (see `include`).",
    ),
    "addresses": (
        "dropped_column",
        "Left out {}: e-mail addresses would name people in the model (see `include`).",
    ),
    "prose": (
        "read_as_text",
        "There are sentences in {}, so their words are features; `exclude` leaves them out, "
        "and `categorical` makes each whole text a level.",
    ),
    "declared": (
        "read_as_category",
        "The file declares categories in {}, so they are not read as numbers or dates; "
        "`numeric` makes them numbers.",
    ),
    "zero-led": (
        "read_as_category",
        "Leading zeros show codes in {}, so they are categories; `numeric` makes them numbers.",
    ),
    "blank level": (
        "read_as_missing",
        "At prediction, a blank will score as the level that seems to spell one: {}. "
        "`categorical` keeps the two apart.",
    ),
    "sentinel": (
        "read_as_missing",
        "Values that lie apart from all the others were read as missing: {}. "
        "`include` takes them as they stand.",
    ),
    "nines": (
        "possible_sentinel",
        "Values far above all the others were taken as they stand: {}. "
        "If they are no cap but mean unknown, name them in `missing`.",
    ),
    "words": (
        "words_in_numbers",
        "Words among numbers or dates each got a term, as a blank does: {}. "
        "`missing` makes them blanks; `categorical` makes the column categories.",
    ),
    "century": (
        "two_digit_years",
        "Two-digit years were given a century: {}. `first_year` sets another.",
    ),
    "no label": (
        "dropped_rows",
        "Some labels were read as missing: {}. "
        "If that is a class, name the column in `categorical` to keep it.",
    ),
}


class Remark(NamedTuple):
    topic: Topic
    column: str
    detail: str = ""


def shown(values: Sequence[Any], dates: bool = False) -> str:
    if dates:
        # The last microsecond of 9999 is the year 10000 to a float.
        days = np.minimum(
            np.floor(values).astype(int).astype("datetime64[D]"), np.datetime64("9999-12-31")
        )
        return ", ".join(map(str, np.unique(days)))
    plain = (int(v) if isinstance(v, float) and v.is_integer() else v for v in values)
    return some(plain, len(values))


def notices_of(remarks: Iterable[Remark]) -> list[Notice]:
    """One notice a topic."""
    topics: dict[Topic, list[Remark]] = {}
    for remark in remarks:
        topics.setdefault(remark.topic, []).append(remark)
    notices = []
    for topic, found in topics.items():
        columns = [remark.column for remark in found]
        subject = some(columns, len(columns))
        if found[0].detail:
            subject = "; ".join(f"{r.detail} in {quote(r.column)}" for r in found[:_SHOWN])
            subject += f"; and {len(found) - _SHOWN:,} more columns" * (len(found) > _SHOWN)
        code, message = _NOTICES[topic]
        notices.append(notice(code, message.format(subject), columns))
    return notices
