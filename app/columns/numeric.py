"""The converters of numbers and of dates."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import nan
from typing import Any, Self

import numpy as np

from app.columns.cells import Cells, Column
from app.columns.converters import ColumnType
from app.columns.dates import DAY_FIRST, ORDERS, Calendar, day_of
from app.columns.faults import Faults
from app.columns.missing import is_missing
from app.columns.numerals import Decimals
from core.arrays import Floats, Mask
from core.data.levels import spelling_key
from core.data.table import MISSING, Categories, Numbers, level_text
from core.errors import quote

_TWO_MARKS = "has a decimal comma, while other numbers have a point; set `decimal` to . or ,"
_INFINITE = "the number is infinite or too large; correct or empty it, or train with `missing=inf`"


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
        if self.words and not words:
            words = Categories(np.full(len(values), MISSING, np.int32), self.words)
        if self.gaps:
            values = np.where(np.isin(values, self.gaps), nan, values)
        # Core refuses an infinite number too, so a clean column need not be searched twice.
        if (faults.collected or isinstance(column, Cells)) and (infinite := np.isinf(values)).any():
            faults.add("not_finite", infinite, lambda _: _INFINITE)
            values = np.where(infinite, nan, values)
        return Numbers(values, self.kind, words)

    @property
    @abstractmethod
    def gaps(self) -> tuple[float, ...]:
        """All the values that mean missing."""

    @abstractmethod
    def _read(self, cells: Cells, faults: Faults) -> tuple[Floats, Mask]:
        """Each value's number, and whether the value is of this kind at all."""

    def _parsed(self, column: Numbers, faults: Faults) -> Floats:
        if (self.kind == "date") == (column.kind == "date"):
            return column.values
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

    @cached_property
    def gaps(self) -> tuple[float, ...]:
        return self.sentinels + self.missing.numbers * (self.kind == "number")

    def convert_one(self, value: Any) -> float | None:
        if (held := type(value)) is float or held is int or held is bool:
            return nan if value in self.gaps else value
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

        faults.add_values("ambiguous_number", cells, commas, _TWO_MARKS)
        faults.add_values("ambiguous_number", cells, unclear, either)
        return np.where(read & ~(commas | unclear), cells.numbers(mark), nan), read


@dataclass(frozen=True)
class Date(Numeric):
    calendar: Calendar = field(default_factory=Calendar)

    @cached_property
    def gaps(self) -> tuple[float, ...]:
        days = (day_of(text, self.calendar) for text in self.missing.spellings)
        return (*self.sentinels, *(day for day in days if day is not None))

    def convert_one(self, value: Any) -> float | None:
        if type(value) is not str:
            return nan if value is None else None
        day = day_of(value, self.calendar)
        return nan if day in self.gaps else day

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
