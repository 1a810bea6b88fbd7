"""A column's type, and how it turns cells into that type. Converters decide nothing."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from app.columns.cells import Column, categories_of
from app.columns.faults import Faults
from app.columns.missing import Missing
from core.arrays import Sequences
from core.data.table import MISSING, Categories, Kind, Numbers, categorise, level_text

_RECENT = 64
_FIRST = np.zeros(1, np.int32)
_BLANK = Categories(np.full(1, MISSING, np.int32), ())


@dataclass(frozen=True)
class ColumnType(ABC):
    kind: Kind
    missing: Missing = field(default_factory=Missing)

    @abstractmethod
    def convert(self, column: Column, faults: Faults) -> Numbers | Categories:
        """The typed column. A cell that does not fit is told to `faults`, and left missing."""

    def convert_one(self, value: Any) -> float | Categories | tuple[int, Sequences] | None:
        """One JSON value, without the cost of a column. None leaves it to `convert`.

        A text or a list gives its length, and itself as one row.
        """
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
    # Callers send the same few levels again and again.
    _recent: dict[str, Categories] = field(default_factory=dict, init=False, compare=False)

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
        if type(value) is str and (known := self._recent.get(value)):
            return known
        if type(value) in (dict, list):
            return None
        level = self.blank_level if value is None else self._level(value)
        found = _BLANK if level is None else Categories(_FIRST, (level,))
        if type(value) is str and max(len(self._recent), len(value)) < _RECENT:
            self._recent[value] = found
        return found

    def _level(self, value: Any) -> str | None:
        text = value if type(value) is str else level_text(value)
        if not text.strip() or (self.missing.spellings and self.missing.has(text)):
            return self.blank_level
        return text
