"""Columns whose cells are sequences: prose, lists of numbers, and lists of strings."""

from abc import abstractmethod
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import numpy as np

from app.columns.cells import Column
from app.columns.converters import Category, ColumnType
from app.columns.faults import Faults
from core.arrays import Mask, Sequences
from core.data.table import Kind, Numbers
from core.errors import quote

LISTS = ("vector", "tags")

_LOOKED_AT = 100
_NOT_A_LIST = -1
_NUMBERS = frozenset({int, float})


def has_lists(raw: Any) -> bool:
    """Whether most cells of a reader's column are lists, going by the first that are not null."""
    if isinstance(raw, list):
        first = list(islice((type(cell) is list for cell in raw if cell is not None), _LOOKED_AT))
        return 2 * sum(first) > len(first)
    return hasattr(raw.dtype, "inner")  # Polars' List and Array


def lists_of(raw: Any) -> Numbers:
    """A reader's column, as lists that are yet to be checked. Its kind goes by the first items."""
    if not isinstance(raw, list | np.ndarray) and has_lists(raw) and raw.dtype.inner.is_numeric():
        from app.columns.series import vectors_of

        if vectors := vectors_of(raw):
            return vectors
    cells = raw.tolist() if isinstance(raw, np.ndarray) else raw
    cells = cells if isinstance(cells, list) else cells.to_list()
    lengths = [
        len(cell) if type(cell) is list else np.nan if cell is None or cell != cell else _NOT_A_LIST
        for cell in cells
    ]
    items = chain.from_iterable(cell[:1] for cell in cells if type(cell) is list)
    numeric = [type(item) in _NUMBERS for item in islice(items, _LOOKED_AT)]
    kind: Kind = "vector" if 2 * sum(numeric) > len(numeric) else "tags"
    return Numbers(np.array(lengths, float), kind, None, _objects(cells))


@dataclass(frozen=True)
class Text(ColumnType):
    def convert(self, column: Column, faults: Faults) -> Numbers:
        codes, texts = Category("category", self.missing).convert(column, faults)
        lengths = np.array([*map(len, texts), np.nan])  # type: ignore[arg-type]
        return Numbers(lengths.take(codes), "text", None, _objects([*texts, None]).take(codes))

    def convert_one(self, value: Any) -> tuple[int, Sequences] | None:
        if type(value) is not str or not value.strip() or self.missing.has(value):
            return None
        return len(value), np.array([value], object)


@dataclass(frozen=True)
class _Lists(ColumnType):
    def convert(self, column: Column, faults: Faults) -> Numbers:
        assert isinstance(column, Numbers)
        lengths, cells = column.values, column.sequences
        assert cells is not None
        sound = ~np.isnan(lengths)
        bad = sound & self._doubtful(column)
        bad[bad] = [bool(self._fault(cell)) for cell in cells[bad].tolist()]
        faults.add("invalid_value", bad, lambda row: self._fault(cells[[row]].tolist()[0]))
        sound &= ~bad
        return Numbers(np.where(sound, lengths, np.nan), self.kind, None, self._kept(cells, sound))

    def convert_one(self, value: Any) -> tuple[int, Sequences] | None:
        if self._fault(value):
            return None
        return len(value), self._kept(_objects([value]), np.ones(1, bool))

    def _doubtful(self, column: Numbers) -> Mask | bool:
        """The rows that have to be looked at one by one."""
        return True

    @abstractmethod
    def _fault(self, cell: Any) -> str:
        """What is wrong with it, if anything."""

    @abstractmethod
    def _kept(self, cells: Sequences, sound: Mask) -> Sequences:
        """The `sound` cells as a table holds them, and blanks for the rest."""


@dataclass(frozen=True)
class Vector(_Lists):
    length: int = 0

    def _doubtful(self, column: Numbers) -> Mask | bool:
        cells = column.sequences
        if cells is None or cells.shape[1:] != (self.length,):
            return True
        return np.asarray(~np.isfinite(cells).all(axis=1))

    def _fault(self, cell: Any) -> str:
        remedy = f"send a list of {self.length:,} numbers, or null"
        if type(cell) is not list:
            return f"{_shown(cell)} is not a list; {remedy}"
        if len(cell) != self.length:
            return f"the list has a length of {len(cell):,}; {remedy}. Tags have to be strings"
        if _NUMBERS.issuperset(map(type, cell)) and abs(sum(cell)) < 1e300:
            return ""
        odd = next((v for v in cell if type(v) not in _NUMBERS or not abs(v) < 1e290), None)
        return f"the list holds {_shown(odd)}; {remedy}"

    def _kept(self, cells: Sequences, sound: Mask) -> Sequences:
        if cells.ndim == 2 and sound.all():
            return cells
        matrix = np.zeros((len(cells), self.length))
        if sound.any():
            matrix[sound] = cells[sound] if cells.ndim == 2 else cells[sound].tolist()
        return matrix


@dataclass(frozen=True)
class Tags(_Lists):
    def _fault(self, cell: Any) -> str:
        remedy = "send a list of strings, or null"
        if type(cell) is not list:
            return f"{_shown(cell)} is not a list; {remedy}"
        odd = [tag for tag in cell if type(tag) is not str]
        return f"the list holds {_shown(odd[0])}; {remedy}" if odd else ""

    def _kept(self, cells: Sequences, sound: Mask) -> Sequences:
        kept = np.full(len(cells), None, object)
        kept[sound] = _objects(list(map(tuple, cells[sound])))
        return kept


def _objects(cells: list[Any]) -> Sequences:
    return np.fromiter(cells, object, len(cells))


def _shown(value: Any) -> str:
    return {list: "a list", dict: "an object", type(None): "null"}.get(type(value)) or quote(value)
