"""Runs of the design's columns, each stored in the way that suits it.

Vectors come in stacks, one a classifier: coefficients are (K × width), and row values (K × rows).
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import accumulate, combinations
from typing import Any, NamedTuple, Self

import numpy as np

from core.arrays import Csr, Floats, Integers
from core.data.views import compressed_rows, same_pattern, sparse_rows, transposed


class Block(ABC):
    """A (rows × width) matrix X, known by its products. `matrix` is X as compressed rows."""

    width: int
    matrix: Csr

    @abstractmethod
    def times(self, vectors: Floats) -> Floats:
        """X·v, as a new (K × rows) array."""

    def times_by_row(self, vectors: Floats) -> Floats:
        """X·v a row at a time, so that not even rounding depends on a row's neighbours."""
        return self.times(vectors)

    @abstractmethod
    def transposed_times(self, values: Floats) -> Floats:
        """Xᵀ·v, as (K × width)."""

    @abstractmethod
    def squares(self, weights: Floats) -> Floats:
        """The diagonal of XᵀWX for each of K rows of weights, as (K × width)."""

    @abstractmethod
    def take(self, rows: slice) -> "Block":
        """Some of the rows, without a copy."""

    def select(self, columns: Integers) -> "Block":
        """Some of the columns."""
        return Sparse(self.matrix[:, columns])

    def add_gram(self, weights: Floats, out: Floats) -> None:
        """Add XᵀWX to `out`, (width × width), for one weight a row."""
        out += self.cross(self, weights)

    def cross(self, other: "Block", weights: Floats) -> Floats:
        """XᵀW times another block of the same rows, as (width × other.width)."""
        data = other.matrix.data * np.repeat(weights, np.diff(other.matrix.indptr))
        return (transposed(self.matrix).tocsr() @ same_pattern(other.matrix, data)).toarray()  # type: ignore[no-any-return]

    @classmethod
    def join(cls, blocks: list[Self]) -> Sequence["Block"]:
        """Neighbours of this class as one block, if that makes their products quicker."""
        return blocks


class Dense(Block):
    """Columns stored as they are, in either memory order."""

    def __init__(self, values: Floats) -> None:
        self.values = values
        self.width = values.shape[1]

    @cached_property
    def matrix(self) -> Csr:
        from scipy.sparse import csr_array

        return csr_array(self.values)

    def times(self, vectors: Floats) -> Floats:
        if not 1 < len(vectors) < 16 or not self.values.flags.c_contiguous:
            return product(vectors, self.values.T)
        # BLAS has a quicker kernel for a few vectors when neither side is transposed.
        return np.dot(self.values, vectors.T.copy()).T.copy()  # type: ignore[no-any-return]

    def times_by_row(self, vectors: Floats) -> Floats:
        return np.vecdot(vectors[:, None], np.ascontiguousarray(self.values))  # type: ignore[no-any-return]

    def transposed_times(self, values: Floats) -> Floats:
        return product(values, self.values)

    def squares(self, weights: Floats) -> Floats:
        return np.dot(weights, np.square(self.values))  # type: ignore[no-any-return]

    def take(self, rows: slice) -> "Dense":
        return Dense(self.values[rows])

    def select(self, columns: Integers) -> "Dense":
        return Dense(self.values[:, columns])

    def cross(self, other: Block, weights: Floats) -> Floats:
        return other.transposed_times(self.values.T * weights)

    @classmethod
    def join(cls, blocks: list[Self]) -> Sequence[Block]:
        return [Dense(np.concatenate([block.values for block in blocks], axis=1))]


class Sparse(Block):
    """Columns stored as compressed rows."""

    def __init__(self, matrix: Csr) -> None:
        self.matrix = matrix
        self.width = matrix.shape[1]

    def times(self, vectors: Floats) -> Floats:
        return (self.matrix @ vectors.T).T  # type: ignore[no-any-return]

    def transposed_times(self, values: Floats) -> Floats:
        return (self._transposed @ values.T).T  # type: ignore[no-any-return]

    def squares(self, weights: Floats) -> Floats:
        squared = same_pattern(self._transposed, np.square(self.matrix.data))
        return (squared @ weights.T).T  # type: ignore[no-any-return]

    def take(self, rows: slice) -> "Sparse":
        return Sparse(sparse_rows(self.matrix, rows))

    @cached_property
    def _transposed(self) -> Any:
        return transposed(self.matrix)


