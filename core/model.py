"""A trained model, and scoring with it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from core.arrays import Floats, Integers
from core.data.table import Label, Table
from core.errors import DataError
from core.notices import Notice
from core.objective.loss import Loss, loss_for, sigmoid
from core.options import Multiclass
from core.stats import explanation
from core.stats.explanation import Explanation
from core.terms.encoding import Encoding
from core.terms.unseen import Flag, Surprises, may_surprise

__all__ = ["Explanation", "Model", "Prediction"]

# Rows are encoded this many cells at a time, so that products never fill the memory.
_CELLS_AT_ONCE = 1 << 19


@dataclass(slots=True)
class Prediction:
    """`probabilities` is P(y = 1) a row or, with more than two classes, (rows × classes)."""

    indices: Integers
    probabilities: Floats
    notices: list[Notice]
    flags: list[Flag]
    explanation: Explanation | None


@dataclass(frozen=True, eq=False)
class Model:
    """`weights` has a row a classifier and a column a term, in the encoding's own basis."""

    classes: tuple[Label, ...]
    multiclass: Multiclass
    threshold: float
    encoding: Encoding
    weights: Floats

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

    def predict(
        self,
        table: Table,
        *,
        threshold: float | None = None,
        strict: bool = False,
        explain: bool = False,
    ) -> Prediction:
        explanations: list[Explanation] = []
        scores, surprises = self.scores(table, explanations if explain else None)
        if surprises and strict:
            surprises.refuse()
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
            surprises.notices() if surprises else [],
            surprises.flags() if surprises else [],
            explanation.join(explanations) if explain else None,
        )

    def log_probabilities(self, table: Table) -> Floats:
        """(classes × rows)."""
        return self.loss.log_probabilities(self.scores(table)[0])

    @np.errstate(over="ignore", invalid="ignore")
    def scores(
        self, table: Table, explanations: list[Explanation] | None = None
    ) -> tuple[Floats, Surprises | None]:
        """θᵀx as (classifiers × rows). Each run of rows is explained into the list, if given."""
        encoding, weights, rows = self.encoding, self._design_weights, table.rows
        step = rows if table.sparse and encoding.keeps_sparse else self._rows_at_once
        runs = []
        surprises = None
        for start in range(0, rows, step) if rows else [0]:
            run = table if rows <= step else table.take(slice(start, start + step))
            encoded = encoding.encode(run, first_row=start)
            runs.append(encoded.design.times_by_row(weights))
            if may_surprise(encoded):
                surprises = surprises or Surprises(encoding, rows)
                surprises.add(encoded, start)
            if explanations is not None:
                explanations.append(explanation.explain(encoding, encoded.design, weights))
        scores = runs[0] if len(runs) == 1 else np.concatenate(runs, axis=1)
        if not np.vdot(scores, scores) < np.inf and not (sound := np.abs(scores) < 1e300).all():
            row = sound.all(axis=0).argmin()
            raise DataError("not_finite", f"row {row + 1} has values too large to score")
        return scores, surprises

    @cached_property
    def _rows_at_once(self) -> int:
        cells = self.encoding.first_slot + len(self.weights) * len(self.encoding.categorical)
        return max(_CELLS_AT_ONCE // cells, 1)

    @cached_property
    def _design_weights(self) -> Floats:
        """The weights in design order, then each category's for an unknown level and a new blank.

        Both are its average effect, unless rare levels were pooled: those have no names, so an
        unknown level has to be taken for one of them, as it most likely is.
        """
        encoding = self.encoding
        weights = np.empty((len(self.weights), encoding.width + 2 * len(encoding.categorical)))
        weights[:, encoding.order] = self.weights
        for index, column in enumerate(encoding.categorical):
            levels = encoding.levels[column]
            start = encoding.first_slot + encoding.slot_starts[index]
            spare = encoding.width + 2 * index
            average = weights[:, start : start + levels.slots] @ np.array(levels.shares)
            weights[:, spare + 1] = average
            weights[:, spare] = weights[:, start + len(levels.names)] if levels.pooled else average
        return weights
