"""What was learnt from the training columns, replayed on any table to give a design matrix."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple, Self

import numpy as np

from core.arrays import Floats, Integers, Mask
from core.data.labels import Labelled
from core.data.table import Kind, Table
from core.matrix.blocks import Block
from core.matrix.design import Design
from core.terms.group import TermGroup
from core.terms.inputs import Cells, Inputs
from core.terms.numeric import Linear


class Encoded(NamedTuple):
    """A design, the cells that it was made from, and the block of each group and each offset."""

    design: Design
    cells: Cells
    blocks: list[Block]


@dataclass(frozen=True, eq=False)
class Encoding:
    """The design is the intercept and then each group's terms. Weights come in that order too.

    `offsets` are groups whose weights are fixed at 1, so they have no columns in the design.
    `sequence` holds the `effects` in the order that the caller wrote them, if a formula did.
    """

    inputs: Inputs
    groups: tuple[TermGroup, ...]
    offsets: tuple[TermGroup, ...] = ()
    sequence: tuple[str, ...] = ()

    @cached_property
    def names(self) -> tuple[str, ...]:
        return self.inputs.names

    @cached_property
    def kinds(self) -> tuple[Kind, ...]:
        return self.inputs.kinds

    @cached_property
    def used(self) -> Mask:
        return self.inputs.used

    @cached_property
    def required(self) -> dict[str, Kind]:
        return self.inputs.required

    @property
    def has_text(self) -> bool:
        return "text" in self.required.values()

    @cached_property
    def spans(self) -> list[slice]:
        """Each group's columns of the design."""
        ends = accumulate((group.width for group in self.groups), initial=1)
        return [slice(*pair) for pair in pairwise(ends)]

    @cached_property
    def width(self) -> int:
        return 1 + sum(group.width for group in self.groups)

    @property
    def size(self) -> int:
        """The weights that a classifier scores with, which is what limits apply to."""
        return self.width + sum(group.spare for group in (*self.groups, *self.offsets))

    @cached_property
    def dense_width(self) -> int:
        """The design columns that take a cell in every row, the intercept among them."""
        return 1 + sum(group.width for group in self.groups if group.storage == "dense")

    @cached_property
    def stored(self) -> float:
        """A row's entries in the other columns."""
        return sum(group.entries for group in self.groups if group.storage != "dense")

    @cached_property
    def degree(self) -> int:
        return max((group.degree for group in self.groups if isinstance(group, Linear)), default=1)

    @cached_property
    def offset_mean(self) -> float:
        """A training design leaves this out of its offset, so that θ = 0 is a fair start."""
        return sum(float(group.average(np.ones((1, group.width)))[0]) for group in self.offsets)

    @cached_property
    def keeps_sparse(self) -> bool:
        """Whether sparse rows give a sparse design, with a column for each input in use."""
        kinds = [type(group) for group in self.groups]
        plain = kinds == [Linear] and self.degree == 1 and not self.offsets
        return plain and self.width == 1 + int(self.used.sum())

    @cached_property
    def terms(self) -> list[str]:
        return ["intercept", *(name for group in self.groups for name in group.names())]

    @cached_property
    def owners(self) -> Integers:
        """The input column that each design column is made from; -1 for none, or several."""
        return np.concatenate([[-1], *(group.owners for group in self.groups)])

    @property
    def variances(self) -> Floats:
        """How much each design column varied in training; NaN where that is not known."""
        return np.concatenate([[np.nan], *(group.variances for group in self.groups)])

    @cached_property
    def effects(self) -> dict[str, list[int]]:
        """The design columns of each input column or interaction, in the card's order."""
        effects: dict[str, list[int]] = {}
        for column in self.order[1:].tolist():
            effects.setdefault(self._labels[column - 1], []).append(column)
        return effects

    @cached_property
    def order(self) -> Integers:
        """The design columns as the card lists them: column by column, and products last."""
        last = len(self.sequence) + len(self.names)
        ranks = np.where(self.owners < 0, last, len(self.sequence) + self.owners)
        if self.sequence:
            written = {label: rank for rank, label in enumerate(self.sequence)}
            ranks[1:] = list(map(written.get, self._labels, ranks[1:].tolist()))
        ranks[0] = -1
        return ranks.argsort(kind="stable")

    def locate(self, design_column: int) -> tuple[TermGroup, int]:
        """The group that a design column is in, and its place there."""
        return next(
            (group, design_column - span.start)
            for group, span in zip(self.groups, self.spans, strict=True)
            if design_column < span.stop
        )

    def sources(self, design_column: int) -> list[int]:
        """The input columns that a design column is made from."""
        if (owner := int(self.owners[design_column])) >= 0 or not design_column:
            return [owner] if design_column else []
        group, term = self.locate(design_column)
        return group.sources(term)

    def held(self, penalised: bool) -> Integers:
        """The design columns whose weights stay at zero."""
        groups = zip(self.groups, self.spans, strict=True)
        return np.concatenate([np.empty(0, int), *(g.held(penalised) + s.start for g, s in groups)])

    def unlisted(self, weights: Floats) -> Integers:
        """The design columns that the card leaves out, given (classifiers × width) weights."""
        groups = zip(self.groups, self.spans, strict=True)
        found = (group.unlisted(weights[:, span]) + span.start for group, span in groups)
        return np.concatenate([np.empty(0, int), *found])

    def rebased(self, data: Labelled, *, standardize: bool, penalised: bool) -> tuple[Self, Floats]:
        """The encoding in the basis to fit in, and what the penalty multiplies each weight by."""
        found = [g.rebased(data, standardize=standardize, penalised=penalised) for g in self.groups]
        units = np.concatenate([[0.0], *(units for _, units in found)])
        return replace(self, groups=tuple(group for group, _ in found)), units

    def to_caller_units(self, weights: Floats) -> Floats:
        """Rows of weights, (… × width), as coefficients of the columns that the caller sent."""
        return self._convert(weights, lambda group, part: group.to_caller_units(part))

    def from_caller_units(self, coefficients: Floats) -> Floats:
        """The inverse of `to_caller_units`."""
        return self._convert(coefficients, lambda group, part: group.from_caller_units(part))

    def keeping(self, design_columns: Integers) -> tuple[Self, Integers]:
        """The encoding without the inputs that only other columns need, and what it has left."""
        needed = np.zeros_like(self.used)
        needed[[source for c in design_columns.tolist() for source in self.sources(c)]] = True
        groups, left = [], [0]
        for group, span in zip(self.groups, self.spans, strict=True):
            if needed[group.columns].any():
                groups.append(group.keeping(needed))
                reads = set(groups[-1].columns.tolist())
                left += [c for c in range(self.width)[span] if reads.issuperset(self.sources(c))]
        for group in (*groups, *self.offsets):
            needed[group.columns] = True
        levels = {column: found for column, found in self.inputs.levels.items() if needed[column]}
        inputs = replace(self.inputs, used=needed, levels=levels)
        groups_left, offsets = (
            tuple(replace(group, inputs=inputs) for group in some)
            for some in (groups, self.offsets)
        )
        return replace(self, inputs=inputs, groups=groups_left, offsets=offsets), np.array(left)

    def encode(self, table: Table, *, first_row: int = 0, training: bool = False) -> Encoded:
        """The table's design. Outside `training` it takes each group's `scoring_weights`."""
        cells = self.inputs.read(table, first_row, training, self.keeps_sparse)
        blocks = [group.encode(cells) for group in self.groups]
        design = Design(blocks, cells.rows)
        if self.offsets:
            fixed = [group.encode(cells) for group in self.offsets]
            design.offset = np.sum([b.times_by_row(np.ones((1, b.width)))[0] for b in fixed], 0)
            design.offset -= self.offset_mean if training else 0
            blocks += fixed
        return Encoded(design, cells, blocks)

    @cached_property
    def _labels(self) -> list[str]:
        return [label for group in self.groups for label in group.labels()]

    def _convert(self, weights: Floats, convert: Callable[[TermGroup, Floats], Floats]) -> Floats:
        result = weights.copy()
        for group, span in zip(self.groups, self.spans, strict=True):
            converted = convert(group, np.hstack([result[:, :1], result[:, span]]))
            result[:, 0], result[:, span] = converted[:, 0], converted[:, 1:]
        return result
