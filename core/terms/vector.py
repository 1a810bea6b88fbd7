"""A term for each number of a list that has the same length in every row, as an embedding does."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from core.arrays import Floats, Integers
from core.data.labels import Labelled
from core.matrix.blocks import Block, Dense
from core.options import Options
from core.terms.inputs import Cells, Inputs
from core.terms.sequences import SequenceTerms


@dataclass(frozen=True, eq=False)
class Vector(SequenceTerms):
    """The numbers of a list, as they stand. Those of a blank are 0."""

    kind = "vector"

    @classmethod
    def learn(cls, data: Labelled, inputs: Inputs, columns: Integers, options: Options) -> Self:
        width = round(inputs.mean[columns[0]]) + inputs.blanks[columns[0]]
        return cls(inputs, columns, np.zeros(width)).with_means(data)

    @property
    def length(self) -> int:
        return self.width - self.has_blanks

    def own_names(self) -> list[str]:
        return [f"[{at}]" for at in range(self.length)]

    def encode(self, cells: Cells) -> Block:
        lengths, values = cells.sequences(self.column)
        if cells.training and not self.has_blanks:
            return Dense(values)
        return Dense(np.column_stack([values, np.isnan(lengths)]))

    def rebased(self, data: Labelled, *, standardize: bool, penalised: bool) -> tuple[Self, Floats]:
        """The numbers are on one scale, so they are standardized by one common spread."""
        units = np.ones(self.width)
        if standardize:
            means, squares = self.moments(data)[:, : self.length]
            units[: self.length] = np.sqrt((squares - np.square(means)).clip(0).mean()) or 1
        return self, units
