"""The design matrix X = [1 | block | block | …], known only by its products.

Vectors come in stacks, one a classifier: coefficients are (K × width), and row values (K × rows).
"""

from collections.abc import Iterator, Sequence
from itertools import combinations, groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.arrays import Floats, Integers
from core.matrix.blocks import Block, Dense

_PRODUCT_CELLS = 1 << 17


class Design:
    """`spans` pairs each block with its columns. `offset`, one value a row, joins every score."""

    __slots__ = ("offset", "rows", "spans")

    def __init__(self, blocks: Sequence[Block], rows: int, offset: Floats | None = None) -> None:
        self.rows = rows
        self.offset = offset
        self.spans: list[tuple[Block, slice]] = []
        stop = 1
        for block in blocks if len(blocks) == 1 else _joined(blocks):
            self.spans.append((block, slice(stop, stop := stop + block.width)))

    @property
    def dense(self) -> Floats:
        """The columns that follow the intercept, as far as they are dense."""
        first = self.spans[0][0] if self.spans else None
        return first.values if isinstance(first, Dense) else np.empty((self.rows, 0))

    @property
    def all_dense(self) -> bool:
        return all(isinstance(block, Dense) for block, _ in self.spans)

    def scores(self, theta: Floats) -> Floats:
        """The log-odds, X·θ plus the offset, as (K × rows)."""
        scores = self.times(theta)
        if self.offset is not None:
            scores += self.offset
        return scores

    def scores_by_row(self, theta: Floats) -> Floats:
        """`scores` a row at a time, so that not even rounding depends on a row's neighbours."""
        scores = theta[:, :1] if self.spans else theta[:, :1].repeat(self.rows, axis=1)
        # Not in place: NumPy's test for overlapping operands takes longer than one row's sum.
        for block, span in self.spans:
            scores = scores + block.times_by_row(theta[:, span])
        return scores if self.offset is None else scores + self.offset

    def times(self, vectors: Floats) -> Floats:
        """X·v, as (K × rows)."""
        products = (block.times(vectors[:, span]) for block, span in reversed(self.spans))
        first = next(products) if self.spans else np.zeros((len(vectors), self.rows))
        total = np.ascontiguousarray(first)
        for more in products:
            total += more
        total += vectors[:, :1]
        return total

    def transposed_times(self, values: Floats) -> Floats:
        """Xᵀ·v, as (K × width)."""
        columns = [block.transposed_times(values) for block, _ in self.spans]
        return np.concatenate([np.add.reduce(values, axis=1, keepdims=True), *columns], axis=1)

    def squares(self, weights: Floats) -> Floats:
        """The diagonal of XᵀWX, as (K × width)."""
        columns = [block.squares(weights) for block, _ in self.spans]
        return np.concatenate([weights.sum(axis=1, keepdims=True), *columns], axis=1)

    def add_grams(self, weights: Floats, out: Floats, *, single: bool = False) -> None:
        """Add XᵀWX to `out[k]` for each row k of `weights`; `single` allows single precision."""
        dense = self.dense
        split = dense.shape[1] + 1
        others = [(block, span) for block, span in self.spans if span.stop > split]
        precision = np.float32 if single else np.float64
        # NumPy loops slowly along short rows, and BLAS's symmetric product is slow to start.
        narrow = split < 32
        order: Any = "F" if narrow or dense.strides[0] == dense.itemsize else "C"
        columns: NDArray[Any] = np.empty((self.rows, split), precision, order)
        columns[:, 0], columns[:, 1:] = 1, dense
        if not others and len(weights) > split / 2:
            out += _shared_grams(columns, weights.astype(precision, copy=False))
            return
        scaled = np.empty_like(columns) if narrow or len(weights) > 1 else columns
        for row_weights, gram in zip(weights, out, strict=True):
            factor = (row_weights if narrow else np.sqrt(row_weights)).astype(precision)[:, None]
            np.multiply(columns, factor, out=scaled)
            gram[:split, :split] += np.dot(scaled.T, columns if narrow else scaled)
            for block, span in others:
                cross = block.transposed_times((scaled if narrow else scaled * factor).T)
                _add_both_sides(gram, slice(split), span, cross)
                block.add_gram(row_weights, gram[span, span])
            for (first, down), (second, across) in combinations(others, 2):
                _add_both_sides(gram, down, across, first.cross(second, row_weights))

    def select(self, columns: Integers) -> "Design":
        """Only these columns, which are in order and start with the intercept."""
        blocks = [
            block.select(chosen - span.start)
            for block, span in self.spans
            if len(chosen := columns[(columns >= span.start) & (columns < span.stop)])
        ]
        return Design(blocks, self.rows, self.offset)

    def take(self, rows: slice) -> "Design":
        """Some of the rows, without a copy."""
        offset = None if self.offset is None else self.offset[rows]
        blocks = [block.take(rows) for block, _ in self.spans]
        return Design(blocks, len(range(self.rows)[rows]), offset)


def _joined(blocks: Sequence[Block]) -> Iterator[Block]:
    for _, alike in groupby(blocks, type):
        run = list(alike)
        yield from run if len(run) == 1 else run[0].join(run)


def _shared_grams(columns: Floats, weights: Floats) -> Floats:
    """XᵀWX for many rows of weights at once, as W times the products of each pair of columns."""
    first, second = np.triu_indices(columns.shape[1])
    places = np.empty((columns.shape[1],) * 2, int)
    places[first, second] = places[second, first] = np.arange(len(first))
    sums = np.zeros((len(weights), len(first)))
    step = max(_PRODUCT_CELLS // len(first), 128)
    for start in range(0, len(columns), step):
        run = np.ascontiguousarray(columns[start : start + step].T)
        products = run[first]
        products *= run[second]
        sums += weights[:, start : start + step] @ products.T
    return sums.take(places, axis=1)


def _add_both_sides(gram: Floats, down: slice, across: slice, cross: Floats) -> None:
    gram[down, across] += cross
    gram[across, down] += cross.T
