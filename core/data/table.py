"""Named, typed columns: what every input format decodes to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np

from core.arrays import Csr, Floats, Integers, Sequences
from core.data.views import sparse_rows
from core.options import Label as Label

Kind = Literal["number", "boolean", "date", "category", "text", "vector", "tags"]
NUMERIC: frozenset[Kind] = frozenset({"number", "boolean", "date"})
SEQUENTIAL: frozenset[Kind] = frozenset({"text", "vector", "tags"})

MISSING = -1


class Categories(NamedTuple):
    """A column as codes into its distinct values; `MISSING` marks an empty cell.

    Levels are spelt as they came, in any order: merging and sorting them is the encoder's job.
    A feature's levels are all `str` (see `level_text`); only labels keep other types.
    """

    codes: Integers
    levels: Sequence[Label]


class Numbers(NamedTuple):
    """A numeric column. NaN is missing; booleans are 0 and 1; dates are days since 1970, UTC.

    `words` tells apart those NaN cells that hold a word, such as "unknown", in place of a value.
    A text, a vector or a list of tags has its length for a value, and is itself in `sequences`.
    """

    values: Floats
    kind: Kind = "number"
    words: Categories | None = None
    sequences: Sequences | None = None


@dataclass(slots=True)
class Table:
    """Columns `names` of types `kinds`.

    The numeric ones stand in order in `numbers` (rows × columns, either memory order, or sparse),
    so that a matrix becomes a table without a copy; the rest stand in order in `categories`.
    Columns that came without names (`named` is false) are x1, x2, … and bind by position.
    `words` and `sequences` have, by position, those of the few `Numbers` that have any.
    """

    names: tuple[str, ...]
    kinds: tuple[Kind, ...]
    numbers: Floats | Csr
    categories: Sequence[Categories] = ()
    named: bool = True
    words: Mapping[int, Categories] = field(default_factory=dict)
    sequences: Mapping[int, Sequences] = field(default_factory=dict)

    @classmethod
    def from_matrix(cls, matrix: Floats | Csr) -> "Table":
        names, kinds = _unnamed(matrix.shape[1])
        return cls(names, kinds, matrix, (), named=False)

    @classmethod
    def from_columns(
        cls, columns: Mapping[str, Numbers | Categories], rows: int, *, named: bool = True
    ) -> "Table":
        kinds = tuple(c.kind if isinstance(c, Numbers) else "category" for c in columns.values())
        numeric = [c.values for c in columns.values() if isinstance(c, Numbers)]
        numbers = np.array(numeric, dtype=np.float64).reshape(len(numeric), rows).T
        categories = [c for c in columns.values() if isinstance(c, Categories)]
        placed = [(at, c) for at, c in enumerate(columns.values()) if isinstance(c, Numbers)]
        words = {at: c.words for at, c in placed if c.words}
        sequences = {at: c.sequences for at, c in placed if c.sequences is not None}
        return cls(tuple(columns), kinds, numbers, categories, named, words, sequences)

    @property
    def rows(self) -> int:
        return int(self.numbers.shape[0])

    @property
    def sparse(self) -> bool:
        return not isinstance(self.numbers, np.ndarray)

    def column(self, position: int) -> Numbers | Categories:
        earlier = self.kinds[:position].count("category")
        if self.kinds[position] == "category":
            return self.categories[earlier]
        index = position - earlier
        if self.sparse:
            return Numbers(self.numbers[:, [index]].toarray().ravel())  # type: ignore[union-attr]
        words, sequences = self.words.get(position), self.sequences.get(position)
        return Numbers(self.numbers[:, index], self.kinds[position], words, sequences)

    def take(self, rows: Integers | slice) -> "Table":
        categories = [Categories(c.codes[rows], c.levels) for c in self.categories]
        if self.sparse and isinstance(rows, slice):
            numbers = sparse_rows(self.numbers, rows)
        else:
            numbers = self.numbers[rows]
        words = {at: Categories(c.codes[rows], c.levels) for at, c in self.words.items()}
        sequences = {at: cells[rows] for at, cells in self.sequences.items()}
        return Table(self.names, self.kinds, numbers, categories, self.named, words, sequences)


@dataclass(frozen=True)
class Examples:
    """Rows to learn from. Labels and weights come beside the table, or in named columns of it.

    `origins` numbers the caller's rows, where one of those became several of these.
    """

    table: Table
    labels: Categories | None = None
    weights: Floats | None = None
    origins: Integers | None = None

    def take(self, rows: Integers | slice) -> "Examples":
        labels = self.labels and Categories(self.labels.codes[rows], self.labels.levels)
        weights = None if self.weights is None else self.weights[rows]
        origins = None if self.origins is None else self.origins[rows]
        return Examples(self.table.take(rows), labels, weights, origins)


def stack_rows(rows: Sequence[Table]) -> Table:
    """Dense tables of one row each, with the same columns and no `words`, as one table."""
    first, categories = rows[0], []
    for cells in zip(*(row.categories for row in rows), strict=True):
        places: dict[Label, int] = {}
        codes = [
            MISSING if (code := own.item()) < 0 else places.setdefault(levels[code], len(places))
            for own, levels in cells
        ]
        categories.append(Categories(np.array(codes), list(places)))
    numbers = np.concatenate([row.numbers for row in rows])
    sequences = {at: np.concatenate([row.sequences[at] for row in rows]) for at in first.sequences}
    return Table(first.names, first.kinds, numbers, categories, first.named, {}, sequences)


def level_text(value: Label) -> str:
    """A value as the name of a category, so that 3 and 3.0 are one level."""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value)


def categorise(column: Numbers | Categories) -> Categories:
    """A column as categories; whole numbers become `int` levels, and booleans `bool`."""
    if isinstance(column, Categories):
        return column
    values = np.ascontiguousarray(column.values)
    distinct = np.unique(values)
    codes = np.searchsorted(distinct, values)
    if len(distinct) and np.isnan(distinct[-1]):
        distinct = distinct[:-1]
        codes[codes == len(distinct)] = MISSING
    if column.kind == "boolean":
        return Categories(codes, distinct.astype(bool).tolist())
    return Categories(codes, [int(v) if v.is_integer() else v for v in distinct.tolist()])


@lru_cache(maxsize=16)
def _unnamed(width: int) -> tuple[tuple[str, ...], tuple[Kind, ...]]:
    kind: Kind = "number"
    return tuple(f"x{number}" for number in range(1, width + 1)), (kind,) * width
