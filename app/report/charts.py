"""The line charts: ROC, calibration, and cost by iteration."""

from dataclasses import dataclass

import numpy as np

from app.report import frame
from app.report.frame import Frame
from app.report.palette import Palette
from core.metrics.summary import Metrics
from core.results import FitSummary

_MOST_POINTS = 400
_MOST_MARKED = 40


@dataclass(frozen=True)
class Line:
    path: str
    colour: str


@dataclass(frozen=True)
class Chart:
    """`marks` are (x, y, radius). `diagonal` adds the line that the others are judged against."""

    frame: Frame
    lines: list[Line]
    marks: list[tuple[float, float, float]]
    diagonal: bool = False


def roc(metrics: Metrics, palette: Palette) -> Chart | None:
    if metrics.roc is None:
        return None
    plot = Frame(frame.shares("false positive rate"), frame.shares("true positive rate"))
    curves = [(e.roc, palette.colour(code)) for code, e in enumerate(metrics.per_class) if e.roc]
    lines = [
        Line(plot.path(curve.false_positive_rate, curve.true_positive_rate), colour)
        for curve, colour in curves or [(metrics.roc, "main")]
    ]
    return Chart(plot, lines, [], diagonal=True)


def calibration(metrics: Metrics) -> Chart | None:
    if not (bins := [entry for entry in metrics.calibration if entry.count > 0]):
        return None
    # The bins of a rare class would all sit in one corner of the whole square.
    highest = max(1e-9, *(max(b.predicted, b.observed) for b in bins))
    plot = Frame(
        frame.shares("predicted probability", highest),
        frame.shares("how often it came true", highest),
    )
    marks = [(plot.x_at(b.predicted), plot.y_at(b.observed), 4.0) for b in bins]
    line = Line(plot.path((b.predicted for b in bins), (b.observed for b in bins)), "main")
    return Chart(plot, [line], marks, diagonal=True)


def cost(fit: FitSummary) -> Chart | None:
    if not fit.cost_history:
        return None
    history = np.clip(fit.cost_history, 0, 1e300)
    kept = np.linspace(0, len(history) - 1, min(len(history), _MOST_POINTS)).round().astype(int)
    last = max(fit.iterations, 1)
    steps, costs = (kept * (last / max(len(history) - 1, 1))).tolist(), history[kept].tolist()
    plot = Frame(
        frame.numbers("iteration", 0, last, least_step=1),
        frame.numbers("cost J(θ)", 0, 1.08 * max(*costs, 1e-9)),
        height=280,
    )
    marks = [(plot.x_at(x), plot.y_at(y), 3.0) for x, y in zip(steps, costs, strict=True)]
    return Chart(
        plot, [Line(plot.path(steps, costs), "main")], marks * (len(marks) <= _MOST_MARKED)
    )