class Ragged(Sparse):
    """Any number of entries a row, in order of `rows`. Scoring needs no SciPy."""

    def __init__(
        self, rows: Integers, columns: Integers, values: Floats, shape: tuple[int, int]
    ) -> None:
        self.starts = rows.searchsorted(np.arange(shape[0] + 1))
        self.columns = columns
        self.values = values
        self.width = shape[1]

    @cached_property
    def matrix(self) -> Csr:
        starts = self.starts.astype(self.columns.dtype)
        return compressed_rows(self.values, self.columns, starts, self.width)

    def times_by_row(self, vectors: Floats) -> Floats:
        starts, products = self.starts[:-1], vectors[:, self.columns] * self.values
        if len(starts) == 1 and len(self.values):
            return np.add.reduceat(products, starts, axis=1)
        filled, sums = starts < self.starts[1:], np.zeros((len(vectors), len(starts)))
        sums[:, filled] = np.add.reduceat(products, starts[filled], axis=1)
        return sums


class _Entry(NamedTuple):
    """One entry of every row: its place in `span`, and its value (None: 1)."""

    codes: Integers
    values: Floats | None
    span: slice


def _crosstab(first: _Entry, second: _Entry, weights: Floats) -> Floats:
    """The weighted sums of two entries' products, for each pair of their columns."""
    down, across = (entry.span.stop - entry.span.start for entry in (first, second))
    pairs = np.multiply(first.codes, across, dtype=np.intp)
    pairs += second.codes
    for values in (first.values, second.values):
        weights = weights if values is None else weights * values
    return np.bincount(pairs, weights, down * across).reshape(down, across)  # type: ignore[return-value]


class Codes(Sparse):
    """The same few entries in every row, such as one for each category. Scoring needs no SciPy.

    Entry e of a row stands in column `slots[row, e]`, which lies in `spans[e]`, and is worth
    `values[row, e]`, or 1 if there are no values. No row has two entries in one column.
    """

    def __init__(
        self, slots: Integers, spans: Sequence[slice], width: int, values: Floats | None = None
    ) -> None:
        self.slots = slots
        self.spans = spans
        self.width = width
        self.values = values

    @cached_property
    def matrix(self) -> Csr:
        """The slots themselves, read as the column indices of compressed rows."""
        size, entries = self.slots.size, self.slots.shape[1]
        starts = np.arange(0, size + 1, entries, dtype=self.slots.dtype)
        data = _ones(size.bit_length())[:size] if self.values is None else self.values.ravel()
        return compressed_rows(data, self.slots.ravel(), starts, self.width)

    def times_by_row(self, vectors: Floats) -> Floats:
        picked = vectors.take(self.slots, axis=1)
        if self.values is not None:
            picked *= self.values
        return np.add.reduce(picked, 2)  # type: ignore[no-any-return]

    def squares(self, weights: Floats) -> Floats:
        return self.transposed_times(weights) if self.values is None else super().squares(weights)

    def take(self, rows: slice) -> "Codes":
        values = None if self.values is None else self.values[rows]
        return Codes(self.slots[rows], self.spans, self.width, values)

    def add_gram(self, weights: Floats, out: Floats) -> None:
        diagonal = np.arange(self.width)
        out[diagonal, diagonal] += self.squares(weights[None])[0]
        for first, second in combinations(self._entries(), 2):
            table = _crosstab(first, second, weights)
            out[first.span, second.span] += table
            out[second.span, first.span] += table.T

    def cross(self, other: Block, weights: Floats) -> Floats:
        if not isinstance(other, Codes):
            return super().cross(other, weights)
        out, theirs = np.zeros((self.width, other.width)), other._entries()
        for first in self._entries():
            for second in theirs:
                out[first.span, second.span] += _crosstab(first, second, weights)
        return out

    def _entries(self) -> list[_Entry]:
        values = None if self.values is None else np.ascontiguousarray(self.values.T)
        return [
            _Entry(self.slots[:, e] - span.start, None if values is None else values[e], span)
            for e, span in enumerate(self.spans)
        ]

    @classmethod
    def join(cls, blocks: list[Self]) -> Sequence[Block]:
        *starts, width = accumulate((block.width for block in blocks), initial=0)
        shifted = list(zip(blocks, starts, strict=True))
        slots = np.concatenate([block.slots + start for block, start in shifted], axis=1)
        spans = [slice(s.start + at, s.stop + at) for block, at in shifted for s in block.spans]
        if all(block.values is None for block in blocks):
            return [Codes(slots, spans, width)]
        values = [np.ones(b.slots.shape) if b.values is None else b.values for b in blocks]
        return [Codes(slots, spans, width, np.concatenate(values, axis=1))]


def product(vectors: Floats, matrix: Floats) -> Floats:
    """`@` holds the GIL when its result is small, and `dot` copies a matrix that has gaps."""
    return np.dot(vectors, matrix) if matrix.flags.forc else vectors @ matrix


@lru_cache(maxsize=2)
def _ones(bits: int) -> Floats:
    """Shared by all the blocks of about one size, which would otherwise be two thirds ones."""
    return np.ones(1 << bits)
