"""The design matrix X = [1 | dense | codes or sparse], known only by its products.

Vectors come in stacks, one a classifier: coefficients are (K × width), and row values (K × rows).
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.arrays import Csr, Floats, Integers
from core.data.views import same_pattern, sparse_rows, transposed


class Sparse:
    """Columns stored as compressed rows."""

    def __init__(self, matrix: Csr) -> None:
        self.matrix = matrix
        self.width: int = matrix.shape[1]

    def times(self, vectors: Floats) -> Floats:
        return (self.matrix @ vectors.T).T  # type: ignore[no-any-return]

    times_by_row = times

    def transposed_times(self, values: Floats) -> Floats:
        return (self._transposed @ values.T).T  # type: ignore[no-any-return]

    def squares(self, weights: Floats) -> Floats:
        squared = same_pattern(self._transposed, np.square(self.matrix.data))
        return (squared @ weights.T).T  # type: ignore[no-any-return]

    def add_gram(self, weights: Floats, out: Floats) -> None:
        data = self.matrix.data * np.repeat(weights, np.diff(self.matrix.indptr))
        out += (self._transposed.tocsr() @ same_pattern(self.matrix, data)).toarray()

    def take(self, rows: slice) -> "Sparse":
        return Sparse(sparse_rows(self.matrix, rows))

    @cached_property
    def _transposed(self) -> Any:
        return transposed(self.matrix)


class Codes(Sparse):
    """Indicator columns, stored as the slot that each row has in each category.

    Category c owns the slots from `starts[c]` up to `starts[c + 1]`.
    """

    def __init__(self, slots: Integers, starts: list[int]) -> None:
        self.slots = slots
        self.starts = starts
        self.width = starts[-1]

    @cached_property
    def matrix(self) -> Csr:
        """The codes themselves, read as the column indices of compressed rows."""
        from scipy.sparse import csr_array

        rows, categories = self.slots.shape
        starts = np.arange(0, self.slots.size + 1, categories, dtype=self.slots.dtype)
        return csr_array((np.ones(self.slots.size), self.slots.ravel(), starts), (rows, self.width))

    def times_by_row(self, vectors: Floats) -> Floats:
        return vectors.take(self.slots, axis=1).sum(axis=2)  # type: ignore[no-any-return]

    def squares(self, weights: Floats) -> Floats:
        return self.transposed_times(weights)

    def take(self, rows: slice) -> "Codes":
        return Codes(self.slots[rows], self.starts)

    def add_gram(self, weights: Floats, out: Floats) -> None:
        spans = [slice(*self.starts[c : c + 2]) for c in range(len(self.starts) - 1)]
        codes = np.subtract(self.slots.T, np.array(self.starts[:-1])[:, None], order="C")
        diagonal = np.arange(self.width)
        out[diagonal, diagonal] += self.transposed_times(weights[None])[0]
        for first, down in enumerate(spans):
            for second, across in enumerate(spans[:first]):
                cell = out[down, across]
                pairs = codes[first] * cell.shape[1]
                pairs += codes[second]
                table = np.bincount(pairs, weights, cell.size).reshape(cell.shape)
                cell += table
                out[across, down] += table.T


@dataclass(slots=True)
class Design:
    dense: Floats
    rest: Sparse | None = None

    def times(self, vectors: Floats) -> Floats:
        """X·v."""
        split = self.dense.shape[1] + 1
        if self.rest is None:
            scores = self._dense_times(vectors[:, 1:])
        else:
            scores = np.ascontiguousarray(self.rest.times(vectors[:, split:]))
            if split > 1:
                scores += self._dense_times(vectors[:, 1:split])
        scores += vectors[:, :1]
        return scores

    def times_by_row(self, vectors: Floats) -> Floats:
        """X·v a row at a time, so that not even rounding depends on a row's neighbours."""
        split = self.dense.shape[1] + 1
        scores: Floats = np.vecdot(vectors[:, None, 1:split], np.ascontiguousarray(self.dense))
        # Not in place: NumPy's test for overlapping operands takes longer than one row's sum.
        scores = scores + vectors[:, :1]
        if self.rest is not None:
            scores = scores + self.rest.times_by_row(vectors[:, split:])
        return scores

    def transposed_times(self, values: Floats) -> Floats:
        """Xᵀ·v."""
        columns = [np.add.reduce(values, axis=1, keepdims=True), product(values, self.dense)]
        if self.rest is not None:
            columns.append(self.rest.transposed_times(values))
        return np.concatenate(columns, axis=1)

    def squares(self, weights: Floats) -> Floats:
        """The diagonal of XᵀWX."""
        columns = [weights.sum(axis=1, keepdims=True), np.dot(weights, np.square(self.dense))]
        if self.rest is not None:
            columns.append(self.rest.squares(weights))
        return np.concatenate(columns, axis=1)

    def add_grams(self, weights: Floats, out: Floats, *, rough: bool = False) -> None:
        """Add XᵀWX to `out[k]` for each row k of `weights`; `rough` allows single precision."""
        rows, split = len(self.dense), self.dense.shape[1] + 1
        precision = np.float32 if rough else np.float64
        # NumPy loops slowly along short rows, and BLAS's symmetric product is slow to start.
        narrow = split < 32
        order: Any = "F" if narrow or self.dense.strides[0] == self.dense.itemsize else "C"
        columns: NDArray[Any] = np.empty((rows, split), precision, order)
        columns[:, 0], columns[:, 1:] = 1, self.dense
        scaled = np.empty_like(columns) if narrow or len(weights) > 1 else columns
        for row_weights, gram in zip(weights, out, strict=True):
            factor = (row_weights if narrow else np.sqrt(row_weights)).astype(precision)[:, None]
            np.multiply(columns, factor, out=scaled)
            gram[:split, :split] += np.dot(scaled.T, columns if narrow else scaled)
            if self.rest is not None:
                cross = self.rest.transposed_times((scaled if narrow else scaled * factor).T)
                gram[:split, split:] += cross
                gram[split:, :split] += cross.T
                self.rest.add_gram(row_weights, gram[split:, split:])

    def select(self, columns: Integers) -> "Design":
        """Only these columns, which are in order and start with the intercept."""
        split = self.dense.shape[1] + 1
        dense = self.dense[:, columns[(columns > 0) & (columns < split)] - 1]
        later = columns[columns >= split] - split
        if self.rest is None or not len(later):
            return Design(dense)
        return Design(dense, Sparse(self.rest.matrix[:, later]))

    def take(self, rows: slice) -> "Design":
        return Design(self.dense[rows], self.rest and self.rest.take(rows))

    def _dense_times(self, vectors: Floats) -> Floats:
        if len(vectors) == 1 or not self.dense.flags.c_contiguous:
            return product(vectors, self.dense.T)
        # BLAS has a quicker kernel for small products when neither side is transposed.
        return np.dot(self.dense, vectors.T.copy()).T.copy()  # type: ignore[no-any-return]


def product(vectors: Floats, matrix: Floats) -> Floats:
    """`@` holds the GIL when its result is small, and `dot` copies a matrix that has gaps."""
    return np.dot(vectors, matrix) if matrix.flags.forc else vectors @ matrix
