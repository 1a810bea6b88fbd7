"""A term for each level of each category."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Self

import numpy as np

from core.arrays import Floats, Integers, Mask
from core.data.labels import Labelled
from core.data.levels import Levels
from core.matrix.blocks import Block, Codes
from core.options import Options
from core.terms.expressions import Cell, Expression, entry, total
from core.terms.group import Storage, TermGroup, among, require
from core.terms.inputs import Cells, Inputs


@dataclass(frozen=True, eq=False)
class Indicators(TermGroup):
    """A 0 or 1 for each slot of each category. Without a penalty, the first is the baseline."""

    kind = "indicators"

    @classmethod
    def learn(
        cls, data: Labelled, inputs: Inputs, columns: Integers, options: Options
    ) -> Self | None:
        chosen = among(columns, inputs.categorical)
        return cls(inputs, chosen) if len(chosen) else None

    def check(self) -> None:
        sound = np.isin(self.columns, self.inputs.categorical).all()
        require(sound, "columns", "must be categories")

    @cached_property
    def levels(self) -> list[Levels]:
        return [self.inputs.levels[column] for column in self.columns.tolist()]

    @cached_property
    def starts(self) -> list[int]:
        """Each column's first term; last, the width."""
        return [0, *accumulate(levels.slots for levels in self.levels)]

    @property
    def width(self) -> int:
        return self.starts[-1]

    def names(self) -> list[str]:
        columns = zip(self.columns.tolist(), self.levels, strict=True)
        return [term for c, levels in columns for term in levels.terms(self.inputs.names[c])]

    def encode(self, cells: Cells) -> Block:
        slots = cells.slots
        if len(self.columns) < slots.shape[1]:
            places, renumbered = self._among_all
            slots = renumbered.take(slots.take(places, axis=1))
        return Codes(slots, self.exclusive, self.starts[-1] + (0 if cells.training else self.spare))

    @property
    def storage(self) -> Storage:
        return "codes"

    @property
    def entries(self) -> float:
        return len(self.columns)

    @cached_property
    def spare(self) -> int:
        return 2 * len(self.columns)

    @cached_property
    def exclusive(self) -> list[slice]:
        return [slice(*ends) for ends in pairwise(self.starts)]

    @property
    def owners(self) -> Integers:
        return np.repeat(self.columns, np.diff(self.starts))

    @property
    def variances(self) -> Floats:
        shares: Floats = np.concatenate([levels.shares for levels in self.levels])
        return shares * (1 - shares)

    def held(self, penalised: bool) -> Integers:
        return np.array([] if penalised else self.starts[:-1], int)

    def keeping(self, used: Mask) -> Self:
        return replace(self, columns=self.columns[used[self.columns]])

    def scoring_weights(self, weights: Floats) -> Floats:
        columns = zip(self.levels, self.exclusive, strict=True)
        return np.hstack([weights, *(spare_weights(lv, weights[:, span]) for lv, span in columns)])

    def average(self, weights: Floats) -> Floats:
        return self._averages(weights).sum(axis=1)  # type: ignore[no-any-return]

    def contributions(self, block: Block, weights: Floats) -> Floats:
        assert isinstance(block, Codes)
        return weights.take(block.slots, axis=1) - self._averages(weights)[:, None]

    def contribution_variances(self, weights: Floats) -> Floats:
        shares, starts = np.concatenate([levels.shares for levels in self.levels]), self.starts
        means = np.add.reduceat(weights * shares, starts[:-1], axis=1).repeat(
            np.diff(starts), axis=1
        )
        return np.add.reduceat(np.square(weights - means) * shares, starts[:-1], axis=1)

    def expression(self, weights: Floats) -> Expression:
        spares = weights[self.width :].reshape(-1, 2)
        return total(
            entry(Cell("codes", column), np.append(weights[span], spare))
            for column, span, spare in zip(
                self.columns.tolist(), self.exclusive, spares, strict=True
            )
        )

    def _averages(self, weights: Floats) -> Floats:
        return weights[:, self.width + 1 :: 2]

    @cached_property
    def _among_all(self) -> tuple[Integers, Integers]:
        """The columns' places among all the categories, and what each of those slots is here."""
        places, starts = self.inputs.categorical.searchsorted(self.columns), self.inputs.slot_starts
        own = [np.arange(starts[place], starts[place + 1]) for place in places.tolist()]
        spares = starts[-1] + 2 * places[:, None] + np.arange(2)
        renumbered = np.zeros(spares.max() + 1, np.int32)
        renumbered[np.concatenate([*own, spares.ravel()])] = np.arange(self.width + spares.size)
        return places, renumbered


def spare_weights(levels: Levels, weights: Floats) -> Floats:
    """From a weight a slot, (… × slots), those of an unknown level and a new blank, (… × 2).

    Both are the average effect, unless rare levels were pooled: those have no names, so an
    unknown level has to be taken for one of them, as it most likely is.
    """
    average = weights @ np.array(levels.shares)
    return np.stack([weights[..., len(levels.names)] if levels.pooled else average, average], -1)
