"""Which curves and pairs the residuals call for, judged without fitting them.

A candidate's `gain` is the log of a Bayes factor: how much likelier the residuals are with it than
without, at the best of a few scales. It follows from the log-likelihood's slope and curvature in
each of the candidate's terms.
"""

from collections.abc import Sequence
from functools import partial
from operator import add
from typing import NamedTuple

import numpy as np

from core.arrays import Floats, Integers
from core.data.labels import Labelled, Piece
from core.flexible.prior import Evidence, squared_weights
from core.flexible.smooths import Grid, nearest_points
from core.objective.loss import Loss
from core.terms.encoding import Encoding

_CURVE_SCALES = 0.004 * 4.0 ** np.arange(5)
_PAIR_SCALES = 0.001 * 4.0 ** np.arange(5)
# By how much a gain must beat the log of the odds against it.
_MARGIN = 1.0
# A pair is judged by the products of its axes' first few functions.
_FUNCTIONS = 6
_CELLS_AT_ONCE = 1 << 20


class Gains(NamedTuple):
    """For each candidate, its gain and the scale that gives it."""

    gains: Floats
    scales: Floats


def curve_gain(evidence: Evidence, terms: Integers, variances: Floats, overlap: float) -> float:
    """For the wiggles `terms` of a curve, which are in the design but held at zero."""
    own = Evidence(evidence.slope[:, terms], evidence.curvature[:, terms] * overlap)
    shape = variances * np.sqrt(variances / variances[0])
    return float(_gains(own, _CURVE_SCALES[:, None, None] * shape).sum(axis=(1, 2)).max())


def pair_gains(
    data: Labelled,
    rows: float,
    encoding: Encoding,
    loss: Loss,
    theta: Floats,
    grids: Sequence[Grid],
) -> Gains:
    """For every two of the grids, as (grids × grids). `rows` is the `effective_rows` of the data.

    The curvature is taken from the squared residuals, which stays true where the model is wrong.
    """
    sums = partial(_sums, encoding, loss, theta, grids, data.unbalance, data.fractional)
    slopes, curvatures = data.pieces.reduce(sums, add)
    unit = rows / float(data.weights.sum())
    spreads = np.sqrt(np.concatenate([grid.basis.variances[:_FUNCTIONS] for grid in grids]))
    shape = np.outer(spreads, spreads)
    evidence = Evidence(unit * slopes, unit**2 * curvatures)
    gains = np.array([_gains(evidence, scale * shape).sum(axis=0) for scale in _PAIR_SCALES])
    firsts = np.cumsum([0, *(min(len(g.basis.variances), _FUNCTIONS) for g in grids[:-1])])
    gains = np.add.reduceat(np.add.reduceat(gains, firsts, axis=1), firsts, axis=2)
    return Gains(gains.max(axis=0), _PAIR_SCALES[gains.argmax(axis=0)])


def admit(gains: Floats, admitted: int, most: int) -> list[int]:
    """The places of the best candidates, as long as each one's gain beats the odds against it.

    Those are the number still out to the number `admitted`. So among thousands of candidates the
    first needs strong evidence, and in a table where most help, the rest need little.
    """
    order = np.argsort(-gains, kind="stable")[:most]
    ranks = np.arange(len(order))
    odds = (len(gains) - ranks + 1) / (admitted + ranks + 1)
    beats = gains[order] > np.maximum(_MARGIN + np.log(odds), 0)
    return order[np.logical_and.accumulate(beats)].tolist()  # type: ignore[no-any-return]


def _gains(evidence: Evidence, variances: Floats) -> Floats:
    spread = evidence.curvature * variances
    return (np.square(evidence.slope) * variances / (1 + spread) - np.log1p(spread)) / 2


def _sums(
    encoding: Encoding,
    loss: Loss,
    theta: Floats,
    grids: Sequence[Grid],
    unbalance: Floats,
    fractional: bool,
    piece: Piece,
) -> Floats:
    """Over the rows, each product of two functions times the residual; and the squares of those."""
    tables = [grid.table[:, :_FUNCTIONS].T.astype(np.float32) for grid in grids]
    width = sum(map(len, tables))
    sums = np.zeros((2, loss.outputs, width, width))
    step = int(_CELLS_AT_ONCE / (width + encoding.stored + encoding.dense_width))
    for start in range(0, len(piece.labels), step):
        batch = piece.take(slice(start, start + step))
        design, cells, _ = encoding.encode(batch.table, training=True)
        residuals = loss.losses(design.scores(theta), loss.targets(batch.labels))[1]
        points = nearest_points(encoding.inputs, grids, cells)
        values = np.concatenate([t.take(p, axis=1) for t, p in zip(tables, points, strict=True)])
        # Single precision could not hold the weights as they were given.
        largest = 1.0 if batch.weights is None else float(batch.weights.max())
        weights = 1.0 if batch.weights is None else batch.weights / largest
        squares = squared_weights(unbalance, fractional, batch) / largest**2
        for k, residual in enumerate(residuals):
            pulls = values * (residual * weights).astype(np.float32)
            spreads = np.square(values) * (np.abs(residual) * np.sqrt(squares)).astype(np.float32)
            sums[0, k] += np.dot(pulls, values.T).astype(float) * largest
            sums[1, k] += np.dot(spreads, spreads.T).astype(float) * largest**2
    return sums
