"""What term groups offer to be drawn: curves over the data's spread, heat maps, and words."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from app.report import frame, wording
from app.report.charts import Chart, Line
from app.report.frame import Frame
from app.report.palette import Palette
from core.arrays import Floats
from core.model import Model
from core.terms.axes import Axis
from core.terms.drawings import Surface, Words
from core.terms.inputs import Inputs

MOST_CURVES, MOST_PAIRS, MOST_TEXTS = 40, 40, 4

_MOST_DOWN, _MOST_ACROSS = 16, 8
_MOST_WORDS, _MOST_WORDS_OF_A_CLASS = 15, 8
_BINS = 30
# The least that a curve's scale spans each way, so that a faint one looks faint.
_LEAST_REACH = 0.5


@dataclass(frozen=True)
class Curve:
    """`bars` are the histogram's (x, width, height); `blank` is what a blank adds."""

    title: str
    chart: Chart
    bars: list[tuple[float, float, float]]
    blank: float | None


@dataclass(frozen=True)
class HeatMap:
    """`cells` has a row for each of `down`: the log-odds that the class `code` gains there."""

    titles: list[str]
    down: list[str]
    across: list[str]
    cells: list[list[float]]
    code: int


@dataclass(frozen=True)
class WordList:
    """The words that most favour the class `code`, and by what log-odds."""

    code: int
    words: list[tuple[str, float]]


@dataclass(frozen=True)
class Shapes:
    """The largest come first. `terms` are the design columns that all this stands in for."""

    curves: list[Curve]
    pairs: list[HeatMap]
    texts: list[tuple[str, list[WordList]]]
    omitted: int
    terms: list[slice]


@np.errstate(all="ignore")
def draw(model: Model, palette: Palette) -> Shapes:
    encoding, inputs = model.encoding, model.encoding.inputs
    weights = model.weights - model.weights.mean(axis=0) * model.loss.coupled
    offered = [
        (span, group.drawings(weights[:, span].clip(-1e6, 1e6)))
        for group, span in zip(encoding.groups, encoding.spans, strict=True)
    ]
    drawings = [drawing for _, some in offered for drawing in some]
    surfaces = sorted(
        (d for d in drawings if isinstance(d, Surface)), key=lambda d: -_variances(d).sum()
    )
    curves, pairs = (
        [s for s in surfaces if _is_curve(s, inputs) == kind] for kind in (True, False)
    )
    texts = [d for d in drawings if isinstance(d, Words)]
    curves, pairs, texts = curves[:MOST_CURVES], pairs[:MOST_PAIRS], texts[:MOST_TEXTS]
    return Shapes(
        [_curve(curve, inputs, palette) for curve in curves],
        [_heat_map(pair, inputs) for pair in pairs],
        [(inputs.names[text.column], _word_lists(text, palette)) for text in texts],
        len(drawings) - len(curves) - len(pairs) - len(texts),
        [span for span, some in offered if some],
    )


def _is_curve(surface: Surface, inputs: Inputs) -> bool:
    axis, *others = surface.axes
    return not others and axis.column not in inputs.levels and len(axis.knots) > 1


def _variances(surface: Surface) -> Floats:
    """Each classifier's, as if the axes were independent."""
    shares = reduce(np.multiply.outer, (np.array(axis.shares) for axis in surface.axes)).ravel()
    return np.asarray(np.square(surface.log_odds).reshape(-1, len(shares)) @ shares)


