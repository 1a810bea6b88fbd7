"""What was learnt from the training columns, replayed on any table to give a design matrix."""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from core.arrays import Csr, Floats, Integers, Mask
from core.data.levels import BLANK, Levels
from core.data.table import Categories, Kind, Table, categorise
from core.errors import DataError, quote
from core.matrix.design import Codes, Design, Sparse
from core.terms import polynomial
from core.terms.binding import Binding, bind

__all__ = ["Encoded", "Encoding", "Levels"]


class Encoded(NamedTuple):
    """A design; where `numeric` cells were missing, if any were; and the categories as given."""

    design: Design
    gaps: Mask | None
    categories: list[Categories]


@dataclass(frozen=True, eq=False)
class Encoding:
    """One entry an input column, in the order that vectors have.

    A numeric column enters as (x - centre) / scale, with `mean` for a missing value.
    `deviation` is its spread in training, or 0 if that is unknown.

    Terms have two orders. People read them column by column, with the products last (`terms`).
    The design groups them by storage: intercept, numbers, products, "is missing" flags, levels.
    """

    names: tuple[str, ...]
    kinds: tuple[Kind, ...]
    used: Mask
    mean: Floats
    deviation: Floats
    centre: Floats
    scale: Floats
    flags_missing: Mask
    levels: dict[int, Levels]
    degree: int = 1

    @cached_property
    def required(self) -> dict[str, Kind]:
        return {self.names[c]: self.kinds[c] for c in np.flatnonzero(self.used).tolist()}

    @cached_property
    def numeric(self) -> Integers:
        """The positions of the numeric columns in use."""
        numeric = self.used.copy()
        for column in self.levels:
            numeric[column] = False
        return numeric.nonzero()[0]

    @cached_property
    def categorical(self) -> list[int]:
        """The positions of the categories in use."""
        return [column for column in sorted(self.levels) if self.used[column]]

    @cached_property
    def flagged(self) -> Integers:
        """Which of the `numeric` columns have an "is missing" term."""
        return self.flags_missing[self.numeric].nonzero()[0]

    @cached_property
    def products(self) -> list[polynomial.Monomial]:
        return polynomial.products(len(self.numeric), self.degree)

    @cached_property
    def slot_starts(self) -> list[int]:
        return [0, *accumulate(self.levels[column].slots for column in self.categorical)]

    @cached_property
    def first_slot(self) -> int:
        """The design column of the first level."""
        products = polynomial.count_products(len(self.numeric), self.degree)
        return 1 + len(self.numeric) + products + len(self.flagged)

    @property
    def width(self) -> int:
        return self.first_slot + self.slot_starts[-1]

    @cached_property
    def keeps_sparse(self) -> bool:
        """Whether sparse rows give a sparse design."""
        return self.degree == 1 and not len(self.flagged) and not self.categorical

    @cached_property
    def owners(self) -> Integers:
        """The input column of each design column: -1 for the intercept, len(names) for products."""
        products = [len(self.names)] * len(self.products)
        slots = np.repeat(self.categorical, np.diff(self.slot_starts)) if self.levels else ()
        runs = ([-1], self.numeric, products, self.numeric[self.flagged], slots)
        return np.concatenate(runs, dtype=np.intp, casting="unsafe")

    @cached_property
    def order(self) -> Integers:
        """The design column of each term."""
        return self.owners.argsort(kind="stable")

    @cached_property
    def terms(self) -> list[str]:
        numeric = [self.names[column] for column in self.numeric.tolist()]
        terms = ["intercept", *numeric]
        terms += [polynomial.product_name(monomial, numeric) for monomial in self.products]
        terms += [f"{numeric[index]} is missing" for index in self.flagged.tolist()]
        for column in self.categorical:
            terms += self.levels[column].terms(self.names[column])
        return [terms[index] for index in self.order.tolist()]

    def sources(self, design_column: int) -> list[int]:
        """The input columns that a design column is made from."""
        owner = int(self.owners[design_column])
        if owner < len(self.names):
            return [owner] if owner >= 0 else []
        factors = self.products[design_column - 1 - len(self.numeric)]
        return [int(self.numeric[factor]) for factor in dict.fromkeys(factors)]

    def to_caller_units(self, weights: Floats) -> Floats:
        """Rows of design-order weights, as coefficients of the columns that the caller sent."""
        centre, scale = self.centre[self.numeric], self.scale[self.numeric]
        return self._substitute(weights, 1 / scale, -centre / scale)

    def from_caller_units(self, coefficients: Floats) -> Floats:
        return self._substitute(coefficients, self.scale[self.numeric], self.centre[self.numeric])

    def encode(self, table: Table, *, first_row: int = 0, training: bool = False) -> Encoded:
        """The table's design. In `training` the cells are known to be sound, and rare levels pool.

        Otherwise each category has two spare slots after all the real ones: for a level that
        the model does not know, and for a blank where training had none.
        """
        binding = self._bind(table)
        numbers = table.numbers if binding.numbers is None else table.numbers[:, binding.numbers]
        if table.sparse:
            if self.keeps_sparse:
                design = Design(np.empty((table.rows, 0)), Sparse(self._rescale_sparse(numbers)))
                return Encoded(design, None, [])
            numbers = numbers.toarray()  # type: ignore[union-attr]
        gaps = None
        # A sum of squares is the quickest way to see that every cell is finite.
        if len(self.flagged) or not (training or np.vdot(numbers, numbers) < np.inf):
            self._refuse_infinity(numbers, first_row)
            gaps = np.isnan(numbers)
            numbers = np.where(gaps, self.mean[self.numeric], numbers)
        if self._rescaling is not None:
            centre, factor = self._rescaling
            numbers = numbers - centre
            if factor is not None:
                numbers *= factor
        extra = polynomial.expand(numbers, self.degree) if self.degree > 1 else []
        if gaps is not None and len(self.flagged):
            extra.append(gaps[:, self.flagged].astype(np.float64))
        if extra:
            numbers = np.concatenate([numbers, *extra], axis=1)
        if not binding.categories:
            return Encoded(Design(numbers), gaps, [])
        given = [
            table.categories[index] if index >= 0 else categorise(table.column(~index))
            for index in binding.categories
        ]
        return Encoded(Design(numbers, self._codes(given, training)), gaps, given)

    def _bind(self, table: Table) -> Binding:
        # A caller sends the same columns again and again, so the last answer is kept.
        last: Binding | None = self.__dict__.get("_binding")
        if last is None or last.header != (table.names, table.kinds, table.named):
            last = self.__dict__["_binding"] = bind(table, self.names, self.kinds, self.used)
        return last

    def _codes(self, given: list[Categories], training: bool) -> Codes:
        # All the columns share one look-up table, so that one row costs few array operations.
        lookup: list[int] = []
        codes, offsets = [], []
        for column, (levels, start, unseen, blank) in zip(given, self._slot_plan, strict=True):
            if len(column.levels) > len(column.codes):
                column = _only_present(column)
            if training:
                unseen = start + len(levels.names)
            codes.append(column.codes)
            lookup.append(blank)
            offsets.append(len(lookup))
            for level in column.levels:
                slot = levels.find(level)
                lookup.append(start + slot if slot >= 0 else blank if slot == BLANK else unseen)
        places = np.add(np.array(codes).T, offsets, order="C")
        return Codes(np.array(lookup, np.int32).take(places), self.slot_starts)

    @cached_property
    def _slot_plan(self) -> list[tuple[Levels, int, int, int]]:
        plan = []
        for index, column in enumerate(self.categorical):
            levels, start = self.levels[column], self.slot_starts[index]
            spare = self.slot_starts[-1] + 2 * index
            blank = start + levels.slots - 1 if levels.missing else spare + 1
            plan.append((levels, start, spare, blank))
        return plan

    @cached_property
    def _rescaling(self) -> tuple[Floats, Floats | None] | None:
        """What to subtract and then multiply by, leaving out what would change nothing."""
        centre, scale = self.centre[self.numeric], self.scale[self.numeric]
        factor = 1 / scale if (scale != 1).any() else None
        return (centre, factor) if factor is not None or centre.any() else None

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

    def _refuse_infinity(self, numbers: Floats, first_row: int) -> None:
        if (infinite := np.isinf(numbers)).any():
            row, index = np.argwhere(infinite)[0]
            raise DataError(
                "not_finite",
                f"column {quote(self.names[self.numeric[index]])} is infinite in row "
                f"{first_row + row + 1}; send a finite number, or null if it is unknown",
            )

    def _substitute(self, weights: Floats, slope: Floats, offset: Floats) -> Floats:
        end = self.first_slot - len(self.flagged)
        result = weights.copy()
        result[:, :end] = polynomial.substitute(weights[:, :end], slope, offset, self.degree)
        return result


def _only_present(column: Categories) -> Categories:
    """A run of rows without the levels that only other rows have."""
    present, codes = np.unique(column.codes, return_inverse=True)
    return Categories(codes, [column.levels[c] if c >= 0 else "" for c in present.tolist()])
