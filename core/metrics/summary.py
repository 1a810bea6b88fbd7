"""How well probabilities match labels, summarised from a `Tally`.

Metrics are stored with a model, so by default they hold no row's score: curves and thresholds
stand on fixed grids, and a calibration bin covers several rows. An `exact` tally is for a reply
to the rows' owner: it keeps every score, and its summary is free of those limits.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from core.arrays import Floats
from core.data.table import Label
from core.metrics import ranking
from core.metrics.ranking import Scores
from core.metrics.tally import BINS, Tally

Count: TypeAlias = int | float

MAX_MATRIX_CLASSES = 100
MAX_CURVE_CLASSES = 10
MAX_MISTAKES = 10
MIN_BIN_ROWS = 5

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


def _calibration(bins: Floats, exact: bool) -> list[CalibrationBin]:
    """A bin with too few rows joins the next one; the last, the one before."""
    least = 1 if exact else MIN_BIN_ROWS
    found, start, rows = [], 0, bins[0].tolist()
    for end in range(1, BINS + 1):
        if not rows[start]:
            start = end
        elif sum(rows[start:end]) >= least and not 0 < sum(rows[end:]) < least:
            _, weight, probability, outcome = bins[:, start:end].sum(axis=1).tolist()
            # Rounded, since one heavy row could all but be the mean.
            mean = probability / weight if exact else float(f"{probability / weight:.3g}")
            found.append(
                CalibrationBin(start / BINS, end / BINS, _count(weight), mean, outcome / weight)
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