def _curve(surface: Surface, inputs: Inputs, palette: Palette) -> Curve:
    (axis,), log_odds = surface
    knots, percentiles, binary = np.array(axis.knots), axis.percentiles, len(log_odds) == 1
    # Outliers would squeeze the rest of the curve into a corner.
    ends = percentiles if percentiles and percentiles[0] < percentiles[-1] else axis.knots
    xs = [ends[0], *(knot for knot in axis.knots if ends[0] < knot < ends[-1]), ends[-1]]
    rows = log_odds[[0] if binary else palette.codes, : len(knots)]
    ys = np.array([np.interp(xs, knots, row) for row in rows])
    title, low, high = axis.title(inputs), min(ys.min(), -_LEAST_REACH), max(ys.max(), _LEAST_REACH)
    plot = Frame(
        frame.dates(title, xs[0], xs[-1])
        if _is_date(axis, inputs)
        else frame.numbers(title, xs[0], xs[-1], least_step=float(np.all(knots % 1 == 0))),
        frame.numbers("log-odds", 1.1 * low, 1.1 * high),
        height=270,
    )
    colours = ["main"] if binary else map(palette.colour, palette.codes)
    lines = [Line(plot.path(xs, y), colour) for y, colour in zip(ys.tolist(), colours, strict=True)]
    heights = _histogram(percentiles, np.linspace(xs[0], xs[-1], _BINS + 1)) * 0.3 * plot.down
    width = plot.across / _BINS
    bars = [
        (round(n * width, 1), round(width - 1, 1), round(h, 1))
        for n, h in enumerate(heights.tolist())
    ]
    blank = float(log_odds[0, -1]) if binary and axis.extra else None
    return Curve(title, Chart(plot, lines, []), bars, blank)


def _histogram(percentiles: Sequence[float], edges: Floats) -> Floats:
    """The rows between each two edges, as a share of the most; the outer bins are open-ended."""
    if not percentiles:
        return np.empty(0)
    below = np.interp(edges[1:-1], percentiles, np.linspace(0, 1, len(percentiles)))
    heights = np.diff(below, prepend=0, append=1)
    return np.asarray(heights / heights.max())


def _heat_map(surface: Surface, inputs: Inputs) -> HeatMap:
    row, axes = int(_variances(surface).argmax()), list(surface.axes)
    cells = surface.log_odds[row].reshape(axes[0].size, -1)
    if cells.shape[1] > len(cells):  # A page has more room downwards.
        axes, cells = axes[::-1], cells.T
    labels = [[""], [""]]
    for place, (axis, room) in enumerate(zip(axes, (_MOST_DOWN, _MOST_ACROSS), strict=False)):
        chosen = np.flatnonzero(axis.shares)
        if len(chosen) > room and axis.column in inputs.levels:
            chosen = np.sort(np.argsort(axis.shares)[-room:])
        elif len(chosen) > room:
            chosen = chosen[np.linspace(0, len(chosen) - 1, room).round().astype(int)]
        cells, names = cells.take(chosen, axis=place), _knot_labels(axis, inputs)
        labels[place] = [names[knot] for knot in chosen.tolist()]
    titles, code = [axis.title(inputs) for axis in axes], row + (len(surface.log_odds) == 1)
    return HeatMap(titles, labels[0], labels[1], cells.tolist(), code)


def _knot_labels(axis: Axis, inputs: Inputs) -> Sequence[str]:
    if levels := inputs.levels.get(axis.column):
        slots = [*levels.names, *["rare"] * levels.pooled, "blank"]
        return [*(slots[int(knot)] for knot in axis.knots), "other"]
    if _is_date(axis, inputs):
        return [*(f"{wording.moment(knot):%Y-%m-%d}" for knot in axis.knots), "blank"]
    return [*(wording.figure(knot, 4) for knot in axis.knots), "blank"]


def _is_date(axis: Axis, inputs: Inputs) -> bool:
    return inputs.kinds[axis.column] == "date" and not axis.part


def _word_lists(text: Words, palette: Palette) -> list[WordList]:
    by_class, room = {1: text.log_odds[0], 0: -text.log_odds[0]}, _MOST_WORDS
    if len(text.log_odds) > 1:
        by_class, room = {c: text.log_odds[c] for c in palette.codes}, _MOST_WORDS_OF_A_CLASS
    lists = []
    for code, own in by_class.items():
        # A rare word's effect is mostly chance, so words are chosen by their sway over all rows.
        chosen = np.argsort(-own * np.sqrt(text.shares))[:room]
        ranked = chosen[np.argsort(-own[chosen])].tolist()
        lists.append(
            WordList(code, [(text.words[at], float(own[at])) for at in ranked if own[at] > 0])
        )
    return lists
