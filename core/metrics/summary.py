"""How well probabilities match labels, summarised from a `Tally`.

Metrics are stored with a model, so by default they hold no row's score: curves and thresholds
stand on fixed grids, and a calibration bin covers several rows. An `exact` tally is for a reply
to the rows' owner: it keeps every score, and its summary is free of those limits.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from core.arrays import Floats
from core.data.table import Label
from core.metrics import ranking
from core.metrics.calibration import CalibrationBin, calibration
from core.metrics.tally import Count, Tally, as_count
from core.metrics.thresholds import BestThresholds, Costs, best_thresholds

MAX_MATRIX_CLASSES = 100
MAX_CURVE_CLASSES = 10
MAX_MISTAKES = 10

# Closer together near zero, where a good model's curve does its climbing.
_FALSE_POSITIVE_RATES = np.round(np.linspace(0, 1, 41) ** 2, 6)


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


@dataclass(frozen=True, kw_only=True)
class Metrics:
    """Weighted figures; null marks one that does not exist for these rows, or was not recorded.

    `pr_auc` is average precision, and `ks` the Kolmogorov-Smirnov statistic. The confusion matrix
    has a row for each actual class, for up to 100 classes. With more than two, `auc`, `pr_auc`,
    `ks` and `roc` are means over the classes present, each against the rest, `brier` is a sum over
    the classes, and `calibration` is that of the predicted class.
    """

    rows: int
    accuracy: float | None
    log_loss: float | None
    auc: float | None
    pr_auc: float | None = None
    brier: float | None = None
    ks: float | None = None
    threshold: float | None
    confusion_matrix: list[list[Count]] | None
    common_mistakes: list[Mistake]
    per_class: list[ClassMetrics]
    calibration: list[CalibrationBin]
    roc: Roc | None
    best_thresholds: BestThresholds | None


def summarise(tally: Tally, classes: Sequence[Label], costs: Costs | None = None) -> Metrics:
    """`classes` are in the order of the tally's labels; `costs` adds a threshold for them."""
    size, binary = len(classes), len(classes) == 2
    confusion = np.zeros((size, size))
    confusion.flat[tally.cells] = tally.cell_weights
    total = float(confusion.sum())

    areas: list[float | None] = [None] * size
    curves: dict[int, Floats] = {}
    precisions, gaps, best = [], [], None
    for code, runs in enumerate(tally.rankings):
        own, rest = map(ranking.pooled, runs)
        if len(own.values) and len(rest.values):
            areas[code] = ranking.auc(own, rest)
            precisions.append(ranking.average_precision(own, rest))
            gaps.append(ranking.ks(own, rest))
            curves[code] = ranking.true_positive_rates(own, rest, _FALSE_POSITIVE_RATES)
            if binary:
                areas[1] = areas[0]
                best = best_thresholds(own, rest, costs, exact=tally.exact)

    drawn = curves if 2 < size <= MAX_CURVE_CLASSES else {}
    sums = confusion.diagonal().tolist(), confusion.sum(1).tolist(), confusion.sum(0).tolist()
    per_class = [
        ClassMetrics(
            label=classes[code],
            support=as_count(actual),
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
        pr_auc=_ratio(sum(precisions), len(precisions)),
        brier=_ratio(tally.squared_error, 2 * total if binary else total),
        ks=_ratio(sum(gaps), len(gaps)),
        threshold=tally.threshold if binary else None,
        confusion_matrix=(
            [[as_count(cell) for cell in row] for row in confusion.tolist()]
            if size <= MAX_MATRIX_CLASSES
            else None
        ),
        common_mistakes=_mistakes(tally, classes),
        per_class=per_class,
        calibration=calibration(tally),
        roc=_roc(np.mean(list(curves.values()), axis=0)) if curves else None,
        best_thresholds=best,
    )


def _mistakes(tally: Tally, classes: Sequence[Label]) -> list[Mistake]:
    actual, predicted = np.divmod(tally.cells, len(classes))
    wrong = np.flatnonzero(actual != predicted)
    worst = wrong[np.argsort(-tally.cell_weights[wrong], kind="stable")[:MAX_MISTAKES]]
    return [
        Mistake(
            classes[actual[at]], classes[predicted[at]], as_count(float(tally.cell_weights[at]))
        )
        for at in worst
    ]


def _roc(rates: Floats) -> Roc:
    return Roc([0.0, *_FALSE_POSITIVE_RATES.tolist()], [0.0, *rates.round(4).tolist()])


def _ratio(part: float, whole: float) -> float | None:
    return part / whole + 0.0 if whole and math.isfinite(part / whole) else None
