"""Sums over scored rows, small enough to merge across pieces, from which metrics follow."""

import math
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from core.arrays import Floats, Integers, Mask
from core.metrics import ranking
from core.metrics.ranking import Scores

Count: TypeAlias = int | float
Runs: TypeAlias = tuple[Scores, ...]
Sides: TypeAlias = tuple[Runs, Runs]


class Scored(NamedTuple):
    """A model's answers for labelled rows. Each method returns one value a row."""

    log_probabilities: Floats  # (classes × rows)
    labels: Integers  # (rows,), indices of classes
    weights: Floats | None  # (rows,), positive; None means one each
    threshold: float

    def predictions(self) -> Integers:
        if len(self.log_probabilities) == 2:
            return np.asarray(np.exp(self.log_probabilities[1]) >= self.threshold).view(np.int8)
        return np.asarray(self.log_probabilities.argmax(axis=0))

    def losses(self) -> Floats:
        return -np.take_along_axis(self.log_probabilities, self.labels[None], axis=0).ravel()

    def squared_errors(self) -> Floats:
        """Summed over the classes, so for two it is twice the usual (p - y)²."""
        if len(self.log_probabilities) == 2:
            return np.asarray(2 * np.square(np.exp(self.log_probabilities[1]) - self.labels))
        errors = np.exp(self.log_probabilities)
        errors[self.labels, np.arange(len(self.labels))] -= 1
        return np.asarray(np.einsum("kn,kn->n", errors, errors))


@dataclass(frozen=True)
class Tally:
    """Sums over some rows. Scores are log-probabilities, thinned unless the tally is `exact`."""

    rows: int
    heaviest: float
    loss: float
    squared_error: float
    cells: Integers  # actual × K + predicted, for the pairs that occur
    cell_weights: Floats
    # Each class's scores on its own rows and on the rest, or just the positive's; with more
    # classes, then the predicted class's where it was right and where it was wrong.
    sides: list[Sides]
    threshold: float
    exact: bool

    @property
    def rankings(self) -> list[Sides]:
        return self.sides[:-1] or self.sides

    @property
    def forecasts(self) -> Sides:
        """The probabilities whose calibration is judged: those that came true, and the rest."""
        return self.sides[-1]


def tally(scored: Scored, *, exact: bool = False) -> Tally:
    """The sums for some rows. If `exact`, every score is kept."""
    log_probabilities, labels, weights, threshold = scored
    classes, rows = log_probabilities.shape
    room = math.inf if exact else _room(classes)

    def split(scores: Floats, mask: Mask) -> Sides:
        inside, outside = (
            ranking.ordered(scores.take(rows), None if weights is None else weights.take(rows))
            for rows in (np.flatnonzero(mask), np.flatnonzero(~mask))
        )
        return _within((inside,), room, classes), _within((outside,), room, classes)

    def total(values: Floats) -> float:
        with np.errstate(over="ignore"):
            return float(values.sum() if weights is None else values @ weights)

    predicted = scored.predictions()
    if classes == 2:
        sides = [split(log_probabilities[1], labels == 1)]
    else:
        sides = [split(scores, labels == code) for code, scores in enumerate(log_probabilities)]
        sides.append(split(log_probabilities.max(axis=0), predicted == labels))
    pairs = labels.astype(np.intp) * classes + predicted
    confusion = np.bincount(pairs, weights).astype(np.float64)
    cells = np.flatnonzero(confusion)
    return Tally(
        rows=rows,
        heaviest=1.0 if weights is None else float(weights.max(initial=0)),
        loss=total(scored.losses()),
        squared_error=total(scored.squared_errors()),
        cells=cells,
        cell_weights=confusion[cells],
        sides=sides,
        threshold=threshold,
        exact=exact,
    )


def merge(a: Tally, b: Tally) -> Tally:
    """The tally of both sets of rows."""
    exact, classes = a.exact and b.exact, len(a.rankings)
    # Runs pile up before they are pooled, since each thinning costs time and a little accuracy.
    room = math.inf if exact else 4 * _room(classes)
    cells, slots = np.unique(np.concatenate((a.cells, b.cells)), return_inverse=True)
    weights = np.bincount(slots, np.concatenate((a.cell_weights, b.cell_weights)))
    return Tally(
        rows=a.rows + b.rows,
        heaviest=max(a.heaviest, b.heaviest),
        loss=a.loss + b.loss,
        squared_error=a.squared_error + b.squared_error,
        cells=cells,
        cell_weights=weights.astype(np.float64),
        sides=[
            (_within(one[0] + other[0], room, classes), _within(one[1] + other[1], room, classes))
            for one, other in zip(a.sides, b.sides, strict=True)
        ],
        threshold=a.threshold,
        exact=exact,
    )


def as_count(weight: float) -> Count:
    return int(weight) if weight.is_integer() and weight < 2**53 else weight


def _room(classes: int) -> int:
    """The most scores that a part keeps for one side of one class."""
    return max(1024, min(40_000, 1_000_000 // classes))


def _within(runs: Runs, room: float, classes: int) -> Runs:
    if sum(len(run.values) for run in runs) <= room:
        return runs
    return (ranking.thinned(ranking.pooled(runs), _room(classes) // 5),)
