"""Sums over the rows of one piece, taken a cache-sized batch at a time.

These are the only functions that touch the training matrix while a solver runs. θ, and any
vector or step, is (K × width), over all the design's columns. Rows count by their weights.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from core.arrays import Floats, Integers
from core.matrix.blocks import Dense
from core.matrix.bordered import add_bordered_grams
from core.matrix.design import Design
from core.objective.loss import Loss, Softmax


class Batch(NamedTuple):
    """`weights` is None for all 1, (rows,), or (classifiers × rows) for several folds at once."""

    design: Design
    labels: Integers
    targets: NDArray[Any]
    weights: Floats | None
    groups: Integers | None = None

    def weigh(self, values: Floats) -> Floats:
        """`values` (K × rows) times the weights, in place."""
        if self.weights is not None:
            values *= self.weights.astype(float, copy=False)
        return values


Batches = Sequence[Batch]

# A trial step may overflow. The line search sees a cost that is not finite, and steps back.
_quietly = np.errstate(over="ignore", invalid="ignore")


def add(a: tuple[Any, ...], b: tuple[Any, ...]) -> tuple[Any, ...]:
    """Two pieces' tuples of sums, merged."""
    return tuple(x + y for x, y in zip(a, b, strict=True))


@_quietly
def cost(loss: Loss, theta: Floats, batches: Batches) -> float:
    """The sum of the losses."""
    losses = (b.weigh(loss.losses(b.design.scores(theta), b.targets)[0]).sum() for b in batches)
    return float(sum(losses))


@_quietly
def log_loss(loss: Loss, theta: Floats, batches: Batches) -> float:
    """The summed loss of the probabilities that a model reports, which one-vs-all normalises."""
    if loss.coupled or loss.outputs == 1:
        return cost(loss, theta, batches)
    total = 0.0
    for batch in batches:
        weights = batch.weigh(np.ones(len(batch.labels)))
        rows = np.flatnonzero(weights)
        logs = loss.log_probabilities(batch.design.scores(theta).take(rows, axis=1))
        total -= float(logs[batch.labels[rows], np.arange(len(rows))] @ weights[rows])
    return total


@_quietly
def cost_and_gradient(loss: Loss, theta: Floats, batches: Batches) -> tuple[float, Floats]:
    """The sum of the losses, and its gradient (K × width)."""
    total, gradient = 0.0, np.zeros(theta.shape)
    for batch in batches:
        losses, slopes = loss.losses(batch.design.scores(theta), batch.targets)
        total += float(np.add.reduce(batch.weigh(losses), axis=None))
        gradient += batch.design.transposed_times(batch.weigh(slopes))
    return total, gradient


@_quietly
def hessian_times(loss: Loss, theta: Floats, vector: Floats, batches: Batches) -> Floats:
    """The Hessian at θ times `vector`, as (K × width)."""
    product = np.zeros(theta.shape)
    for batch in batches:
        slopes = loss.hessian_times(batch.design.scores(theta), batch.design.times(vector))
        product += batch.design.transposed_times(batch.weigh(slopes))
    return product


@_quietly
def hessian_arrowhead(loss: Loss, theta: Floats, batches: Batches) -> Floats:
    """Each classifier's Hessian's first row, and its diagonal: (2 × K × width)."""
    parts = np.zeros((2, *theta.shape))
    for batch in batches:
        curvatures = batch.weigh(loss.curvatures(batch.design.scores(theta)))
        parts[0] += batch.design.transposed_times(curvatures)
        parts[1] += batch.design.squares(curvatures)
    return parts


