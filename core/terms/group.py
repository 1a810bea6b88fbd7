"""What every kind of term does. A kind is one subclass in one file, listed in `registry`."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal, Self

import numpy as np

from core.arrays import Floats, Integers, Mask
from core.data.labels import Labelled
from core.matrix.blocks import Block
from core.options import Options
from core.terms.drawings import Drawing
from core.terms.expressions import Expression
from core.terms.inputs import Cells, Inputs

Storage = Literal["dense", "codes", "sparse", "lookup"]


@dataclass(frozen=True, eq=False)
class TermGroup(ABC):
    """Terms of one kind, made from the input `columns`: a run of the design, and of the weights.

    A subclass is a frozen dataclass. Its fields, all but `inputs`, are what the stored document
    keeps under the tag `kind`, so they hold only flat arrays and what JSON can. A term is known
    by its place in the group, and weights are (classifiers × width).
    """

    kind: ClassVar[str]

    inputs: Inputs
    columns: Integers

    @classmethod
    def learn(
        cls, data: Labelled, inputs: Inputs, columns: Integers, options: Options
    ) -> Self | None:
        """The group for those of `columns` that suit it, if any do.

        It may see rows only through reductions over `data.pieces`, which can be on a cluster.
        """
        return None

    @abstractmethod
    def check(self) -> None:
        """`require` what the other methods take for granted, of fields that were imported.

        `columns` are known to be in use, in order and distinct.
        """

    @property
    @abstractmethod
    def width(self) -> int:
        """The number of terms. It is asked before the size is checked, so it must be cheap."""

    @abstractmethod
    def names(self) -> list[str]:
        """Each term, as the card shows it."""

    @abstractmethod
    def encode(self, cells: Cells) -> Block:
        """The terms' values, (rows × width). Outside training, see `scoring_weights`."""

    @property
    def storage(self) -> Storage:
        """The sort of block that `encode` gives."""
        return "dense"

    @property
    def entries(self) -> float:
        """How many values that block stores for a row."""
        return self.width

    @property
    def spare(self) -> int:
        """How many more columns it has outside training, as for levels that it does not know."""
        return 0

    @property
    def exclusive(self) -> list[slice]:
        """The runs of terms that are each one entry of `Codes`, and so have a diagonal Gram."""
        return []

    @property
    def owners(self) -> Integers:
        """The column that each term is made from, or -1 if there are several."""
        return np.full(self.width, self.columns[0] if len(self.columns) == 1 else -1)

    def sources(self, term: int) -> list[int]:
        """The columns that a term with several is made from."""
        return self.columns.tolist()  # type: ignore[no-any-return]

    def labels(self) -> list[str]:
        """For each term, the column or interaction that it is a part of."""
        joint = ":".join(self.inputs.names[column] for column in self.columns.tolist())
        return [self.inputs.names[owner] if owner >= 0 else joint for owner in self.owners.tolist()]

    @property
    def variances(self) -> Floats:
        """How much each term varies over the training rows, or NaN if that is not known."""
        return np.full(self.width, np.nan)

    def held(self, penalised: bool) -> Integers:
        """The terms whose weights stay at zero, such as baselines."""
        return np.empty(0, int)

    def rebased(self, data: Labelled, *, standardize: bool, penalised: bool) -> tuple[Self, Floats]:
        """The group in the basis to fit in, and what the penalty multiplies each weight by."""
        return self, np.ones(self.width)

    def to_caller_units(self, weights: Floats) -> Floats:
        """An intercept and weights, (classifiers × 1 + width), as the card's coefficients."""
        return weights

    def from_caller_units(self, coefficients: Floats) -> Floats:
        """The inverse of `to_caller_units`."""
        return coefficients

    def keeping(self, used: Mask) -> Self:
        """The group without its terms of the inputs that are not `used`, if it can do without."""
        return self

    def scoring_weights(self, weights: Floats) -> Floats:
        """The weights of a block encoded outside training, with its `spare` columns."""
        return weights

    def average(self, weights: Floats) -> Floats:
        """About what `scoring_weights` add to the score of an average row, (classifiers,)."""
        return np.zeros(len(weights))

    def contributions(self, block: Block, weights: Floats) -> Floats:
        """How far each column moves each score from the `average`, given `scoring_weights`.

        The result is (classifiers × rows × columns). By default the columns share equally.
        """
        moves = block.times_by_row(weights) - self.average(weights)[:, None]
        return np.repeat(moves[:, :, None] / len(self.columns), len(self.columns), axis=2)

    def contribution_variances(self, weights: Floats) -> Floats | None:
        """Over the training rows, as (classifiers × columns); None if they have to be measured."""
        return None

    def unlisted(self, weights: Floats) -> Integers:
        """The terms that the card leaves out, where they are too many to read."""
        return np.empty(0, int)

    def expression(self, weights: Floats) -> "Expression | None":
        """What it adds to a row's score, given one classifier's `scoring_weights`, for SQL export.

        None if that cannot be said with `expressions`; the export is then refused.
        """
        return None

    def drawings(self, weights: Floats) -> Sequence[Drawing]:
        """What the report shows in place of the coefficients; by default it lists them."""
        return []


def among(columns: Integers, suited: Integers) -> Integers:
    """Those of `columns` that are `suited`. Both are in order."""
    return columns[suited.searchsorted(columns) < suited.searchsorted(columns, "right")]


class StateError(ValueError):
    """A group's field, and what is wrong with it."""


def require(condition: object, field: str, reason: str) -> None:
    if not condition:
        raise StateError(field, reason)
