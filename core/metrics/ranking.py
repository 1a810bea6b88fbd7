"""Sorted scores, and the rank statistics of one class against the rest.

A long run of scores can be thinned to a few thousand weighted points that rank almost the same.
That is how these statistics are found for rows that never sit in one place.
"""

from collections.abc import Sequence
from functools import cache
from typing import Literal, NamedTuple

import numpy as np

from core.arrays import Floats, Integers

_SIDES: tuple[Literal["left", "right"], ...] = ("left", "right")


class Scores(NamedTuple):
    """Ascending values, with positive weights; None means one each."""

    values: Floats
    weights: Floats | None

    @property
    def total(self) -> float:
        return len(self.values) if self.weights is None else float(self.weights.sum())

    def cumulative(self) -> Floats:
        """The weight that stands before each position, and last the whole."""
        if self.weights is None:
            return np.arange(len(self.values) + 1, dtype=np.float64)
        return np.concatenate(([0.0], np.cumsum(self.weights)))

    def weight_from(self, cuts: Floats) -> Floats:
        """The weight at or above each cut."""
        cumulative = self.cumulative()
        return np.asarray(cumulative[-1] - cumulative[np.searchsorted(self.values, cuts)])

    def share_below(self, cuts: Floats) -> Floats:
        """The share of the weight below each cut, a tie counting half."""
        cumulative = self.cumulative()
        below, through = (cumulative[np.searchsorted(self.values, cuts, side)] for side in _SIDES)
        return np.asarray((below + through) / (2 * cumulative[-1]))

    def sums(self, column: Floats, edges: Integers) -> tuple[Floats, Floats]:
        """The weight, and the weighted sum of `column`, between strictly rising positions."""
        if self.weights is None:
            return np.diff(edges).astype(np.float64), np.add.reduceat(column, edges[:-1])
        starts = edges[:-1]
        return np.add.reduceat(self.weights, starts), np.add.reduceat(column * self.weights, starts)


def ordered(values: Floats, weights: Floats | None) -> Scores:
    """Takes over `values`, which it may sort in place."""
    if weights is None:
        values.sort()
        return Scores(values, None)
    order = np.argsort(values)
    return Scores(values[order], weights[order])


def pooled(runs: Sequence[Scores]) -> Scores:
    if len(runs) == 1:
        return runs[0]
    values = np.concatenate([run.values for run in runs])
    if all(run.weights is None for run in runs):
        return ordered(values, None)
    weights = [np.ones(len(run.values)) if run.weights is None else run.weights for run in runs]
    return ordered(values, np.concatenate(weights))


def thinned(scores: Scores, pivots: int) -> Scores:
    """At most two points a pivot: the pivot with its ties, and the mean of what lies between."""
    values, size = scores.values, len(scores.values)
    if scores.weights is None:
        positions = (_quantiles(pivots) * size).astype(np.intp)
    else:
        cumulative = np.cumsum(scores.weights)
        positions = np.searchsorted(cumulative, _quantiles(pivots) * cumulative[-1])
    chosen = values[np.minimum(positions, size - 1)]
    starts, ends = np.searchsorted(values, chosen), np.searchsorted(values, chosen, "right")
    edges = np.sort(np.concatenate(([0, size], starts, ends)))
    edges = edges[np.diff(edges, prepend=-1) > 0]
    with np.errstate(over="ignore"):
        weights, sums = scores.sums(values, edges)
    # Clipping undoes rounding, so that tied scores stay tied with those of other runs.
    return Scores(np.clip(sums / weights, values[edges[:-1]], values[edges[1:] - 1]), weights)


def auc(positives: Scores, negatives: Scores) -> float:
    """The chance that a positive outranks a negative, a tie counting half."""
    beaten = negatives.share_below(positives.values)
    return min(1.0, float(np.average(beaten, weights=positives.weights)))


def average_precision(positives: Scores, negatives: Scores) -> float:
    """The area under the precision-recall curve: the mean precision at each positive's score."""
    found, false = (side.weight_from(positives.values) for side in (positives, negatives))
    # A weight too light to show in the sum of the others leaves nothing to divide by.
    precision = np.divide(found, found + false, out=np.ones_like(found), where=false > 0)
    return min(1.0, float(np.average(precision, weights=positives.weights)))


def ks(positives: Scores, negatives: Scores) -> float:
    """The Kolmogorov-Smirnov statistic: the greatest distance between the two distributions."""
    return abs(widest_gap(positives, negatives)[1])


def widest_gap(positives: Scores, negatives: Scores) -> tuple[float, float]:
    """The cut at which the true positive rate is furthest from the false, and by how much."""
    # The gap peaks at a score of the smaller side, or just above one.
    fewer = min(positives.values, negatives.values, key=len)
    cuts = np.concatenate(([-np.inf], fewer, np.nextafter(fewer, np.inf)))
    found, false = positives.weight_from(cuts), negatives.weight_from(cuts)
    gaps = found / found[0] - false / false[0]
    at = np.abs(gaps).argmax()
    return float(cuts[at]), float(gaps[at])


def true_positive_rates(positives: Scores, negatives: Scores, at: Floats) -> Floats:
    """The height of the ROC curve at these false positive rates."""
    cumulative, found = negatives.cumulative(), positives.cumulative()
    below = (1 - at) * cumulative[-1]
    position = np.clip(np.searchsorted(cumulative, below) - 1, 0, len(negatives.values) - 1)
    cuts = negatives.values[position]
    # Between the two ends of a tie the curve is a straight line.
    low, high = (cumulative[np.searchsorted(negatives.values, cuts, side)] for side in _SIDES)
    most, least = (
        1 - found[np.searchsorted(positives.values, cuts, s)] / found[-1] for s in _SIDES
    )
    along = np.divide(high - below, high - low, out=np.ones_like(at), where=high > low)
    return np.where(at < 1, least + (most - least) * along, 1.0)


@cache
def _quantiles(count: int) -> Floats:
    """Closer together in the tails, where one class's stragglers meet the bulk of the other."""
    return np.asarray((1 - np.cos(np.linspace(0, np.pi, count))) / 2)