@_quietly
def hessians(
    loss: Loss, theta: Floats, columns: Integers | None, single: bool, joint: bool, batches: Batches
) -> Floats:
    """Each classifier's Hessian over n `columns` (None: all), as (K × n × n).

    If `joint`, the mixed ones follow, for k < l, negated. `single` allows single precision.
    """
    outputs, width = len(theta), theta.shape[1] if columns is None else len(columns)
    grams = np.zeros((outputs * (outputs + 1) // 2 if joint else outputs, width, width))
    for run in _tall_runs(batches, width):
        scores = _side_by_side([batch.design.scores(theta) for batch in run])
        batch = _joined(run, columns, np.float32 if single else np.float64)
        design = batch.design
        design.add_grams(batch.weigh(loss.curvatures(scores)), grams[:outputs], single=single)
        if joint and isinstance(loss, Softmax):
            start = outputs
            for mixed in loss.couplings(scores):
                design.add_grams(batch.weigh(mixed), grams[start : start + len(mixed)])
                start += len(mixed)
    return grams


@_quietly
def bordered_hessians(
    loss: Loss, theta: Floats, levels: slice, batches: Batches
) -> tuple[Floats, ...]:
    """Each classifier's Hessian, in the parts that `add_bordered_grams` has."""
    count = levels.stop - levels.start
    outputs, others = len(theta), theta.shape[1] - count
    shapes = (count,), (count, others), (others, others)
    parts = tuple(np.zeros((outputs, *shape)) for shape in shapes)
    for batch in batches:
        curvatures = batch.weigh(loss.curvatures(batch.design.scores(theta)))
        add_bordered_grams(batch.design, levels, curvatures, *parts)
    return parts


@_quietly
def largest_change(loss: Loss, theta: Floats, step: Floats, batches: Batches) -> float:
    """The furthest that a step moves any row's log-odds."""
    moves = (loss.changes(b.design.scores(theta), b.design.times(step)).max() for b in batches)
    return float(max(moves, default=0.0))


@_quietly
def moments(width: int, batches: Batches) -> Floats:
    """The weighted sums of the design's columns, and of their squares: (2 × width)."""
    sums = np.zeros((2, width))
    for batch in batches:
        weights = batch.weigh(np.ones((1, len(batch.labels))))
        sums += batch.design.transposed_times(weights)[0], batch.design.squares(weights)[0]
    return sums


@_quietly
def gram(width: int, damped: bool, batches: Batches) -> Floats:
    """XᵀX (width × width) with no weights, so that counts add up exactly.

    If `damped`, rows with outliers are scaled down, which leaves the rank as it is but stops
    them from drowning the others.
    """
    total = np.zeros((1, width, width))
    for batch in (_joined(run, None, np.float64) for run in _tall_runs(batches, width)):
        dense, weights = batch.design.dense, np.ones((1, len(batch.labels)))
        if damped and dense.size:
            some = dense[:: len(dense) // 256 + 1]
            middle = np.median(some, axis=0)
            spread = np.median(np.abs(some - middle), axis=0)
            distance = np.abs(dense - middle) / np.where(spread > 0, 100 * spread, np.inf)
            weights /= np.square(distance.max(axis=1).clip(1, 1e100))
        batch.design.add_grams(weights, total)
    return total[0]  # type: ignore[no-any-return]


def _tall_runs(batches: Batches, width: int) -> Iterator[Batches]:
    """Dense batches in runs tall enough to repay a result of width² cells."""
    if not batches:
        return
    step = -(-4 * width // len(batches[0].labels)) if batches[0].design.all_dense else 1
    yield from (batches[start : start + step] for start in range(0, len(batches), step))


def _joined(run: Batches, columns: Integers | None, precision: type[np.floating]) -> Batch:
    """One batch for Gram matrices, which need no targets."""
    designs = [batch.design if columns is None else batch.design.select(columns) for batch in run]
    if len(run) == 1:
        return run[0]._replace(design=designs[0])
    weights = [batch.weights for batch in run if batch.weights is not None]
    dense: NDArray[Any] = np.concatenate([design.dense for design in designs], dtype=precision)
    return run[0]._replace(
        design=Design([Dense(dense)], len(dense)),
        labels=np.concatenate([batch.labels for batch in run]),
        weights=_side_by_side(weights) if weights else None,
    )


def _side_by_side(arrays: list[Floats]) -> Floats:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays, axis=-1)
