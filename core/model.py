"""A trained model, and scoring with it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from core.arrays import Floats, Integers
from core.data.table import Label, Table
from core.drift.bins import Bins
from core.drift.reference import Reference
from core.errors import DataError
from core.matrix.design import Design
from core.notices import Notice
from core.objective.loss import Loss, loss_for, sigmoid
from core.options import Multiclass
from core.stats import explanation
from core.stats.explanation import Explanation
from core.stats.intervals import MAX_WEIGHTS, intervals
from core.terms.encoding import Encoding
from core.terms.inputs import Cells
from core.terms.unseen import Flag, Unseen, may_be_unseen

# Rows are encoded this many cells at a time, so that products never fill the memory.
_CELLS_AT_ONCE = 1 << 19


@dataclass(slots=True)
class Prediction:
    """`probabilities` is P(y = 1) a row or, with more than two classes, (rows × classes).

    `intervals` has one more axis: the lower and upper end of each probability's 95% interval.
    `cells` are the rows as the model read them, a batch at a time.
    """

    indices: Integers
    probabilities: Floats
    unseen: Unseen | None
    explanation: Explanation | None
    intervals: Floats | None
    cells: list[Cells]

    @property
    def notices(self) -> list[Notice]:
        return self.unseen.notices() if self.unseen else []

    @property
    def flags(self) -> list[Flag]:
        return self.unseen.flags() if self.unseen else []


@dataclass(frozen=True, eq=False)
class Model:
    """`weights` has a row a classifier and a column a term, in the design's order and basis.

    `covariance_root` is (sources × classifiers × terms): independent errors of the weights.
    `reference` describes the training rows; without one, no value is out of range.
    """

    classes: tuple[Label, ...]
    multiclass: Multiclass
    threshold: float
    encoding: Encoding
    weights: Floats
    covariance_root: Floats | None = None
    reference: Reference = Reference()  # noqa: RUF009

    def __post_init__(self) -> None:
        shape = (self.loss.outputs, self.encoding.width)
        if self.weights.shape != shape:
            raise DataError(
                "wrong_shape",
                f"the classes and features call for {shape[0]} × {shape[1]} coefficients, "
                f"not {' × '.join(map(str, self.weights.shape))}",
            )

    @cached_property
    def loss(self) -> Loss:
        return loss_for(len(self.classes), self.multiclass)

    @cached_property
    def bins(self) -> Bins:
        return Bins(self.encoding.inputs, self.reference)

    def predict(
        self,
        table: Table,
        *,
        threshold: float | None = None,
        strict: bool = False,
        explain: bool = False,
        interval: bool = False,
        first_row: int = 0,
    ) -> Prediction:
        """A class and probabilities for each row. `strict` refuses what training never saw.

        Errors count rows as if `first_row` others stood above these.
        """
        explanations: list[Explanation] = []
        cells: list[Cells] = []
        scores, unseen = self.scores(table, explanations if explain else None, first_row, cells)
        if strict and unseen and unseen.masks:
            raise next(unseen.refusals())[1]
        if len(self.classes) == 2:
            probabilities = sigmoid(scores[0])
            cut = self.threshold if threshold is None else threshold
            indices: Integers = (probabilities >= cut).view(np.int8)
        else:
            probabilities = np.exp(self.loss.log_probabilities(scores).T, order="C")
            indices = scores.argmax(axis=0)
        return Prediction(
            indices,
            probabilities,
            unseen,
            explanation.join(explanations) if explain else None,
            self._intervals(table, scores) if interval else None,
            cells,
        )

    def log_probabilities(self, table: Table) -> Floats:
        """(classes × rows)."""
        return self.loss.log_probabilities(self.scores(table)[0])

    @np.errstate(over="ignore", invalid="ignore")
    def scores(
        self,
        table: Table,
        explanations: list[Explanation] | None = None,
        first_row: int = 0,
        cells: list[Cells] | None = None,
    ) -> tuple[Floats, Unseen | None]:
        """θᵀx as (classifiers × rows). Each batch joins whichever of the lists are given."""
        encoding, weights, rows = self.encoding, self._scoring_weights, table.rows
        step = rows if table.sparse and encoding.keeps_sparse else self._rows_at_once
        batches = []
        unseen = None
        for start in range(0, rows, step) if rows else [0]:
            batch = table if rows <= step else table.take(slice(start, start + step))
            encoded = encoding.encode(batch, first_row=first_row + start)
            batches.append(encoded.design.scores_by_row(weights))
            far = self.bins.outside(encoded.cells.numbers) if self.reference.measured else ()
            if far or may_be_unseen(encoded.cells):
                unseen = unseen or Unseen(encoding.inputs, rows, first_row)
                unseen.add(encoded.cells, far)
            if cells is not None:
                cells.append(encoded.cells)
            if explanations is not None:
                explained = explanation.explain(encoding, encoded, weights[:, 0], self._by_group)
                explanations.append(explained)
        scores = batches[0] if len(batches) == 1 else np.concatenate(batches, axis=1)
        if not np.vdot(scores, scores) < np.inf and not (sound := np.abs(scores) < 1e300).all():
            row = first_row + sound.all(axis=0).argmin()
            raise DataError("not_finite", f"row {row + 1} has values too large to score")
        return scores, unseen

    @np.errstate(over="ignore", invalid="ignore")
    def _intervals(self, table: Table, scores: Floats) -> Floats:
        errors, groups = self._scoring_errors, len(self.encoding.groups)
        step = max(min(self._rows_at_once, _CELLS_AT_ONCE // len(errors)), 1)
        found = []
        for start in range(0, max(table.rows, 1), step):
            rows = slice(start, start + step)
            _, cells, blocks = self.encoding.encode(table.take(rows), first_row=start)
            moves = Design(blocks[:groups], cells.rows).scores_by_row(errors)  # Without offsets.
            found.append(
                intervals(
                    self.loss,
                    scores[:, rows],
                    moves.reshape(len(errors) // len(scores), len(scores), -1),
                )
            )
        return np.concatenate(found)

    @cached_property
    def _scoring_errors(self) -> Floats:
        if self.covariance_root is None:
            cause = "it has none: train it with `inference=true`"
            if self.weights.size > MAX_WEIGHTS:
                cause = (
                    f"that is kept with `inference=true` for up to {MAX_WEIGHTS} weights (terms × "
                    f"classifiers); this one has {self.weights.size:,}: train one with fewer"
                )
            raise DataError(
                "invalid_option",
                f"`interval` needs the model's covariance, and {cause}, or leave the option out",
            )
        flat = self.covariance_root.reshape(-1, self.encoding.width)
        return np.hstack([flat[:, :1], *self._for_scoring(flat)])

    def _for_scoring(self, weights: Floats) -> list[Floats]:
        groups = zip(self.encoding.groups, self.encoding.spans, strict=True)
        return [group.scoring_weights(weights[:, span]) for group, span in groups]

    @cached_property
    def _rows_at_once(self) -> int:
        cells = self.encoding.dense_width + len(self.weights) * self.encoding.stored
        return max(int(_CELLS_AT_ONCE / cells), 1)

    @cached_property
    def _by_group(self) -> list[Floats]:
        return self._for_scoring(self.weights)

    @cached_property
    def _scoring_weights(self) -> Floats:
        return np.ascontiguousarray(np.hstack([self.weights[:, :1], *self._by_group]))
