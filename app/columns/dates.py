"""Dates and times as people write them, as days since 1970 in UTC.

A spelling only locates a date's fields. The arithmetic on them takes integers or arrays of
integers alike, so that one cell and a million go through the same rules.
"""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, NamedTuple

from app.columns.shapes import shape_of

MICROSECONDS_A_DAY = 86_400_000_000
DAY_FIRST, MONTH_FIRST = ORDERS = ("%d/%m/%Y", "%m/%d/%Y")
POSIX_FIRST_YEAR = 1969

_LONGEST = 100
_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    spelt: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for spelt in (name, name[:4], name[:3])
}
_DIRECTIVES = {
    "Y": "(?P<year>[0-9]{4})",
    "y": "(?P<year>[0-9]{2})",
    "m": "(?P<month>[0-9]{1,2})",
    "d": " ?(?P<day>[0-9]{1,2})",
    **dict.fromkeys("bB", f"(?P<name>{'|'.join(_MONTHS)})"),
    **dict.fromkeys("aA", "(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*"),
    **dict.fromkeys("HI", "(?P<hour>[0-9]{1,2})"),
    "M": "(?P<minute>[0-9]{1,2})",
    "S": "(?P<second>[0-9]{1,2})",
    "f": "(?P<fraction>[0-9]{1,6})[0-9]*",
    "p": "(?P<half>am|pm)",
    "z": "(?:z|(?P<sign>[+-])(?P<zone_hour>[0-9]{2})"
    "(?::?(?P<zone_minute>[0-9]{2})(?::?[0-9]{2})?)?)",
    "Z": "(?:utc|gmt)",
    "%": "%",
}


def _expanded(spelling: str) -> str:
    return re.sub("%(.)", lambda match: _DIRECTIVES[match[1]], spelling)


_YEAR = " ?(?P<year>[0-9]{4}|[0-9]{2})"
_NTH = "%d(?:st|nd|rd|th)?"
_CLOCK = "%H[:.]%M(?:[:.]%S(?:[.,]%f)?)?[ \u202f]?%p? ?%Z?%z?"
_TIME = f"(?:(?:t|:|,? +(?:at )?){_CLOCK})?"
# Each spelling of a day, with how its first two numbers may be ordered.
_DAYS = [
    ("%Y[-/.] ?%m[-/., ]%d", "fixed"),
    ("%Y[年년] ?%m[月월] ?%d[日일]", "fixed"),
    (f"%Y[-/. ] ?%b[-/., ]{_NTH}", "fixed"),
    (f"%b[-/. ]{_NTH}[-/., ]{_YEAR}", "fixed"),
    (f"{_NTH}[-/. ]? ?%b[-/., ]?{_YEAR}", "fixed"),
    (r"%d\. ?%m[-/., ] ?%Y", "dotted"),
    (r"(?P<day>[0-9]{2})\.(?P<month>[0-9]{2})\.%y", "dotted"),  # but 1.2.10 is a version
    ("%d- ?%m[-/., ] ?%y", "unclear"),  # 24-01-15 may as well start with its year
    (f"%d[-/] ?%m[-/., ]{_YEAR}", "either"),
]
_SPELLINGS = [
    *((_expanded(f"(?:%a,? )?{day}{_TIME}"), order) for day, order in _DAYS),
    (_expanded(f"%a %b %d {_CLOCK} %Y"), "fixed"),  # as C's asctime writes it
    *((_expanded(month), "month") for month in ("%Y-(?P<month>[0-9]{2})", "%b[- ]?%Y", "%m/%Y")),
]
_order_in = re.compile(r"(?<!%[Yy].)%([dm].)%[dm]").search


class Layout(NamedTuple):
    """Where the dates of one shape have their numeric fields, and what the words among them say."""

    spans: tuple[tuple[str, int, int], ...]
    order: str
    month: int
    half: str
    west: bool
    short_year: bool

    def read(self, number: Callable[[slice], Any]) -> dict[str, Any]:
        """The fields, given a way to read the digits in a span."""
        fields = {}
        for name, start, stop in self.spans:
            fields[name] = number(slice(start, stop))
            if name == "fraction":
                fields[name] *= 10 ** (6 - stop + start)
        return fields

    def days(self, fields: Mapping[str, Any], first_year: int, order: str) -> tuple[Any, Any]:
        """The days since 1970 that these fields give in this order, and whether they are valid."""
        get = fields.get
        year, month, day = get("year", 1900), get("month", self.month), get("day", 1)
        if order == MONTH_FIRST and self.order in ("either", "unclear"):
            month, day = day, month
        if self.short_year:
            year = full_year(year, first_year)
        months = year * 12 + month
        start = _month_start(months)
        valid = (year > 0) & (month > 0) & (month < 13) & (day > 0)
        valid &= day <= _month_start(months + 1) - start
        if self.order == "month":
            valid &= (year >= 1900) & (year < 2100)
        if "hour" not in fields and "minute" not in fields:
            return start + day - 1.0, valid
        hour, minute, second = get("hour", 0), get("minute", 0), get("second", 0)
        if self.half:
            hour = hour % 12 + 12 * (self.half == "pm")
        zone = get("zone_hour", 0) * 60 + get("zone_minute", 0)
        valid &= (hour < 24) & (minute < 60) & (second < 60) & (zone < 24 * 60)
        seconds = (hour * 60 + minute + (zone if self.west else -zone)) * 60 + second
        whole = (start + day - 1.0) * 86_400 + seconds
        return (whole * 1e6 + get("fraction", 0)) / MICROSECONDS_A_DAY, valid


