"""A column's type, and how it turns cells into that type. Converters decide nothing."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import nan
from typing import Any, Self

import numpy as np

from app.columns.cells import Cells, Column, categories_of
from app.columns.dates import DAY_FIRST, ORDERS, Calendar, day_of
from app.columns.faults import Faults
from app.columns.numerals import Decimals
from app.columns.tokens import Missing, is_missing
from core.arrays import Floats, Mask
from core.data.levels import spelling_key
from core.data.table import MISSING, Categories, Kind, Numbers, categorise, level_text
from core.errors import quote

_FIRST = np.zeros(1, np.int32)
_BLANK = Categories(np.full(1, MISSING, np.int32), ())


@dataclass(frozen=True)
class ColumnType(ABC):
    kind: Kind
    missing: Missing = field(default_factory=Missing)

    @abstractmethod
    def convert(self, column: Column, faults: Faults) -> Numbers | Categories:
        """The typed column. A cell that does not fit is told to `faults`, and left missing."""

    def convert_one(self, value: Any) -> float | Categories | None:
        """One JSON value, without the cost of a column. None leaves it to `convert`."""
        return None

    def narrowed(self, column: Column) -> Self:
        """This type, knowing also what these cells show about how their file is spelt."""
        return self


@dataclass(frozen=True)
class Unused(ColumnType):
    """A column that is left out, and never read."""

    def convert(self, column: Column, faults: Faults) -> Numbers | Categories:
        return self.blank(len(column.values if isinstance(column, Numbers) else column.codes))

    def blank(self, rows: int) -> Numbers | Categories:
        if self.kind == "category":
            return Categories(np.full(rows, MISSING, np.int32), ())
        return Numbers(np.broadcast_to(0.0, rows), self.kind)


@dataclass(frozen=True)
class Category(ColumnType):
    """`blank_level` is the level, such as NA, by which the training data spelt a blank."""

    blank_level: str | None = None

    def convert(self, column: Column, faults: Faults) -> Categories:
        if isinstance(column, Numbers):
            codes, values = categorise(column)
        elif isinstance(column.values, list):
            codes, values = column.codes, column.values
        else:
            by_value, values = column.distinct(np.ones(len(column.values), bool))
            codes = column.by_row(by_value, MISSING)
        levels = [*map(self._level, values), self.blank_level]
        recoded, merged = categories_of(levels, "")
        if len(merged) == len(values) and None not in levels[:-1] and not self.blank_level:
            return Categories(codes, merged)
        return Categories(recoded.take(codes), merged)

    def convert_one(self, value: Any) -> Categories | None:
        if type(value) in (dict, list):
            return None
        level = self.blank_level if value is None else self._level(value)
        return _BLANK if level is None else Categories(_FIRST, (level,))

    def _level(self, value: Any) -> str | None:
        text = value if type(value) is str else level_text(value)
        if not text.strip() or (self.missing.keys and self.missing.has(text)):
            return self.blank_level
        return text


@dataclass(frozen=True)
class Numeric(ColumnType):
    """What numbers and dates share: `sentinels` are missing, and `words` get terms of their own."""

    sentinels: tuple[float, ...] = ()
    words: tuple[str, ...] = ()
    remedy: str = "correct it, or leave the cell empty"

    def convert(self, column: Column, faults: Faults) -> Numbers:
        words = None
        if isinstance(column, Numbers):
            values = self._parsed(column, faults)
        else:
            by_value, read = self._read(column, faults)
            values = column.by_row(by_value)
            if not read.all():
                words = self._words(column, ~read, faults)
        if self.sentinels:
            values = np.where(np.isin(values, self.sentinels), nan, values)
        return Numbers(values, self.kind, words)

    @abstractmethod
    def _read(self, cells: Cells, faults: Faults) -> tuple[Floats, Mask]:
        """Each value's number, and whether the value is of this kind at all."""

    def _parsed(self, column: Numbers, faults: Faults) -> Floats:
        if (self.kind == "date") == (column.kind == "date"):
            return faults.finite(column.values)
        remedy = "send text such as 2024-01-31" if self.kind == "date" else self.remedy
        fault = f"must hold a {self.kind}, but has a {column.kind}; {remedy}"
        faults.add("invalid_value", ~np.isnan(column.values), lambda _: fault)
        return np.full(len(column.values), nan)

    def _words(self, cells: Cells, others: Mask, faults: Faults) -> Categories | None:
        """Those cells that hold one of `words`. Any other word that is not missing is a fault."""
        stray = MISSING - 1
        codes, values = cells.distinct(others)
        meanings = [
            MISSING
            if is_missing(text) or self.missing.has(text)
            else self._word_codes.get(spelling_key(text), stray)
            for text in map(level_text, values)
        ]
        by_value = np.full(len(others), MISSING, np.int32)
        by_value[others] = np.take(meanings, codes)
        if (bad := by_value == stray).any():
            count = int(cells.counts[bad].sum())
            more = f" ({count:,} rows are not)" if count > 1 and not faults.collected else ""
            wanted = "true or false" if self.kind == "boolean" else f"a {self.kind}"
            faults.add_values("invalid_value", cells, bad, f"is not {wanted}{more}; {self.remedy}")
            by_value[bad] = MISSING
        return Categories(cells.by_row(by_value, MISSING), self.words) if self.words else None

    @cached_property
    def _word_codes(self) -> Mapping[str, int]:
        return {spelling_key(word): code for code, word in enumerate(self.words)}


