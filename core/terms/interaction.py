"""One term of a formula: a product of numbers, transforms and categories, or a lone transform."""

from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import product
from math import prod
from operator import mul
from typing import Self

import numpy as np

from core.arrays import Floats
from core.data.labels import Labelled
from core.data.levels import Levels
from core.data.moments import Moments
from core.errors import DataError, quote
from core.formula.arithmetic import Arithmetic
from core.formula.syntax import parse_expression
from core.matrix.blocks import Block, Codes, Dense
from core.terms.categorical import spare_weights
from core.terms.expressions import Cell, Expression, call, entry, total
from core.terms.group import StateError, Storage, TermGroup, require
from core.terms.inputs import Cells

MAX_FACTORS = 6


@dataclass(frozen=True)
class Factor:
    """A column or a transform, as a formula spells it.

    A number's `mean` stands in for a gap. A category with `contrasts` has no term for its first
    level.
    """

    text: str
    mean: float = 0.0
    contrasts: bool = False


@dataclass(frozen=True, eq=False)
class Interaction(TermGroup):
    """The numbers' product, as (x - centre) / scale, for each combination of the levels.

    `mean` and `deviation` are that product's. The first category's levels vary fastest.
    """

    kind = "interaction"

    factors: tuple[Factor, ...]
    mean: float = 0.0
    deviation: float = 0.0
    centre: float = 0.0
    scale: float = 1.0

    def check(self) -> None:
        require(0 < len(self.factors) <= MAX_FACTORS, "factors", f"must be 1 to {MAX_FACTORS}")
        try:
            named = {name for parsed in self.parsed for name in parsed.columns}
        except DataError as error:
            raise StateError("factors", f"is not valid ({error})") from None
        require(named == self._places.keys(), "columns", "must be those that `factors` name")
        computed = [self._places[name] for _, parsed in self._numbers for name in parsed.columns]
        require(np.isin(computed, self.inputs.numeric).all(), "factors", "computes with a category")
        require(self.width, "factors", "gives no term")
        require(self.scale > 1e-307, "scale", "is too small to divide by")
        require(not (self.centre and self._categories), "centre", "must be 0 beside a category")

    @cached_property
    def parsed(self) -> list[Arithmetic]:
        return [Arithmetic.of(parse_expression(factor.text)) for factor in self.factors]

    @cached_property
    def label(self) -> str:
        return ":".join(parsed.column or parsed.text for parsed in self.parsed)

    @cached_property
    def width(self) -> int:
        return prod(levels.slots - skipped for _, levels, skipped in self._categories)

    @cached_property
    def spare(self) -> int:
        cells = prod(levels.slots + 2 for _, levels, _ in self._categories)
        return cells - self.width

    def names(self) -> list[str]:
        choices = []
        for factor, parsed in zip(self.factors, self.parsed, strict=True):
            name = parsed.column or parsed.text
            levels = self._levels_of(parsed)
            choices.append(levels.terms(name)[factor.contrasts :] if levels else [name])
        return [":".join(reversed(names)) for names in product(*reversed(choices))]

    def labels(self) -> list[str]:
        return [self.label] * self.width

    def numbers(self, cells: Cells) -> list[Floats]:
        """Each numeric factor, (rows,), with NaN for a gap."""
        return [
            parsed.evaluate(lambda name: cells.values(self._places[name]), cells.first_row)
            for _, parsed in self._numbers
        ]

    def with_moments(self, found: Moments) -> Self:
        """The group, given the moments of each of its `numbers` and then of their product."""
        *means, mean = found.mean.tolist()
        if not abs(mean) + found.deviation[-1] < 1e150:
            raise DataError("not_finite", f"{quote(self.label)} overflows; rescale its columns")
        factors = tuple(
            factor if self._levels_of(parsed) else replace(factor, mean=means.pop(0))
            for factor, parsed in zip(self.factors, self.parsed, strict=True)
        )
        deviation = float(found.deviation[-1])
        # Differences in the last few bits are rounding.
        deviation *= deviation > 1e-15 * abs(mean)
        return replace(self, factors=factors, mean=mean, deviation=deviation)

    def encode(self, cells: Cells) -> Block:
        values = None
        if self._numbers:
            filled = (
                np.where(np.isnan(values), factor.mean, values)
                for (factor, _), values in zip(self._numbers, self.numbers(cells), strict=True)
            )
            values = ((reduce(np.multiply, filled) - self.centre) / self.scale)[:, None]
            if not self._categories:
                return Dense(values)
        slots, size = np.zeros((cells.rows, 1), np.int32), 1
        for column, levels, skipped in self._categories:
            codes = cells.codes(column)[:, None]
            if cells.training and skipped:
                # A baseline row has no term. It takes the first one's slot, with a value of 0.
                values = np.where(codes > 0, 1.0 if values is None else values, 0.0)
                codes = np.maximum(codes - 1, 0)
            slots += size * codes
            size *= levels.slots - skipped if cells.training else levels.slots + 2
        return Codes(slots, [slice(0, size)], size, values)

    @property
    def storage(self) -> Storage:
        return "codes" if self._categories else "dense"

    @property
    def entries(self) -> float:
        return 1

    @property
    def exclusive(self) -> list[slice]:
        return [slice(0, self.width)] if self._categories else []

    @property
    @np.errstate(over="ignore", invalid="ignore")
    def variances(self) -> Floats:
        """As if the factors were independent."""
        each = (levels.shares[skipped:] for _, levels, skipped in reversed(self._categories))
        shares: Floats = reduce(np.multiply.outer, each, np.ones(1)).ravel()
        spread = np.float64(self.deviation) / self.scale
        return shares * spread**2 + shares * (1 - shares) * np.square(self._typical)  # type: ignore[no-any-return]

    def rebased(self, data: Labelled, *, standardize: bool, penalised: bool) -> tuple[Self, Floats]:
        # Beside a category a centre would have to be paid back to terms that may not exist.
        centre = 0.0 if self._categories else self.mean
        scale = max(self.deviation, 1e-100) if self.deviation else 1.0
        units = np.full(self.width, 1.0 if standardize else 1 / scale)
        return replace(self, centre=centre, scale=scale), units

    def to_caller_units(self, weights: Floats) -> Floats:
        slopes = weights[:, 1:] / self.scale
        return np.column_stack([weights[:, 0] - self.centre * slopes[:, 0], slopes])

    def from_caller_units(self, coefficients: Floats) -> Floats:
        slopes = coefficients[:, 1:]
        intercepts = coefficients[:, 0] + self.centre * slopes[:, 0]
        return np.column_stack([intercepts, slopes * self.scale])

    def scoring_weights(self, weights: Floats) -> Floats:
        """A weight for every combination, with each category's baseline and two spare slots."""
        categories = self._categories[::-1]
        table = weights.reshape(-1, *(levels.slots - skipped for _, levels, skipped in categories))
        for axis, (_, levels, skipped) in enumerate(categories, 1):
            along = table.swapaxes(axis, -1)
            along = np.concatenate([np.zeros((*along.shape[:-1], skipped)), along], axis=-1)
            table = np.concatenate([along, spare_weights(levels, along)], -1).swapaxes(axis, -1)
        return table.reshape(len(weights), -1)

    def average(self, weights: Floats) -> Floats:
        # The last slot of each category holds its average.
        return weights[:, -1] * self._typical

    def expression(self, weights: Floats) -> Expression:
        codes, size = [], 1
        for column, levels, _ in self._categories:
            codes.append(Cell("codes", column) * size)
            size *= levels.slots + 2
        weight = entry(total(codes), weights) if codes else float(weights[0])
        if not self._numbers:
            return weight
        factors = []
        for factor, parsed in self._numbers:
            cells = {name: Cell("values", self._places[name]) for name in parsed.columns}
            value = parsed.expression(cells)
            factors.append(call("if_null", call("+", *cells.values()), factor.mean, value))
        return (reduce(mul, factors) - self.centre) / self.scale * weight

    @property
    def _typical(self) -> float:
        return (self.mean - self.centre) / self.scale if self._numbers else 1.0

    @cached_property
    def _places(self) -> dict[str, int]:
        return {self.inputs.names[column]: column for column in self.columns.tolist()}

    @cached_property
    def _numbers(self) -> list[tuple[Factor, Arithmetic]]:
        pairs = zip(self.factors, self.parsed, strict=True)
        return [(factor, parsed) for factor, parsed in pairs if not self._levels_of(parsed)]

    @cached_property
    def _categories(self) -> list[tuple[int, Levels, int]]:
        """Each one's column, its levels, and how many of the first have no term."""
        return [
            (self._places[parsed.node.text], levels, int(factor.contrasts))
            for factor, parsed in zip(self.factors, self.parsed, strict=True)
            if (levels := self._levels_of(parsed))
        ]

    def _levels_of(self, parsed: Arithmetic) -> Levels | None:
        return (
            None if parsed.column is None else self.inputs.levels.get(self._places[parsed.column])
        )
