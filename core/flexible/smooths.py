"""Curves and pairs while they are being fitted, when they are quicker to hold in another form.

Each interval of an axis is cut into a few equal steps, and a row is rounded to the nearest. A
whole curve or pair then costs one look-up a row, however many terms it has.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate, pairwise
from math import prod

import numpy as np

from core.arrays import Floats, Integers
from core.matrix.blocks import Block, Codes
from core.terms.axes import Locator
from core.terms.bases import Basis
from core.terms.group import Storage, TermGroup
from core.terms.inputs import Cells, Inputs

# One matrix for a curve and two for a pair.
Factors = Sequence[Floats]


@dataclass(frozen=True, eq=False)
class Grid:
    """A basis with `steps` points to an interval."""

    basis: Basis
    steps: int

    @cached_property
    def table(self) -> Floats:
        """(points × functions)."""
        functions = self.basis.functions
        fractions = np.arange(self.steps)[:, None] / self.steps
        between = functions[:-1, None] + fractions * np.diff(functions, axis=0)[:, None]
        return np.vstack([*between, functions[-1]])


def nearest_points(inputs: Inputs, grids: Sequence[Grid], cells: Cells) -> Integers:
    """Each row's point on each grid, as (grids × rows)."""
    locator = Locator(inputs, [grid.basis.axis for grid in grids])
    intervals, places = locator.locate(cells)
    places += locator.lower.take(intervals)
    places *= [grid.steps for grid in grids]
    return np.rint(places, out=places).T.astype(np.uint16, order="C")


def expand(factors: Factors, weights: Floats) -> Floats:
    """The Kronecker product of the factors, times each of K rows of weights."""
    if len(factors) == 1:
        return np.dot(weights, factors[0].T)  # type: ignore[no-any-return]
    down, across = factors
    return (down @ weights.reshape(len(weights), -1, across.shape[1]) @ across.T).reshape(
        len(weights), -1
    )


class Lookup(Block):
    """Columns whose values are looked up in a table for each curve or pair, given as `factors`.

    `points`, (rows × tables), is each row's place in each table.
    """

    def __init__(self, points: Integers, factors: Sequence[Factors]) -> None:
        self.points = points
        self.factors = factors
        self.places, self.terms = _spans(factors, 0), _spans(factors, 1)
        self.width = self.terms[-1].stop

    def times(self, vectors: Floats) -> Floats:
        each = zip(self.factors, self.terms, strict=True)
        return _codes(self).times(np.concatenate([expand(f, vectors[:, t]) for f, t in each], 1))

    def transposed_times(self, values: Floats) -> Floats:
        return self._collect(values, ([m.T for m in factors] for factors in self.factors))

    def squares(self, weights: Floats) -> Floats:
        return self._collect(weights, ([np.square(m.T) for m in f] for f in self.factors))

    def take(self, rows: slice) -> "Lookup":
        return Lookup(self.points[rows], self.factors)

    def _collect(self, values: Floats, transposed: Iterator[Factors]) -> Floats:
        sums = np.ascontiguousarray(_codes(self).transposed_times(values))
        each = zip(transposed, self.places, strict=True)
        return np.concatenate([expand(factors, sums[:, span]) for factors, span in each], 1)


@lru_cache(maxsize=4)
def _codes(block: Lookup) -> Codes:
    """Codes take twice the memory of points, so only the blocks in use have them."""
    starts = np.array([span.start for span in block.places], np.int32)
    return Codes(block.points + starts, block.places, block.places[-1].stop)


def _spans(tables: Sequence[Factors], axis: int) -> list[slice]:
    """The tables' points (axis 0) or terms (axis 1), numbered in a row."""
    sizes = (prod(factor.shape[axis] for factor in factors) for factors in tables)
    return [slice(*ends) for ends in pairwise(accumulate(sizes, initial=0))]


@dataclass(frozen=True, eq=False)
class Smooths(TermGroup):
    """Each of `smooths` is one grid or two. Its terms are their functions, or products of them.

    It is never stored, nor read by people: its weights become those of `Splines`.
    """

    smooths: tuple[tuple[Grid, ...], ...]

    def check(self) -> None:
        pass

    @cached_property
    def spans(self) -> list[slice]:
        """Each smooth's terms."""
        return _spans(self._tables, 1)

    @property
    def width(self) -> int:
        return self.spans[-1].stop if self.smooths else 0

    def names(self) -> list[str]:
        return [""] * self.width

    def encode(self, cells: Cells) -> Block:
        grids = list(dict.fromkeys(grid for smooth in self.smooths for grid in smooth))
        points = dict(zip(grids, nearest_points(self.inputs, grids, cells), strict=True))
        places = np.array([points[smooth[-1]] for smooth in self.smooths])
        for place, (first, *paired) in zip(places, self.smooths, strict=True):
            if paired:
                place += points[first] * len(paired[0].table)
        return Lookup(places.T.copy(), self._tables)

    @property
    def storage(self) -> Storage:
        return "lookup"

    @property
    def entries(self) -> float:
        return len(self.smooths)

    @property
    def _tables(self) -> list[Factors]:
        return [[grid.table for grid in smooth] for smooth in self.smooths]
