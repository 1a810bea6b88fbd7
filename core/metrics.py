"""How well probabilities match labels: `tally` each part, `merge` the tallies, `summarise`.

Metrics are stored with a model, so by default they hold no row's score: curves and thresholds
stand on fixed grids, and a calibration bin covers several rows. An `exact` tally is for a reply
to the rows' owner: it keeps every score, and its summary is free of those limits.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from core import ranking
from core.arrays import Floats, Integers, Mask
from core.ranking import Scores
from core.table import Label

Count: TypeAlias = int | float
Runs: TypeAlias = tuple[Scores, ...]

MAX_MATRIX_CLASSES = 100
MAX_CURVE_CLASSES = 10
MAX_MISTAKES = 10
MIN_BIN_ROWS = 5

_BINS = 10
_BIN_EDGES = np.log(np.arange(1, _BINS) / _BINS)
# Closer together near zero, where a good model's curve does its climbing.
_FALSE_POSITIVE_RATES = np.round(np.linspace(0, 1, 41) ** 2, 6)
# The roundest come first, and win ties. The far ends serve rare classes.
_TAIL = np.concatenate([np.arange(10, 100) / 10**digits for digits in range(3, 8)])
_THRESHOLDS = np.concatenate(
    ([0.5], np.arange(1, 10) / 10, np.arange(1, 100) / 100, _TAIL, np.round(1 - _TAIL, 7))
)


@dataclass(frozen=True)
class Roc:
    """Points on a ROC curve."""

    false_positive_rate: list[float]
    true_positive_rate: list[float]


@dataclass(frozen=True)
class ClassMetrics:
    """One class against the rest. `roc` is given for three to ten classes."""

    label: Label
    support: Count
    precision: float | None
    recall: float | None
    f1: float | None
    auc: float | None
    roc: Roc | None


@dataclass(frozen=True)
class Mistake:
    """How often one class was taken for another."""

    actual: Label
    predicted: Label
    count: Count


@dataclass(frozen=True)
class CalibrationBin:
    """Rows given a probability from `lower` to `upper`: its mean, and how often it came true."""

    lower: float
    upper: float
    count: Count
    predicted: float
    observed: float


@dataclass(frozen=True)
class Threshold:
    """A threshold, and the `value` that it gives to the figure that it is best for."""

    threshold: float
    value: float
    precision: float | None
    recall: float


@dataclass(frozen=True)
class BestThresholds:
    """The threshold that does best by each of three figures."""

    accuracy: Threshold
    balanced_accuracy: Threshold
    f1: Threshold


@dataclass(frozen=True)
class Metrics:
    """Weighted figures; null marks one that does not exist for these rows.

    The confusion matrix has a row for each actual class, for up to 100 classes. With more than
    two, `auc` and `roc` are means over the classes present, each against the rest, and
    `calibration` is that of the predicted class.
    """

    rows: int
    accuracy: float | None
    log_loss: float | None
    auc: float | None
    threshold: float | None
    confusion_matrix: list[list[Count]] | None
    common_mistakes: list[Mistake]
    per_class: list[ClassMetrics]
    calibration: list[CalibrationBin]
    roc: Roc | None
    best_thresholds: BestThresholds | None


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


def summarise(tally: Tally, classes: Sequence[Label]) -> Metrics:
    size, binary = len(classes), len(classes) == 2
    confusion = np.zeros((size, size))
    confusion.flat[tally.cells] = tally.cell_weights
    total = float(confusion.sum())

    areas: list[float | None] = [None] * size
    curves: dict[int, Floats] = {}
    best = None
    for code, runs in enumerate(tally.rankings):
        own, rest = map(ranking.pooled, runs)
        if len(own.values) and len(rest.values):
            areas[code] = ranking.auc(own, rest)
            curves[code] = ranking.true_positive_rates(own, rest, _FALSE_POSITIVE_RATES)
            if binary:
                areas[1] = areas[0]
                best = _best_thresholds(own, rest, tally.exact)

    drawn = curves if 2 < size <= MAX_CURVE_CLASSES else {}
    sums = confusion.diagonal().tolist(), confusion.sum(1).tolist(), confusion.sum(0).tolist()
    per_class = [
        ClassMetrics(
            label=classes[code],
            support=_count(actual),
            precision=_ratio(right, predicted),
            recall=_ratio(right, actual),
            f1=_ratio(2 * right, actual + predicted),
            auc=areas[code],
            roc=_roc(drawn[code]) if code in drawn else None,
        )
        for code, (right, actual, predicted) in enumerate(zip(*sums, strict=True))
    ]
    known = [area for area in areas if area is not None]
    return Metrics(
        rows=tally.rows,
        accuracy=_ratio(float(confusion.trace()), total),
        log_loss=_ratio(tally.loss, total),
        auc=_ratio(sum(known), len(known)),
        threshold=tally.threshold if binary else None,
        confusion_matrix=(
            [[_count(cell) for cell in row] for row in confusion.tolist()]
            if size <= MAX_MATRIX_CLASSES
            else None
        ),
        common_mistakes=_mistakes(tally, classes),
        per_class=per_class,
        calibration=_calibration(tally.bins, tally.exact),
        roc=_roc(np.mean(list(curves.values()), axis=0)) if curves else None,
        best_thresholds=best,
    )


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
    bins = np.zeros((4, _BINS))
    bins[0] = np.diff(edges)
    filled = np.flatnonzero(bins[0])
    bins[1:3, filled] = scores.sums(np.exp(scores.values), np.append(edges[filled], size))
    bins[3] = outcome * bins[1]
    return bins


def _calibration(bins: Floats, exact: bool) -> list[CalibrationBin]:
    """A bin with too few rows joins the next one; the last, the one before."""
    least = 1 if exact else MIN_BIN_ROWS
    found, start, rows = [], 0, bins[0].tolist()
    for end in range(1, _BINS + 1):
        if not rows[start]:
            start = end
        elif sum(rows[start:end]) >= least and not 0 < sum(rows[end:]) < least:
            _, weight, probability, outcome = bins[:, start:end].sum(axis=1).tolist()
            # Rounded, since one heavy row could all but be the mean.
            mean = probability / weight if exact else float(f"{probability / weight:.3g}")
            found.append(
                CalibrationBin(start / _BINS, end / _BINS, _count(weight), mean, outcome / weight)
            )
            start = end
    return found


def _best_thresholds(positives: Scores, negatives: Scores, exact: bool) -> BestThresholds:
    thresholds = _THRESHOLDS
    if exact:
        # A best cut always lies between a positive and the next negative down.
        lower = np.searchsorted(negatives.values, positives.values)
        beneath = np.where(lower > 0, np.exp(negatives.values[lower - 1]), 0)
        between = (np.exp(positives.values) + beneath) / 2
        above_all = (1 + np.exp(negatives.values[-1:])) / 2
        thresholds = np.concatenate((thresholds, between, above_all))
        thresholds = thresholds[(thresholds > 0) & (thresholds < 1)]
    cuts = np.concatenate(([-np.inf], np.log(thresholds)))
    found, false = positives.weight_from(cuts), negatives.weight_from(cuts)
    wanted, unwanted, found, false = found[0], false[0], found[1:], false[1:]

    def best(values: Floats) -> Threshold:
        at = int(values.argmax())
        precision = _ratio(float(found[at]), float(found[at] + false[at]))
        recall = float(found[at] / wanted)
        return Threshold(float(thresholds[at]), float(values[at]), precision, recall)

    return BestThresholds(
        accuracy=best((found + unwanted - false) / (wanted + unwanted)),
        balanced_accuracy=best((found / wanted + 1 - false / unwanted) / 2),
        f1=best(2 * found / (wanted + found + false)),
    )


def _mistakes(tally: Tally, classes: Sequence[Label]) -> list[Mistake]:
    actual, predicted = np.divmod(tally.cells, len(classes))
    wrong = np.flatnonzero(actual != predicted)
    worst = wrong[np.argsort(-tally.cell_weights[wrong], kind="stable")[:MAX_MISTAKES]]
    return [
        Mistake(classes[actual[at]], classes[predicted[at]], _count(float(tally.cell_weights[at])))
        for at in worst
    ]


def _roc(rates: Floats) -> Roc:
    return Roc([0.0, *_FALSE_POSITIVE_RATES.tolist()], [0.0, *rates.round(4).tolist()])


def _ratio(part: float, whole: float) -> float | None:
    return part / whole + 0.0 if whole and math.isfinite(part / whole) else None


def _count(weight: float) -> Count:
    return int(weight) if weight.is_integer() and weight < 2**53 else weight