@dataclass(frozen=True)
class Number(Numeric):
    """With `one_mark`, a decimal comma is a fault if other numbers have shown a point."""

    decimals: Decimals = field(default_factory=Decimals)
    one_mark: bool = False

    def convert_one(self, value: Any) -> float | None:
        if (held := type(value)) is float or held is int or held is bool:
            return nan if value in self.sentinels else value
        return nan if value is None else None

    def narrowed(self, column: Column) -> Self:
        if isinstance(column, Numbers):
            return self
        shown = self.decimals.shown.union(*(n.shows for _, n in column.numerals(None)))
        return replace(self, decimals=replace(self.decimals, shown=shown))

    def _read(self, cells: Cells, faults: Faults) -> tuple[Floats, Mask]:
        decimals = self.decimals
        read, unclear, commas = np.zeros((3, len(cells.values)), bool)
        read[list(cells.literals)] = True
        mark = "."
        for shape, found in cells.numerals(decimals.given):
            read[shape.at] = True
            if found.ambiguous:
                mark = (settled := decimals.settle(found)) or mark
                unclear[shape.at] = not settled
            elif self.one_mark and not found.point and "." in decimals.shown:
                commas[shape.at] = not decimals.given

        def either(at: int) -> str:
            point, comma = (cells.numbers(each)[at] for each in ".,")
            return f"could be {point:.12g} or {comma:.12g}; set `decimal` to . or ,"

        values = cells.numbers(mark)
        infinite = np.isinf(values)
        checks: list[tuple[Any, Mask, str | Callable[[int], str]]] = [
            ("ambiguous_number", commas, _TWO_MARKS),
            ("ambiguous_number", unclear, either),
            ("not_finite", infinite, f"is infinite or too large; {Numeric.remedy}"),
        ]
        for code, bad, fault in checks:
            faults.add_values(code, cells, bad, fault)
        return np.where(read & ~(commas | unclear | infinite), values, nan), read


@dataclass(frozen=True)
class Date(Numeric):
    calendar: Calendar = field(default_factory=Calendar)

    def convert_one(self, value: Any) -> float | None:
        if type(value) is not str:
            return nan if value is None else None
        day = day_of(value, self.calendar)
        return nan if day in self.sentinels else day

    def narrowed(self, column: Column) -> Self:
        if isinstance(column, Numbers) or len(self.calendar.orders) < 2:
            return self
        orders = column.moments(self.calendar).orders
        return replace(self, calendar=replace(self.calendar, orders=orders))

    def _read(self, cells: Cells, faults: Faults) -> tuple[Floats, Mask]:
        one, other, dated, _ = cells.moments(self.calendar)
        orders = self.calendar.orders
        if len(orders) == 1:
            days = one if orders[0] == DAY_FIRST else other
        else:
            days = np.where(one == other, one, nan)
            if orders == ORDERS:
                days = np.where(np.isnan(one), other, np.where(np.isnan(other), one, days))
        fault = "leaves the order of day, month and year unclear"
        if self.calendar.pattern:
            fault = f"does not follow {quote(self.calendar.pattern)}, this column's pattern"
        remedy = "set `date_format`, as in %d/%m/%Y or %m/%d/%Y, or write 2024-01-31"
        faults.add_values("ambiguous_date", cells, dated & np.isnan(days), f"{fault}; {remedy}")
        return days, dated


_TWO_MARKS = "has a decimal comma, while other numbers have a point; set `decimal` to . or ,"
