"""Values that stand for "missing": -999 among ages, or the date 9999-12-31."""

import re
from datetime import date
from math import floor, isfinite

from app.columns.extent import Extent


def _day(text: str) -> int:
    return (date.fromisoformat(text) - date(1970, 1, 1)).days


# Nines and their neighbours in surveys, and the least integers of 16 and 32 bits.
_is_customary = re.compile(
    r"-?(9+[78]?|99+\.9+|7{3,}|8{3,})|-(999\.25|3276[78]|214748364[78])"
).fullmatch
# The first and last days of databases, spreadsheets and clocks, and the customary "never".
_EPOCHS = "1753-01-01 1800-01-01 1899-12-30 1899-12-31 1900-01-01 1970-01-01"
_NEVERS = "2099-01-01 2099-12-31 2100-01-01 2262-04-11 2999-01-01 2999-12-31 3000-01-01 4712-12-31"
_DAYS = frozenset(map(_day, f"{_EPOCHS} {_NEVERS}".split()))
_REAL_DAYS = range(_day("0002-01-01"), _day("9999-01-01"))


def is_suspect(number: float) -> bool:
    return bool(_is_customary(repr(number).removesuffix(".0")))


def is_suspect_day(days: float) -> bool:
    return isfinite(days) and (floor(days) in _DAYS or floor(days) not in _REAL_DAYS)


def apart(extent: Extent) -> list[float]:
    """The suspect numbers that do not belong with the rest. A short one, like -9, has to recur."""
    low, high = extent.inner
    # Among amounts that stay near or above 0, a negative one need not be far to be out of place.
    return [
        value
        for value, rows in sorted(extent.outer.items())
        if (_is_far(value, extent) and (rows > 1 or abs(value) > 10))
        or (value < 10 * min(low, 0) and low < high and (rows > 1 or value < -100))
    ]


def days_apart(extent: Extent, measurable: bool) -> list[float]:
    """Until its century is known, no date is `measurable` against a two-digit year."""
    return [
        day
        for day in sorted(extent.outer)
        if floor(day) not in _REAL_DAYS or (measurable and _is_far(day, extent))
    ]


def _is_far(value: float, extent: Extent) -> bool:
    """Whether it lies further from the rest than those are wide."""
    low, high = extent.inner
    return max(low - value, value - high) > high - low > 0
