"""A term for each numeric column, and with `degree` for each of their products."""

from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from operator import mul
from typing import Self

import numpy as np

from core.arrays import Csr, Floats, Integers, Mask
from core.data import moments
from core.data.labels import Labelled, Piece
from core.errors import DataError
from core.matrix.blocks import Block, Dense, Sparse
from core.options import MAX_DEGREE, Options
from core.terms import polynomial
from core.terms.expressions import Expression, call, filled, total
from core.terms.group import TermGroup, among, require
from core.terms.inputs import Cells, Inputs


@dataclass(frozen=True, eq=False)
class Linear(TermGroup):
    """Each column as (x - centre) / scale; then all their products up to the total `degree`."""

    kind = "linear"

    centre: Floats
    scale: Floats
    degree: int = 1

    @classmethod
    def learn(
        cls, data: Labelled, inputs: Inputs, columns: Integers, options: Options
    ) -> Self | None:
        chosen = among(columns, inputs.numeric)
        count = len(chosen)
        return (
            cls(inputs, chosen, np.zeros(count), np.ones(count), options.degree) if count else None
        )

    def check(self) -> None:
        require(np.isin(self.columns, self.inputs.numeric).all(), "columns", "must be numbers")
        for name, values in (("centre", self.centre), ("scale", self.scale)):
            require(len(values) == len(self.columns), name, "must have a number for each column")
        require((self.scale > 1e-307).all(), "scale", "is too small to divide by")
        require(1 <= self.degree <= MAX_DEGREE, "degree", f"must be from 1 to {MAX_DEGREE}")

    @cached_property
    def width(self) -> int:
        return len(self.columns) + polynomial.count_products(len(self.columns), self.degree)

    def names(self) -> list[str]:
        names = [self.inputs.names[column] for column in self.columns.tolist()]
        return names + [polynomial.product_name(monomial, names) for monomial in self._products]

    labels = names

    def encode(self, cells: Cells) -> Block:
        numbers = cells.numbers if self._places is None else cells.numbers[:, self._places]
        if not isinstance(numbers, np.ndarray):
            return Sparse(self._rescale_sparse(numbers))
        if self._rescaling is not None:
            centre, factor = self._rescaling
            numbers = numbers - centre
            if factor is not None:
                numbers *= factor
        if self.degree > 1:
            numbers = np.concatenate([numbers, *polynomial.expand(numbers, self.degree)], axis=1)
            if cells.training and not np.abs(numbers).max(initial=0) < 1e140:
                raise DataError(
                    "not_finite", "the columns' products overflow; lower degree, or set standardize"
                )
        return Dense(numbers)

    @property
    def owners(self) -> Integers:
        return np.append(self.columns, np.full(self.width - len(self.columns), -1))

    def sources(self, term: int) -> list[int]:
        factors = self._products[term - len(self.columns)]
        return [int(self.columns[factor]) for factor in dict.fromkeys(factors)]

    @property
    @np.errstate(over="ignore")
    def variances(self) -> Floats:
        known = np.square(self.inputs.deviation[self.columns] / self.scale)
        return np.append(known, np.full(self.width - len(known), np.nan))

    def held(self, penalised: bool) -> Integers:
        """A column with one value and some gaps is there for its "is missing" term alone."""
        return np.flatnonzero(self.inputs.deviation[self.columns] == 0)

    def rebased(self, data: Labelled, *, standardize: bool, penalised: bool) -> tuple[Self, Floats]:
        mean, deviation = self.inputs.mean[self.columns], self.inputs.deviation[self.columns]
        origin, unit = np.zeros(len(mean)), np.ones(len(mean))
        if standardize or (self.degree > 1 and not penalised):
            ends = data.pieces.reduce(partial(_extremes, self), moments.merge_extremes)
            origin, unit = standard_units(mean, deviation, ends[0], -ends[1])
        centre, scale = origin, unit
        if self.degree == 1:
            # A column that already lies around zero, at a sane scale, is used as it stands: if
            # all do, the table needs no copy.
            centre = np.where(np.abs(mean) > (1e3 if data.sparse else 4) * deviation, mean, 0)
            extreme = (deviation > 1e9) | ((deviation < 1e-9) & (deviation > 0))
            scale = np.where(extreme, deviation, 1)
        units = np.ones(self.width)
        units[: len(mean)] = np.clip(unit / scale, 1e-100, 1e100)
        return replace(self, centre=centre, scale=scale), units

    def to_caller_units(self, weights: Floats) -> Floats:
        if self._rescaling is None:
            return weights
        slope, offset = 1 / self.scale, -self.centre / self.scale
        return polynomial.substitute(weights, slope, offset, self.degree)

    def from_caller_units(self, coefficients: Floats) -> Floats:
        return polynomial.substitute(coefficients, self.scale, self.centre, self.degree)

    def keeping(self, used: Mask) -> Self:
        kept = used[self.columns]
        return replace(
            self, columns=self.columns[kept], centre=self.centre[kept], scale=self.scale[kept]
        )

    def average(self, weights: Floats) -> Floats:
        return weights @ self._typical

    def contributions(self, block: Block, weights: Floats) -> Floats:
        """A product's is shared equally among its factors."""
        assert isinstance(block, Dense)
        effects = (block.values - self._typical) * weights[:, None]
        for term, monomial in enumerate(self._products, len(self.columns)):
            for factor in monomial:
                effects[:, :, factor] += effects[:, :, term] / len(monomial)
        return effects[:, :, : len(self.columns)]

    def contribution_variances(self, weights: Floats) -> Floats | None:
        if self.degree > 1:
            return None
        return np.square(weights * (self.inputs.deviation[self.columns] / self.scale))

    def expression(self, weights: Floats) -> Expression:
        units = zip(self.columns.tolist(), self.centre.tolist(), self.scale.tolist(), strict=True)
        terms = [(filled(self.inputs, column) - centre) / scale for column, centre, scale in units]
        if self.degree > 1:
            terms = [call("shared", term) for term in terms]
            terms += [reduce(mul, (terms[factor] for factor in each)) for each in self._products]
        return total(term * w for term, w in zip(terms, weights.tolist(), strict=True) if w)

    @cached_property
    def _products(self) -> list[polynomial.Monomial]:
        return polynomial.products(len(self.columns), self.degree)

    @cached_property
    def _typical(self) -> Floats:
        """The terms of a row that has every column's mean."""
        means = (np.nan_to_num(self.inputs.mean[self.columns]) - self.centre) / self.scale
        return np.append(means, [means[list(monomial)].prod() for monomial in self._products])

    @cached_property
    def _places(self) -> Integers | None:
        """Where the columns stand among the numbers; None if they are all of them."""
        numeric = self.inputs.numeric
        return None if len(numeric) == len(self.columns) else numeric.searchsorted(self.columns)

    @cached_property
    def _rescaling(self) -> tuple[Floats, Floats | None] | None:
        """What to subtract and then multiply by, leaving out what would change nothing."""
        factor = 1 / self.scale if (self.scale != 1).any() else None
        return (self.centre, factor) if factor is not None or self.centre.any() else None

    def _rescale_sparse(self, matrix: Csr) -> Csr:
        """Only columns that were all but full in training have a centre, so little fills in."""
        if self._rescaling is None:
            return matrix
        from scipy.sparse import csr_array

        centre, factor = self._rescaling
        matrix = matrix - csr_array(np.ones((matrix.shape[0], 1))) @ csr_array(centre[None])
        if factor is not None:
            matrix.data *= factor[matrix.indices]
        return matrix


@np.errstate(invalid="ignore", divide="ignore")
def standard_units(
    mean: Floats, deviation: Floats, low: Floats, high: Floats
) -> tuple[Floats, Floats]:
    """The mean and deviation; for a two-valued column, the lower value and the difference."""
    # A variance reaches (mean - low)(high - mean) only if every value is at one end or the other.
    slack = 1e-9 + 1e-15 * np.abs(mean) / np.minimum(mean - low, high - mean)
    two_valued = ((mean - low) / deviation) * ((high - mean) / deviation) <= 1 + slack
    unit = np.where(two_valued, high - low, deviation)
    return np.where(two_valued, low, mean), np.where(deviation > 0, unit, 1)


def _extremes(group: Linear, piece: Piece) -> Floats:
    ends, picked = moments.extremes(piece.table.numbers), group.inputs.bind(piece.table).numbers
    ends = ends if picked is None else ends[:, picked]
    return ends[:, group.inputs.numeric.searchsorted(group.columns)]
