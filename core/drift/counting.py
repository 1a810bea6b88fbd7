"""Counting the rows that a model scores. Small requests wait, and are counted together."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from core.arrays import Floats, Integers
from core.drift.bins import Arrays, arrays_of, joined
from core.drift.reference import FIRST_BIN, WIDTH
from core.model import Model, Prediction

TENTHS = np.arange(1, 11) / 10

# So many cells may wait, and each request counts as a few more.
_WAITING_CELLS = 1 << 16
_CELLS_A_REQUEST = 128


@dataclass
class Counts:
    """`histograms` is (1 + watched columns × WIDTH), with the score's first.

    `classes` has the rows predicted as each, and `tenths` those with a score up to each of TENTHS.
    """

    histograms: Integers
    classes: Integers
    tenths: Integers
    score_sum: float = 0.0


class RowCounter:
    """One model's counts. A row costs `add` next to nothing: it is counted later, in bulk."""

    __slots__ = ("_cells", "_counts", "_indices", "_probabilities", "_room", "model")

    def __init__(self, model: Model) -> None:
        self.model = model
        shapes = (1 + len(model.reference.columns), WIDTH), len(model.classes), len(TENTHS)
        histograms, classes, tenths = (np.zeros(shape, np.int64) for shape in shapes)
        self._counts = Counts(histograms, classes, tenths)
        self._clear()

    def add(self, prediction: Prediction) -> None:
        self._indices.append(prediction.indices)
        self._probabilities.append(prediction.probabilities)
        self._room -= _CELLS_A_REQUEST + prediction.probabilities.size
        for cells in prediction.cells:
            self._cells.append(arrays_of(cells))
            self._room -= cells.numbers.size + cells.slots.size
            if self._room < 0:
                self.total()

    def merge(self, other: Counts) -> None:
        counts = self._counts
        counts.histograms += other.histograms
        counts.classes += other.classes
        counts.tenths += other.tenths
        counts.score_sum += other.score_sum

    def total(self) -> Counts:
        """Of all the rows so far."""
        model, counts = self.model, self._counts
        cells, indices, probabilities = self._cells, self._indices, self._probabilities
        self._clear()
        if cells:
            counts.histograms[1:] += model.bins.count(cells)
        if indices:
            scores = scores_of(joined(probabilities))
            counts.histograms[0] += count_scores(model.reference.score.edges, scores)
            counts.classes += np.bincount(joined(indices), minlength=len(model.classes))
            counts.tenths += [np.count_nonzero(scores <= tenth) for tenth in TENTHS]
            counts.score_sum += float(scores.sum())
        return counts

    def _clear(self) -> None:
        self._cells: list[Arrays] = []
        self._indices: list[Integers] = []
        self._probabilities: list[Floats] = []
        self._room = _WAITING_CELLS


def scores_of(probabilities: Floats) -> Floats:
    """(rows,): P(y = 1) or, with more than two classes, the greatest probability."""
    return probabilities if probabilities.ndim == 1 else probabilities.max(axis=1).clip(max=1)


def count_scores(edges: Sequence[float], scores: Floats) -> Integers:
    """Their histogram, (WIDTH,)."""
    counts = np.zeros(WIDTH, np.int64)
    reach = [np.count_nonzero(scores >= edge) for edge in (-np.inf, *edges, np.inf)]
    counts[FIRST_BIN : FIRST_BIN + len(edges) + 1] = -np.diff(reach)
    return counts
