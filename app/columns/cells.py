"""An untyped column, from any reader, as `Numbers` if it came parsed and else as `Cells`."""

from collections.abc import Sequence
from functools import cached_property
from types import NoneType
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from app.columns import dates
from app.columns.dates import DAY_FIRST, MONTH_FIRST, Calendar, Layout
from app.columns.numerals import NUMERAL, Numeral, numeral
from app.columns.shapes import LONG, Shape, shapes_of_list, shapes_of_series
from core.arrays import Floats, Integers, Mask
from core.data.table import MISSING, Categories, Label, Numbers
from core.errors import DataError, quote

if TYPE_CHECKING:
    import polars as pl

Column: TypeAlias = "Numbers | Cells"

NUMBER_TYPES = frozenset({int, float, NoneType})
_SCALAR_TYPES = NUMBER_TYPES | {bool, str}
# Only a child process, which may load Polars, is given a JSON list as long as this.
_LONG_LIST = 100 * LONG


class Moments(NamedTuple):
    """Each value as a date in either order, NaN where invalid; `dated` if it is some date."""

    day_first: Floats
    month_first: Floats
    dated: Mask
    short_years: frozenset[int]

    @property
    def orders(self) -> tuple[str, ...]:
        """Those in which all the dates are valid."""
        readings = {DAY_FIRST: self.day_first, MONTH_FIRST: self.month_first}
        return tuple(o for o, days in readings.items() if not (np.isnan(days) & self.dated).any())


class Cells:
    """Rows as `codes` into `values`, with `MISSING` for a null. Values may repeat.

    What the values are as numbers and as dates is worked out once, on demand, and serves both the
    column's profile and its converter. Arrays have an entry a value; `by_row` spreads them out.
    """

    def __init__(
        self, codes: Integers, values: "list[Label] | pl.Series", declared: bool = False
    ) -> None:
        self.codes = codes
        self.values = values if isinstance(values, list) or len(values) > LONG else values.to_list()
        self.declared = declared
        self._shapes: dict[str | None, list[Shape]] = {}
        self._numbers: dict[str, Floats] = {}
        self._moments: dict[str | None, tuple[int, Moments]] = {}

    @cached_property
    def counts(self) -> Integers:
        return np.bincount(self.codes + 1, minlength=len(self.values) + 1)[1:]

    def by_row(self, by_value: Any, null: Any = np.nan) -> Any:
        # The extra slot is the one that MISSING, being -1, picks.
        return np.append(by_value, np.array(null, by_value.dtype)).take(self.codes)

    def pick(self, chosen: Mask) -> "list[Label] | pl.Series":
        if isinstance(self.values, list):
            return [self.values[at] for at in np.flatnonzero(chosen).tolist()]
        return self.values if chosen.all() else self.values.gather(np.flatnonzero(chosen))

    def distinct(self, chosen: Mask) -> Categories:
        """The chosen values, as codes into a list that has each of them once."""
        if isinstance(values := self.pick(chosen), list):
            return categories_of(values, "a column")
        from app.columns.series import factorised

        codes, levels = factorised(values)
        return Categories(codes, levels.to_list())

    @cached_property
    def literals(self) -> dict[int, float | bool]:
        """The values that JSON gave as numbers or booleans, among strings."""
        if not isinstance(self.values, list):
            return {}
        return {at: value for at, value in enumerate(self.values) if not isinstance(value, str)}

    def shapes(self, pattern: str | None = None) -> list[Shape]:
        """Among them are all the numbers, and all the dates of this or any usual pattern."""
        if pattern not in self._shapes:
            if isinstance(self.values, list):
                self._shapes[pattern] = shapes_of_list(self.values)
            else:
                grammar = f"{NUMERAL}|{dates.grammar(pattern)}"
                self._shapes[pattern] = shapes_of_series(self.values, grammar)
        return self._shapes[pattern]

    def numerals(self, decimal: str | None) -> list[tuple[Shape, Numeral]]:
        """The shapes that are numbers, under the caller's decimal mark if there is one."""
        found = ((shape, numeral(shape.text)) for shape in self.shapes())
        return [(shape, n) for shape, n in found if n and (not decimal or n.under(decimal))]

    def numbers(self, mark: str) -> Floats:
        """Each value as a number, by `mark` where either mark would do; NaN for the rest."""
        numerals = self.numerals(None)
        if not any(found.ambiguous for _, found in numerals):
            mark = "."
        if mark not in self._numbers:
            values = np.full(len(self.values), np.nan)
            bare = {s.text for s, n in numerals if n.plain(mark) == s.text}
            if isinstance(self.values, list):
                bare.clear()
            elif bare:
                values = self.values.cast(float, strict=False).to_numpy(writable=True)
            for shape, found in numerals:
                if shape.text not in bare:
                    values[shape.at] = shape.floats(found.plain(mark)) / found.divisor
            values[list(self.literals)] = list(self.literals.values())
            self._numbers[mark] = values
        return self._numbers[mark]

    def moments(self, calendar: Calendar) -> Moments:
        first_year, found = self._moments.get(calendar.pattern, (0, None))
        if found is None or any(
            dates.full_year(year, first_year) != dates.full_year(year, calendar.first_year)
            for year in found.short_years
        ):
            found = self._read_dates(calendar)
            self._moments[calendar.pattern] = calendar.first_year, found
        return found

    def _read_dates(self, calendar: Calendar) -> Moments:
        days = np.full((2, len(self.values)), np.nan)
        if dates.needs_strptime(calendar.pattern):
            codes, texts = self.distinct(np.ones(len(self.values), bool))
            days[:] = np.array([dates.strptime(str(t), calendar.pattern) for t in texts])[codes]
        dated = days[0] == days[0]
        short_years: set[int] = set()
        # Dates that differ only in the names of their month and weekday are read together.
        groups: dict[tuple[int, int, Layout], list[tuple[Shape, int]]] = {}
        for shape in self.shapes(calendar.pattern):
            for turn, layout in enumerate(dates.layouts(shape.text, calendar.pattern)):
                key = turn, len(shape.text.encode()), layout._replace(month=0)
                groups.setdefault(key, []).append((shape, layout.month))
        for (_, _, layout), members in sorted(groups.items()):
            shape = Shape.joined([each for each, _ in members])
            fields = layout.read(shape.reader())
            if "month" not in fields:
                months = np.array([month for _, month in members], np.int32)
                fields["month"] = months.repeat([len(each.at) for each, _ in members])
            one, valid = other, also = layout.days(fields, calendar.first_year, DAY_FIRST)
            if layout.order in ("either", "unclear"):
                other, also = layout.days(fields, calendar.first_year, MONTH_FIRST)
            new = (valid | also) & ~dated[shape.at]
            at = shape.at[new]
            dated[at] = True
            if layout.order != "unclear":
                days[0, at] = np.where(valid, one, np.nan)[new]
                days[1, at] = np.where(also, other, np.nan)[new]
            if layout.short_year:
                short_years.update(np.flatnonzero(np.bincount(fields["year"][new])).tolist())
        return Moments(days[0], days[1], dated, frozenset(short_years))


