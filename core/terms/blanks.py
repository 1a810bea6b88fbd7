"""Terms for the cells of a numeric column that hold no number: a word, or nothing."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from core.arrays import Floats, Integers, Mask
from core.data.labels import Labelled
from core.matrix.blocks import Block, Dense
from core.options import Options
from core.terms.expressions import Cell, Expression, call, entry, total
from core.terms.group import TermGroup, among, require
from core.terms.inputs import Cells, Inputs


@dataclass(frozen=True, eq=False)
class Blanks(TermGroup):
    """A 0 or 1 for each word that a column had in training, and for its blanks."""

    kind = "blanks"

    @classmethod
    def learn(
        cls, data: Labelled, inputs: Inputs, columns: Integers, options: Options
    ) -> Self | None:
        chosen = among(columns, inputs.incomplete)
        return cls(inputs, chosen) if len(chosen) else None

    def check(self) -> None:
        sound = np.isin(self.columns, self.inputs.incomplete).all()
        require(sound, "columns", "must be numbers that have `flags_missing` or `words`")

    @property
    def width(self) -> int:
        return len(self._flags)

    def names(self) -> list[str]:
        names = self.inputs.names
        return [
            f"{names[column]} is missing" if word is None else f"{names[column]}={word}"
            for column, word in self._flags
        ]

    def encode(self, cells: Cells) -> Block:
        if (blanks := cells.blanks()) is None:
            return Dense(np.zeros((cells.rows, self.width)))
        flags = blanks[:, self._places].astype(np.float64)
        for column, start, count in self._words:
            flags[:, start : start + count] = cells.words(column)[:, None] == np.arange(count)
        return Dense(flags)

    @cached_property
    def owners(self) -> Integers:
        return np.array([column for column, _ in self._flags], int)

    def keeping(self, used: Mask) -> Self:
        return replace(self, columns=self.columns[used[self.columns]])

    def contributions(self, block: Block, weights: Floats) -> Floats:
        assert isinstance(block, Dense)
        starts = self.owners.searchsorted(self.columns)
        return np.add.reduceat(block.values * weights[:, None], starts, axis=2)

    def expression(self, weights: Floats) -> Expression:
        weight_of = dict(zip(self._flags, weights.tolist(), strict=True))
        parts = []
        for column in self.columns.tolist():
            words = [weight_of[column, word] for word in self.inputs.words.get(column, ())]
            gap: Expression = weight_of.get((column, None), 0.0)
            if words:
                gap = entry(Cell("words", column) + 1, np.array([gap, *words]))
            if gap:
                parts.append(call("if_null", Cell("values", column), gap, 0.0))
        return total(parts)

    @cached_property
    def _flags(self) -> list[tuple[int, str | None]]:
        """Each term's column and word; None is the blank."""
        words, blanks = self.inputs.words, self.inputs.blanks
        return [
            (column, word)
            for column in self.columns.tolist()
            for word in [*words.get(column, ()), *[None] * bool(blanks[column])]
        ]

    @cached_property
    def _places(self) -> Integers:
        return self.inputs.numeric.searchsorted(self.owners)

    @cached_property
    def _words(self) -> list[tuple[int, int, int]]:
        """Each column that has words, its first term, and how many they are."""
        words = self.inputs.words
        return [
            (column, int(self.owners.searchsorted(column)), len(words[column]))
            for column in self.columns.tolist()
            if column in words
        ]
