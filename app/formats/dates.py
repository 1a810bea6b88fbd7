"""Dates and times as people write them, as days since 1970 in UTC."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

MICROSECONDS_A_DAY = 86_400_000_000

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    spelt: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for spelt in (name, name[:3], name[:4])
}
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:.*)?", re.ASCII).fullmatch
_YEAR_MONTH = re.compile(r"(?:19|20)\d\d-\d\d", re.ASCII).fullmatch
_MONTH_YEAR = re.compile(r"([a-z]+)[- ]((?:19|20)\d\d)", re.ASCII).fullmatch
_ORDER = re.compile(r"(?<!%[Yy].)%([dm].)%[dm]").search
_WRITTEN = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?(?P<between>[-/. ]) ?"
    r"(\d{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?[-/., ] ?(\d{1,4})"
    r"(?:(?:t|,? +)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))?"
    r"[ \u202f]?(?P<half>am|pm)? ?(?:z|utc|gmt)?(?P<offset>[+-]\d\d(?::?\d\d)?)?)?",
    re.ASCII,
).fullmatch


class Moment(NamedTuple):
    """A text's value if the day comes before the month, and if after; None where invalid.

    Both are None for what is surely a date, but one that only `date_format` can settle.
    """

    day_first: float | None
    month_first: float | None


def moment(text: str, date_format: str | None = None) -> Moment | None:
    """The ways to read stripped `text` as a date; None if there is none."""
    if len(text) > 100:
        return None
    if date_format:
        with suppress(ValueError, re.error):
            return _certain(datetime.strptime(text, date_format))
    with suppress(ValueError):
        if _ISO(text):
            return _certain(datetime.fromisoformat(text))
        if _YEAR_MONTH(text):
            return _certain(datetime.fromisoformat(f"{text}-01"))
        if (named := _MONTH_YEAR(text.lower())) and named[1] in _MONTHS:
            return _certain(datetime(int(named[2]), _MONTHS[named[1]], 1))
    match = _WRITTEN(text.lower())
    order = _ORDER(date_format or "")
    found = _written(match, dots_vary=bool(order and order[1] == "m.")) if match else None
    if found and order and found.day_first != found.month_first:
        # The same order holds for a column that, say, adds a time of day.
        value = found.day_first if order[1][0] == "d" else found.month_first
        return Moment(value, value)
    return found


def days(when: datetime) -> float:
    since = when.replace(tzinfo=when.tzinfo or UTC) - _EPOCH
    return float(since // timedelta(microseconds=1)) / MICROSECONDS_A_DAY


def _certain(when: datetime) -> Moment:
    value = days(when)
    return Moment(value, value)


def _written(match: re.Match[str], dots_vary: bool) -> Moment | None:
    first, between, second, third = match.group(1, 2, 3, 4)
    if first.isalpha():
        orders = [(third, first, second)]
    elif len(first) == 4:
        orders = [(first, second, third)] if between != " " or second.isalpha() else []
    elif second.isalpha():
        orders = [(third, second, first)]
    elif between == " " or (between == "." and len(third) < 4 and len(first + second) < 4):
        orders = []  # a list of numbers, or a version such as 1.2.10
    elif between == "." and not dots_vary:
        orders = [(third, second, first)]
    else:
        orders = [(third, second, first), (third, first, second)]
    values = [_days_at(*order, match) for order in orders]
    if all(value is None for value in values):
        return None
    if len(orders) == 2 and between == "-" and len(third) == 2:
        return Moment(None, None)  # 24-01-15 may as well start with its year
    return Moment(values[0], values[-1])


def _days_at(year: str, month: str, day: str, time: re.Match[str]) -> float | None:
    if len(year) not in (2, 4):
        return None
    century = 0 if len(year) == 4 else 1900 if int(year) >= 69 else 2000
    hour = int(time["hour"] or 0)
    if time["half"]:
        hour = hour % 12 + (12 if time["half"] == "pm" else 0)
    try:
        return days(
            datetime.fromisoformat(
                f"{century + int(year):04}-{_MONTHS.get(month) or int(month):02}-{int(day):02}T"
                f"{hour:02}:{time['minute'] or '00'}:{time['second'] or '00'}{time['offset'] or ''}"
            )
        )
    except ValueError:
        return None