@dataclass(frozen=True)
class Calendar:
    """How to read a column's dates.

    `pattern` is tried first, and its order of day and month holds for other spellings too.
    `orders` are those still possible. Two-digit years run from `first_year`.
    """

    pattern: str | None = None
    orders: tuple[str, ...] = ORDERS
    first_year: int = POSIX_FIRST_YEAR

    @classmethod
    def of(cls, pattern: str | None, first_year: int | None = None) -> "Calendar":
        order = _order_in(pattern or "")
        orders = (DAY_FIRST if order[1][0] == "d" else MONTH_FIRST,) if order else ORDERS
        return cls(pattern, orders, first_year or POSIX_FIRST_YEAR)

    def is_date(self, text: str) -> bool:
        """Whether some order makes it one."""
        return any(
            layout.days(layout.read(lambda span: int(text[span])), self.first_year, order)[1]
            for layout in layouts(shape_of(text), self.pattern)
            for order in ORDERS
        )


def day_of(text: str, calendar: Calendar) -> float | None:
    """The one date that `text` can be; None if there is none, or more than one."""
    if needs_strptime(calendar.pattern) and (day := strptime(text, calendar.pattern)) is not None:
        return day
    for layout in layouts(shape_of(text), calendar.pattern):
        fields = layout.read(lambda span: int(text[span]))
        days = set()
        for order in calendar.orders if layout.order == "either" else (DAY_FIRST,):
            value, valid = layout.days(fields, calendar.first_year, order)
            if valid and layout.order != "unclear":
                days.add(value)
        if len(days) == 1:
            return float(days.pop())
    return None


def layouts(shape: str, pattern: str | None) -> tuple[Layout, ...]:
    """The ways to read this shape as a date, to be tried in turn."""
    return _layouts(shape, pattern) if len(shape) <= _LONGEST else ()


@lru_cache(maxsize=4096)
def _layouts(shape: str, pattern: str | None) -> tuple[Layout, ...]:
    found = []
    if (own := _regex(pattern)) and (match := _match(own, shape)):
        found.append(_layout(match, "fixed"))
    for spelling, order in _SPELLINGS:
        if match := _match(spelling, shape):
            if order == "dotted":
                order = "either" if "%m.%d" in (pattern or "") else "fixed"
            return (*found, _layout(match, order))
    return tuple(found)


def grammar(pattern: str | None) -> str:
    """What every date matches, in any case, in Python and in Polars."""
    return "|".join(filter(None, [_regex(pattern), *(spelling for spelling, _ in _SPELLINGS)]))


def needs_strptime(pattern: str | None) -> bool:
    """Whether the pattern has a rare directive, such as a week's number."""
    return pattern is not None and _regex(pattern) is None


def strptime(text: str, pattern: str | None) -> float | None:
    try:
        when = datetime.strptime(text.strip(), pattern or "")
    except (ValueError, re.error):
        return None
    return when.replace(tzinfo=when.tzinfo or UTC).timestamp() / 86_400


def full_year(short: Any, first_year: int) -> Any:
    return first_year + (short - first_year) % 100


def middle_year(short_years: Collection[int]) -> int:
    """The middle of the shortest run of years that has all these, placed in 1935 to 2034."""
    runs = (
        [full_year(year, first) for year in short_years]
        for first in sorted(full_year(year, 1930) for year in short_years)
    )
    run = min(runs, key=lambda years: max(years) - min(years))
    return int(full_year((min(run) + max(run) + 1) // 2, 1935))


@lru_cache(maxsize=64)
def _regex(pattern: str | None) -> str | None:
    """A strptime pattern as a regular expression, if its directives are all common ones."""
    if not pattern:
        return None
    parts = re.findall(r"%.?|\s+|.", pattern.strip())
    try:
        regex = "".join(
            _DIRECTIVES[p[1:]] if p[0] == "%" else r"\s+" if p.isspace() else re.escape(p)
            for p in parts
        )
        re.compile(regex)
    except (KeyError, re.error):
        return None
    return None if any(map(str.isdigit, parts)) else regex


def _match(spelling: str, shape: str) -> re.Match[str] | None:
    start, stop = len(shape) - len(shape.lstrip()), len(shape.rstrip())
    return re.compile(spelling, re.IGNORECASE | re.ASCII).fullmatch(shape, start, stop)


def _layout(match: re.Match[str], order: str) -> Layout:
    words = {name: text.lower() for name, text in match.groupdict().items() if text}
    spans = tuple((name, *match.span(name)) for name, text in words.items() if text.isdigit())
    month = _MONTHS.get(words.get("name", ""), 1)
    west, short_year = words.get("sign") == "-", len(words.get("year", "")) == 2
    return Layout(spans, order, month, words.get("half", ""), west, short_year)


def _month_start(months: Any) -> Any:
    """Days from 1970 to the first of the month numbered 12 × year + month."""
    year = (months - 3) // 12  # from March, so that a leap day comes last
    month = months - 3 - year * 12
    return year * 365 + year // 4 - year // 100 + year // 400 + (153 * month + 2) // 5 - 719_468
