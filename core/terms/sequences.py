"""What the terms of a text, a vector and a list of tags share. Each such column is a group."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property, partial
from operator import add
from typing import Self

import numpy as np

from core.arrays import Floats
from core.data.labels import Labelled, Piece
from core.terms.group import TermGroup, require

_BATCH_ROWS = 5_000


@dataclass(frozen=True, eq=False)
class SequenceTerms(TermGroup):
    """`means` are the terms' averages over the training rows.

    A blank has the block's last column: a term if training had blanks, and otherwise a spare
    column that scores as the average.
    """

    means: Floats

    @abstractmethod
    def own_names(self) -> list[str]:
        """The terms but the blank's, as they follow the column's name."""

    def check(self) -> None:
        kinds = [self.inputs.kinds[column] for column in self.columns.tolist()]
        require(kinds == [self.kind], "columns", f"must be one column of type {self.kind}")
        count = len(self.own_names()) + self.has_blanks
        require(self.has_blanks < count == self.width, "means", "must have a number a term")

    @cached_property
    def column(self) -> int:
        return int(self.columns[0])

    @cached_property
    def has_blanks(self) -> bool:
        return bool(self.inputs.blanks[self.column])

    @property
    def width(self) -> int:
        return len(self.means)

    @property
    def spare(self) -> int:
        return 1 - self.has_blanks

    def names(self) -> list[str]:
        name = self.inputs.names[self.column]
        return [name + own for own in (*self.own_names(), *[" is missing"] * self.has_blanks)]

    def scoring_weights(self, weights: Floats) -> Floats:
        return weights if self.has_blanks else np.column_stack([weights, self.average(weights)])

    def average(self, weights: Floats) -> Floats:
        return weights[:, : self.width] @ self.means

    def with_means(self, data: Labelled) -> Self:
        """The last step of `learn`, which fills `means` in."""
        self.means[:] = self.moments(data)[0]
        return self

    def moments(self, data: Labelled) -> Floats:
        """The mean of each term over these rows, and of its square: (2 × width)."""
        sums: Floats = data.pieces.reduce(partial(_sums, self), add)
        return sums / float(data.weights.sum())


def _sums(group: SequenceTerms, piece: Piece) -> Floats:
    """Of each term and of its square, by weight: (2 × width)."""
    sums = np.zeros((2, group.width))
    for start in range(0, len(piece.labels), _BATCH_ROWS):
        table, labels, weights, _ = piece.take(slice(start, start + _BATCH_ROWS))
        block = group.encode(group.inputs.read(table, training=True))
        weights = np.ones((1, len(labels))) if weights is None else weights[None]
        sums += block.transposed_times(weights)[0], block.squares(weights)[0]
    return sums
