"""The decision boundary of a two-feature model, over the counts of its training rows."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from app.report import frame
from app.report.contours import outlines
from app.report.frame import Frame, Scale
from app.report.palette import Palette
from core.arrays import Floats
from core.data.table import Numbers, Table
from core.errors import DataError
from core.model import Model
from core.scorer import Asked, Scorer
from core.stats.boundary import Axis, Boundary

_SAMPLES = 140
# The model is sampled a little past the plot, so that outlines close out of sight.
_OVERHANG = 0.02
_SHADES = (0.75, 0.9)
_CLASSES_IN_CELL = 4
_MOST_OUTLINED = 30


@dataclass(frozen=True)
class Area:
    path: str
    colour: str
    outlined: bool


@dataclass(frozen=True)
class Dot:
    x: float
    y: float
    radius: float
    colour: str


@dataclass(frozen=True)
class Regions:
    frame: Frame
    areas: list[Area]
    dots: list[Dot]
    boundary: Boundary


def draw(model: Model, boundary: Boundary, palette: Palette) -> Regions:
    plot = Frame(_scale(model, boundary.x), _scale(model, boundary.y), width=520, height=420)
    return Regions(
        plot, _areas(model, boundary, plot, palette), _dots(boundary, plot, palette), boundary
    )


def _scale(model: Model, axis: Axis) -> Scale:
    is_date = model.encoding.required[axis.name] == "date"
    return (frame.dates if is_date else frame.numbers)(axis.name, axis.lower, axis.upper)


def _areas(model: Model, boundary: Boundary, plot: Frame, palette: Palette) -> list[Area]:
    xs, ys = _samples(model, boundary.x, boundary.y), _samples(model, boundary.y, boundary.x)
    grid = np.meshgrid(xs, ys, indexing="ij")
    try:
        logs = model.log_probabilities(_table(model, (boundary.x, boundary.y), grid))
    except DataError:  # Scores overflow in the plot's corners.
        return []
    if not logs.size:
        return []
    logs = logs.reshape(-1, len(xs), len(ys))

    def area(field: Floats, code: int, outlined: bool) -> Area:
        loops = (
            plot.path(
                np.interp(loop[:, 0], np.arange(len(xs)), xs).tolist(),
                np.interp(loop[:, 1], np.arange(len(ys)), ys).tolist(),
            )
            for loop in outlines(field)
        )
        return Area("".join(f"{loop}Z" for loop in loops), palette.colour(code), outlined)

    if len(logs) == 2:
        lead = logs[1] - logs[0]
        cut = _logit(model.threshold)
        shades = [
            area(sign * lead - max(_logit(shade), sign * cut), code, outlined=False)
            for code, sign in enumerate((-1, 1))
            for shade in _SHADES
        ]
        return [*shades, area(cut - lead, 0, outlined=False), area(lead - cut, 1, outlined=True)]
    runner_up, best = np.partition(logs, -2, axis=0)[-2:]
    winners = Counter(logs.argmax(axis=0).ravel().tolist())
    return [
        area(logs[code] - np.where(logs[code] == best, runner_up, best), code, outlined=True)
        for code, _ in winners.most_common(_MOST_OUTLINED)
    ]


def _samples(model: Model, axis: Axis, other: Axis) -> Floats:
    """Even steps along an axis, without those outside a transform's domain."""
    shares = np.linspace(-_OVERHANG, 1 + _OVERHANG, _SAMPLES)
    values = axis.lower + shares * (axis.upper - axis.lower)
    table = _table(model, (axis, other), [values, np.full(_SAMPLES, np.nan)])
    (batch,) = Scorer(model, Asked()).score(table, faults={})
    return np.delete(values, list(batch.faults))


def _table(model: Model, axes: Sequence[Axis], cells: Sequence[Floats]) -> Table:
    columns = {
        axis.name: Numbers(values.ravel(), model.encoding.required[axis.name])
        for axis, values in zip(axes, cells, strict=True)
    }
    return Table.from_columns(columns, cells[0].size)


def _logit(probability: float) -> float:
    if 0 < probability < 1:
        return math.log(probability / (1 - probability))
    return math.copysign(math.inf, probability - 0.5)


def _dots(boundary: Boundary, plot: Frame, palette: Palette) -> list[Dot]:
    """A dot for each class in a cell, its area growing with the count."""
    cells: dict[tuple[int, int], list[tuple[int, int]]] = defaultdict(list)
    for column, row, code, rows in boundary.counts:
        cells[column, row].append((rows, code))
    most = max((rows for *_, rows in boundary.counts), default=1)
    width, height = plot.across / boundary.cells, plot.down / boundary.cells
    largest = 0.55 * min(width, height)
    smallest = largest * max(0.25, min(0.68, most**-0.25))
    dots = []
    for (column, row), present in cells.items():
        shown = sorted(present, reverse=True)[:_CLASSES_IN_CELL]
        aside = 0.22 if len(shown) > 1 else 0
        for place, (rows, code) in enumerate(sorted(shown, key=lambda entry: entry[1])):
            angle = 2 * math.pi * (place / len(shown) + 3 / 8)
            x = (column + 0.5 + aside * math.cos(angle)) * width
            y = plot.down - (row + 0.5 + aside * math.sin(angle)) * height
            radius = smallest + (largest - smallest) * math.sqrt((rows - 1) / max(most - 1, 1))
            dots.append(Dot(round(x, 1), round(y, 1), round(radius, 1), palette.colour(code)))
    return sorted(dots, key=lambda dot: -dot.radius)
