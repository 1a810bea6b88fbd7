"""A flexible model's curves and pairs: log-odds at knots, interpolated linearly between them."""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise, product
from math import prod
from typing import NamedTuple

import numpy as np

from core.arrays import Floats, Integers
from core.matrix.blocks import Block, Codes
from core.terms.axes import Axis, Locator, check_axes, interpolation
from core.terms.drawings import Surface
from core.terms.expressions import Expression, total
from core.terms.group import Storage, TermGroup, require
from core.terms.inputs import Cells

# An interval's two knots weigh 1 - f and f, at the fraction f of the way along it.
_AT_START, _SLOPE = np.array([1.0, 0.0]), np.array([-1.0, 1.0])


class _Plan(NamedTuple):
    """How a row's entries follow from the two knots that it has on each axis.

    Entry e is the product of knots `down[e]` and `across[e]` among those, and stands in column
    `start[e] + stride[e] × the first + step[e] × the second`. A curve's second factor is 1.
    """

    down: Integers
    across: Integers
    start: Integers
    stride: Integers
    step: Integers
    spans: list[slice]


class _Hats(Codes):
    """A class apart, since joining it to a category's codes would cost more than it saves."""


@dataclass(frozen=True, eq=False)
class Splines(TermGroup):
    """Each of `splines` lists one of the `axes`, for a curve, or two, for a pair.

    A curve has a term for each knot. A pair has one for each two knots, the second's varying
    fastest. The weights are centred on the axes' shares.
    """

    kind = "splines"

    axes: tuple[Axis, ...]
    splines: tuple[tuple[int, ...], ...]

    def check(self) -> None:
        check_axes(self.inputs, self.columns, self.axes)
        listed = {index for spline in self.splines for index in spline}
        sound = all(len(spline) == len(set(spline)) in (1, 2) for spline in self.splines)
        reason = "must each list one or two of the axes, and use them all"
        require(sound and listed == set(range(len(self.axes))), "splines", reason)

    @cached_property
    def starts(self) -> list[int]:
        """Each spline's first term; last, the width."""
        sizes = (prod(self.axes[index].size for index in spline) for spline in self.splines)
        return [0, *accumulate(sizes)]

    @property
    def width(self) -> int:
        return self.starts[-1]

    def names(self) -> list[str]:
        knots = [axis.names(self.inputs) for axis in self.axes]
        return [":".join(each) for s in self.splines for each in product(*(knots[i] for i in s))]

    def encode(self, cells: Cells) -> Block:
        intervals, fractions = self._locator.locate(cells)
        plan, shape = self._plan, (cells.rows, 2 * len(self.axes))
        knots = self._knots.take(intervals, axis=0).reshape(shape)
        hats = (fractions[:, :, None] * _SLOPE + _AT_START).reshape(shape)
        slots, values = knots.take(plan.down, axis=1), hats.take(plan.down, axis=1)
        if len(plan.across):
            slots = slots * plan.stride + knots.take(plan.across, axis=1) * plan.step
            values = np.where(plan.step, values * hats.take(plan.across, axis=1), values)
        return _Hats(slots + plan.start, plan.spans, self.starts[-1], values)

    @property
    def storage(self) -> Storage:
        return "codes"

    @property
    def entries(self) -> float:
        return len(self._plan.down)

    @property
    def owners(self) -> Integers:
        first, second = self._sources.T
        return np.where(first == second, first, -1).repeat(np.diff(self.starts))

    def sources(self, term: int) -> list[int]:
        return self._sources[np.searchsorted(self.starts, term, "right") - 1].tolist()  # type: ignore[no-any-return]

    def labels(self) -> list[str]:
        titles = [":".join(self.axes[i].title(self.inputs) for i in s) for s in self.splines]
        return np.array(titles, object).repeat(np.diff(self.starts)).tolist()  # type: ignore[no-any-return]

    def contributions(self, block: Block, weights: Floats) -> Floats:
        """Each of a pair's two columns gets half of it."""
        assert isinstance(block, Codes)
        assert block.values is not None
        entries, firsts = self._halves
        effects = weights.take(block.slots, axis=1) * block.values
        return np.add.reduceat(effects.take(entries, axis=2), firsts, axis=2) / 2

    def drawings(self, weights: Floats) -> list[Surface]:
        chosen = ([self.axes[index] for index in spline] for spline in self.splines)
        return [
            Surface(axes, own.reshape(-1, *(axis.size for axis in axes)))
            for axes, own in zip(chosen, np.split(weights, self.starts[1:-1], axis=1), strict=True)
        ]

    def expression(self, weights: Floats) -> Expression:
        surfaces = self.drawings(weights[None])
        return total(interpolation(self.inputs, axes, heights[0]) for axes, heights in surfaces)

    @cached_property
    def _locator(self) -> Locator:
        return Locator(self.inputs, self.axes)

    @cached_property
    def _knots(self) -> Integers:
        return np.column_stack([self._locator.lower, self._locator.upper])

    @cached_property
    def _sources(self) -> Integers:
        """Each spline's two columns; a curve has the same one twice."""
        return np.array([[self.axes[s[0]].column, self.axes[s[-1]].column] for s in self.splines])

    @cached_property
    def _halves(self) -> tuple[Integers, Integers]:
        """Each entry twice, in order of the columns that it goes to, and where each one starts."""
        columns = self._sources.repeat([2 ** len(s) for s in self.splines], axis=0).ravel()
        order = columns.argsort(kind="stable")
        return order // 2, columns[order].searchsorted(self.columns)

    @cached_property
    def _plan(self) -> _Plan:
        entries, spans = [], []
        for spline, span in zip(self.splines, pairwise(self.starts), strict=True):
            paired = len(spline) == 2
            stride = self.axes[spline[1]].size if paired else 1
            for ends in product(*((2 * index, 2 * index + 1) for index in spline)):
                entries.append((ends[0], ends[-1], span[0], stride, paired))
                spans.append(slice(*span))
        down, across, start, stride_of, step = np.array(entries).T.copy()
        return _Plan(down, across if step.any() else across[:0], start, stride_of, step, spans)
