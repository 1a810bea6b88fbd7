"""Where the training rows of a two-feature model lie, as counts on a coarse grid.

The report draws its points from these counts, so that no row has to be stored.
"""

import math
import operator
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from core.arrays import Floats, Integers
from core.data.labels import Piece
from core.data.parts import Parts
from core.data.table import NUMERIC, Table
from core.metrics import ranking
from core.metrics.ranking import Scores

if TYPE_CHECKING:
    from core.model import Model
    from core.terms.encoding import Encoding

CELLS = 40
MAX_CLASSES_IN_CELL = 10

_PIVOTS = 200


@dataclass(frozen=True)
class Axis:
    """A column, between round bounds."""

    name: str
    lower: float
    upper: float


@dataclass(frozen=True)
class Boundary:
    """Each of `counts` is (cell along x, cell along y, index of the class, rows).

    Each axis has `cells` cells. `omitted` rows have an outlying or missing value, or are not of
    their cell's ten commonest classes.
    """

    x: Axis
    y: Axis
    cells: int
    counts: list[tuple[int, int, int, int]]
    omitted: int


def survey(parts: Parts[Piece], model: "Model") -> Boundary | None:
    """None unless the model uses two numeric columns and nothing else."""
    used = model.encoding.required
    if len(used) != 2 or not NUMERIC.issuperset(used.values()):
        return None
    spreads = parts.reduce(partial(_spreads, model.encoding), _merge_spreads)
    x, y = map(_axis, used, spreads)
    if x is None or y is None:
        return None
    count = partial(_count, model.encoding, (x, y), len(model.classes))
    totals: Integers = parts.reduce(count, operator.add)
    rows, grid = int(totals.sum()), totals[:-1].reshape(CELLS, CELLS, -1)
    np.put_along_axis(grid, np.argsort(-grid, axis=2)[..., MAX_CLASSES_IN_CELL:], 0, axis=2)
    places = np.nonzero(grid)
    counts = list(map(tuple, np.column_stack((*places, grid[places])).tolist()))
    return Boundary(x, y, CELLS, counts, omitted=rows - int(grid.sum()))


def round_step(span: float) -> float:
    """The least of 1, 2 or 5 times a power of ten that is at least `span`."""
    power = math.floor(math.log10(span))
    return next(step for digit in (1, 2, 5, 10) if (step := float(f"{digit}e{power}")) >= span)


def _columns(encoding: "Encoding", table: Table) -> list[Floats]:
    places = map(table.names.index, encoding.required)
    return [np.asarray(table.column(place)[0], float) for place in places]


def _spreads(encoding: "Encoding", piece: Piece) -> list[Scores]:
    columns = _columns(encoding, piece.table)
    return [_brief(ranking.ordered(values[np.isfinite(values)], None)) for values in columns]


def _merge_spreads(a: list[Scores], b: list[Scores]) -> list[Scores]:
    return [_brief(ranking.pooled(pair)) for pair in zip(a, b, strict=True)]


def _brief(spread: Scores) -> Scores:
    return ranking.thinned(spread, _PIVOTS) if len(spread.values) > 10 * _PIVOTS else spread


def _axis(name: str, spread: Scores) -> Axis | None:
    """Round bounds strictly around all but the outliers; None if floats cannot hold such."""
    values, cumulative = spread.values, spread.cumulative()
    if not len(values):
        return None
    # At least one row is set aside at each end, so that a small table may have an outlier too.
    tail = max(1, 0.05 * cumulative[-1]) if cumulative[-1] >= 8 else 0
    first = float(values[np.searchsorted(cumulative, tail, "right") - 1])
    last = float(values[np.searchsorted(cumulative, cumulative[-1] - tail) - 1])
    if first < last:
        reach = 1.5 * (last - first)
        values = values[(values >= first - reach) & (values <= last + reach)]
    least, most = float(values[0]), float(values[-1])
    if not 1e-300 < most - least < 1e300:
        return None
    step = round_step((most - least) / 20)
    lower = (math.ceil(least / step - 0.01) - 1) * step
    upper = (math.floor(most / step + 0.01) + 1) * step
    return Axis(name, lower, upper) if lower < least and most < upper else None


def _count(encoding: "Encoding", axes: tuple[Axis, Axis], classes: int, piece: Piece) -> Integers:
    """Rows by cell and class, flattened; last, the rows off the grid."""
    table, codes = piece.table, piece.labels
    with np.errstate(over="ignore"):
        across, up = (
            np.floor((values - axis.lower) / (axis.upper - axis.lower) * CELLS)
            for values, axis in zip(_columns(encoding, table), axes, strict=True)
        )
    inside = (across >= 0) & (across < CELLS) & (up >= 0) & (up < CELLS)
    slots = (across[inside] * CELLS + up[inside]).astype(np.intp) * classes + codes[inside]
    return np.append(np.bincount(slots, minlength=CELLS**2 * classes), len(codes) - len(slots))
