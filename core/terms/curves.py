"""A formula's `s(x)`: one smooth curve of a number."""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Self

import numpy as np

from core.arrays import Floats, Integers
from core.data.labels import Labelled
from core.matrix.blocks import Block, Dense
from core.options import Options
from core.terms.axes import Axis, Locator, check_axes, interpolation
from core.terms.bases import distributions, number_basis
from core.terms.drawings import Surface
from core.terms.expressions import Expression, total
from core.terms.group import TermGroup, require
from core.terms.inputs import Cells, Inputs

_KNOTS = 32
_SMOOTHED_WIGGLES = 20
# With no penalty of its own, a curve has a wiggle for so many rows of the rarest class, up to 7.
_ROWS_A_WIGGLE, _FIXED_WIGGLES = 20, 7


@dataclass(frozen=True)
class Curve:
    """`functions` are its terms, each as its values at the knots: see `bases`.

    The last of them are wiggles with these `variances`, whose penalty the fit is to choose.
    """

    axis: Axis
    functions: tuple[tuple[float, ...], ...]
    variances: tuple[float, ...]


@dataclass(frozen=True, eq=False)
class Curves(TermGroup):
    """A curve for each column. Wiggles that await their penalty are held at zero until then."""

    kind = "curves"

    curves: tuple[Curve, ...]

    @classmethod
    def learn(
        cls, data: Labelled, inputs: Inputs, columns: Integers, options: Options
    ) -> Self | None:
        chosen = np.intersect1d(columns, inputs.numeric, assume_unique=True)
        if not len(chosen):
            return None
        evidence = data.support.min() / data.row_weight
        fixed = int(np.clip(evidence // _ROWS_A_WIGGLE, 1, _FIXED_WIGGLES))
        smoothed = not options.steering
        curves = []
        for found in distributions(data, inputs, chosen):
            axis, functions, variances, plain = number_basis(found, _KNOTS)
            end = plain + (_SMOOTHED_WIGGLES if smoothed else fixed)
            terms = tuple(map(tuple, functions.T[:end].tolist()))
            curves.append(Curve(axis, terms, tuple(variances[plain:end].tolist()) * smoothed))
        return cls(inputs, chosen, tuple(curves))

    def check(self) -> None:
        axes = [curve.axis for curve in self.curves]
        each = [axis.column for axis in axes] == self.columns.tolist()
        require(each, "curves", "must have one curve for each of `columns`")
        check_axes(self.inputs, self.columns, axes)
        sound = all({len(f) for f in c.functions} == {c.axis.size} for c in self.curves)
        require(sound, "curves", "must have functions, each with a value for each knot")

    @cached_property
    def starts(self) -> list[int]:
        """Each curve's first term; last, the width."""
        return [0, *accumulate(len(curve.functions) for curve in self.curves)]

    @property
    def width(self) -> int:
        return self.starts[-1]

    def names(self) -> list[str]:
        return [
            f"s({self.inputs.names[curve.axis.column]}).{number + 1}"
            for curve in self.curves
            for number in range(len(curve.functions))
        ]

    def encode(self, cells: Cells) -> Block:
        locator = self._locator
        intervals, fractions = locator.locate(cells)
        lower, upper = locator.lower.take(intervals), locator.upper.take(intervals)
        columns = []
        for index, functions in enumerate(self._functions):
            start, end = (functions.take(knots[:, index], axis=0) for knots in (lower, upper))
            columns.append(start + fractions[:, index, None] * (end - start))
        return Dense(np.concatenate(columns, axis=1))

    @property
    def owners(self) -> Integers:
        return self.columns.repeat(np.diff(self.starts))

    @property
    def wiggles(self) -> list[tuple[Integers, Floats]]:
        """For each curve that has them, the terms that await a penalty, and their variances."""
        return [
            (np.arange(end - len(curve.variances), end), np.array(curve.variances))
            for curve, end in zip(self.curves, self.starts[1:], strict=True)
            if curve.variances
        ]

    def held(self, penalised: bool) -> Integers:
        return np.concatenate([np.empty(0, int), *(terms for terms, _ in self.wiggles)])

    def contributions(self, block: Block, weights: Floats) -> Floats:
        assert isinstance(block, Dense)
        return np.add.reduceat(block.values * weights[:, None], self.starts[:-1], axis=2)

    def drawings(self, weights: Floats) -> list[Surface]:
        by_curve = zip(self.curves, np.split(weights, self.starts[1:-1], axis=1), strict=True)
        return [Surface([curve.axis], own @ np.array(curve.functions)) for curve, own in by_curve]

    def expression(self, weights: Floats) -> Expression:
        surfaces = self.drawings(weights[None])
        return total(interpolation(self.inputs, axes, heights[0]) for axes, heights in surfaces)

    @cached_property
    def _locator(self) -> Locator:
        return Locator(self.inputs, [curve.axis for curve in self.curves])

    @cached_property
    def _functions(self) -> list[Floats]:
        return [np.array(curve.functions).T.copy() for curve in self.curves]