def column_of(raw: "pl.Series | Sequence[Any] | np.ndarray", name: str, as_text: bool) -> Column:
    """`as_text` keeps each cell's spelling, as a category needs."""
    if isinstance(raw, np.ndarray):
        if not as_text and raw.dtype.kind in "fiu":
            return Numbers(raw.astype(np.float64, copy=False))
        raw = [None if value != value else value for value in raw.tolist()]
    if isinstance(raw, Sequence):
        types = set(map(type, raw))
        if not as_text and types <= NUMBER_TYPES:
            return Numbers(np.array(raw, dtype=np.float64))
        if len(raw) < _LONG_LIST or not types <= {str, NoneType}:
            codes, values = categories_of(raw, f"column {quote(name)}")
            return Cells(codes, list(values))
    from app.columns.series import column_of_series

    found = column_of_series(raw, name, as_text)
    return found if isinstance(found, Numbers) else Cells(*found)


def categories_of(values: Sequence[Any], place: str) -> Categories:
    """JSON values as codes into the distinct ones, which keep their types."""
    types = set(map(type, values))
    if not types <= _SCALAR_TYPES:
        row = next(row for row, value in enumerate(values, 1) if type(value) not in _SCALAR_TYPES)
        raise DataError(
            "invalid_value",
            f"{place} has a list or an object in row {row}; "
            "give a number, a string, true, false or null",
        )
    # True equals 1, so where both could occur, booleans are told apart by wrapping them.
    clash = bool in types and not types.isdisjoint((int, float))
    keys = [(v,) if type(v) is bool else v for v in values] if clash else values
    seen: dict[Any, None] = dict.fromkeys(keys)
    seen.pop(None, None)
    code_of: dict[Any, int] = dict(zip(seen, range(len(seen)), strict=True))
    code_of[None] = MISSING
    codes = np.fromiter(map(code_of.__getitem__, keys), np.int32, len(keys))
    return Categories(codes, [key[0] if type(key) is tuple else key for key in seen])
