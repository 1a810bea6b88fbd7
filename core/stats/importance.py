"""How much each column moves the log-odds: the deviation of its contribution, over the rows."""

from dataclasses import dataclass
from functools import partial
from operator import add

import numpy as np

from core.arrays import Floats
from core.data import folds
from core.data.labels import Labelled, Piece
from core.model import Model
from core.stats.explanation import Explanation, join

MAX_COLUMNS = 1000

# Where contributions have to be measured, a sample of rows gives this many, or is this tall.
_SAMPLE_CELLS, _SAMPLE_ROWS = 1 << 20, 20_000
_BATCH_CELLS = 1 << 20


@dataclass(frozen=True)
class Importance:
    """The deviation, over the training rows, of a column's contribution to the log-odds."""

    column: str
    value: float


@np.errstate(over="ignore", invalid="ignore")
def importance(model: Model, data: Labelled | None) -> list[Importance] | None:
    """The columns in use, largest first; None if that takes the rows, and there are none.

    With several classifiers it is the root mean square of theirs. Softmax scores are measured from
    their mean over the classes, since only their differences count.
    """
    encoding, weights = model.encoding, model.weights
    if model.loss.coupled:
        weights = weights - weights.mean(axis=0)
    variances = np.zeros(len(encoding.names))
    seen = np.zeros(len(encoding.names), bool)
    for group, span in zip(encoding.groups, encoding.spans, strict=True):
        known = group.contribution_variances(weights[:, span])
        own = np.nan if known is None else known.mean(axis=0)
        # What two groups make of one column may move together.
        variances[group.columns] = np.where(seen[group.columns], np.nan, own)
        seen[group.columns] = True
    for offset in encoding.offsets:
        variances[offset.columns] = np.nan
    variances = variances[encoding.used]
    if (unknown := np.isnan(variances)).any():
        if data is None:
            return None
        variances[unknown] = _measured(model, data)[unknown]
    values, names = np.sqrt(np.nan_to_num(variances).clip(0)), list(encoding.required)
    order = np.argsort(-values, kind="stable")[:MAX_COLUMNS].tolist()
    return [Importance(names[at], float(values[at])) for at in order]


def _measured(model: Model, data: Labelled) -> Floats:
    """The variance of each contribution that `explain` gives, (columns in use,)."""
    cells = len(model.weights) * len(model.encoding.required)
    rate = max(_SAMPLE_CELLS / cells, _SAMPLE_ROWS) / data.rows
    sample = folds.thin(data, np.full(len(data.classes), rate)).pieces
    total, first, second = sample.reduce(partial(_sums, model, max(_BATCH_CELLS // cells, 1)), add)
    return np.asarray((second / total - np.square(first / total)).mean(axis=0))


def _sums(model: Model, step: int, piece: Piece) -> Floats:
    """Of the weights, the contributions and their squares: (3 × classifiers × columns in use)."""
    sums = np.zeros((3, len(model.weights), len(model.encoding.required)))
    for start in range(0, len(piece.labels), step):
        batch = piece.take(slice(start, start + step))
        explanations: list[Explanation] = []
        model.scores(batch.table, explanations)
        parts = np.asarray(join(explanations).contributions)
        if model.loss.coupled:
            parts -= parts.mean(axis=0)
        weights = np.ones(len(batch.labels)) if batch.weights is None else batch.weights
        sums[0] += weights.sum()
        sums[1:] += weights @ parts, weights @ np.square(parts)
    return sums
