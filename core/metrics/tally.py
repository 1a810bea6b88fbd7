"""Sums over scored rows, small enough to merge across pieces, from which metrics follow."""

import math
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from core.arrays import Floats, Integers, Mask
from core.metrics import ranking
from core.metrics.ranking import Scores

Runs: TypeAlias = tuple[Scores, ...]

BINS = 10
_BIN_EDGES = np.log(np.arange(1, BINS) / BINS)


@dataclass(frozen=True)
class Tally:
    """Sums over some rows."""

    rows: int
    loss: float
    cells: Integers  # actual × K + predicted, for the pairs that occur
    cell_weights: Floats
    bins: Floats  # rows, weight, weighted probability and weighted outcome of each bin
    rankings: list[tuple[Runs, Runs]]  # a class's scores on its own rows, and on the rest
    threshold: float
    exact: bool


def tally(
    log_probabilities: Floats,
    codes: Integers,
    weights: Floats | None,
    threshold: float,
    *,
    exact: bool = False,
) -> Tally:
    """Count rows whose classes are `codes`; `log_probabilities` is classes × rows."""
    classes, rows = log_probabilities.shape
    if weights is not None and not weights.all():
        kept = weights > 0
        log_probabilities, codes, weights = log_probabilities[:, kept], codes[kept], weights[kept]
    codes = codes.astype(np.intp, copy=False)
    own = np.take_along_axis(log_probabilities, codes[None], axis=0)[0]

    def shortened(sides: tuple[Scores, Scores]) -> tuple[Runs, Runs]:
        room = math.inf if exact else _room(classes)
        return _within(sides[:1], room, classes), _within(sides[1:], room, classes)

    if classes == 2:
        predicted = np.exp(log_probabilities[1]) >= threshold
        hits, misses = _split(log_probabilities[1], codes == 1, weights)
        rankings = [shortened((hits, misses))]
    else:
        predicted = log_probabilities.argmax(axis=0)
        hits, misses = _split(log_probabilities.max(axis=0), predicted == codes, weights)
        rankings = [
            shortened(_split(scores, codes == code, weights))
            for code, scores in enumerate(log_probabilities)
        ]
    confusion = np.bincount(codes * classes + predicted, weights).astype(np.float64)
    cells = np.flatnonzero(confusion)
    with np.errstate(over="ignore"):
        loss = -float(own.sum() if weights is None else own @ weights)
    bins = _binned(hits, outcome=1) + _binned(misses, outcome=0)
    return Tally(rows, loss, cells, confusion[cells], bins, rankings, threshold, exact)


def merge(a: Tally, b: Tally) -> Tally:
    exact, classes = a.exact and b.exact, len(a.rankings)
    # Runs pile up before they are pooled, since each thinning costs time and a little accuracy.
    room = math.inf if exact else 4 * _room(classes)
    rankings = [
        (_within(one[0] + other[0], room, classes), _within(one[1] + other[1], room, classes))
        for one, other in zip(a.rankings, b.rankings, strict=True)
    ]
    cells, slots = np.unique(np.concatenate((a.cells, b.cells)), return_inverse=True)
    weights = np.bincount(slots, np.concatenate((a.cell_weights, b.cell_weights)))
    rows, loss, bins = a.rows + b.rows, a.loss + b.loss, a.bins + b.bins
    return Tally(rows, loss, cells, weights.astype(np.float64), bins, rankings, a.threshold, exact)


def _split(scores: Floats, mask: Mask, weights: Floats | None) -> tuple[Scores, Scores]:
    inside, outside = (
        ranking.ordered(scores.take(rows), None if weights is None else weights.take(rows))
        for rows in (np.flatnonzero(mask), np.flatnonzero(~mask))
    )
    return inside, outside


def _room(classes: int) -> int:
    """The most scores that a part keeps for one side of one class."""
    return max(1024, min(40_000, 1_000_000 // classes))


def _within(runs: Runs, room: float, classes: int) -> Runs:
    if sum(len(run.values) for run in runs) <= room:
        return runs
    return (ranking.thinned(ranking.pooled(runs), _room(classes) // 5),)


def _binned(scores: Scores, outcome: int) -> Floats:
    size = len(scores.values)
    edges = np.concatenate(([0], np.searchsorted(scores.values, _BIN_EDGES, "right"), [size]))
    bins = np.zeros((4, BINS))
    bins[0] = np.diff(edges)
    filled = np.flatnonzero(bins[0])
    bins[1:3, filled] = scores.sums(np.exp(scores.values), np.append(edges[filled], size))
    bins[3] = outcome * bins[1]
    return bins
