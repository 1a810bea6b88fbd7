"""Cutting rows into pieces for threads, and encoding pieces as cache-sized batches."""

from functools import partial
from operator import add

import numpy as np

from core.arrays import Floats
from core.data.labels import Labelled, Piece
from core.data.parts import LocalParts, Parts
from core.data.table import Examples
from core.objective import kernels
from core.objective.cost_model import MAX_DENSE_TERMS, Shape
from core.objective.kernels import Batch, Batches
from core.objective.loss import Loss
from core.objective.objective import Sample
from core.terms.encoding import Encoding

_CELLS_WORTH_A_THREAD = 400_000
_CELLS_A_PIECE = 8_000_000
# Rows are encoded in slabs large enough for huge pages, which are far quicker to allocate.
_SLAB_CELLS = 1 << 23
_BATCH_CELLS = 1 << 19
_ALL = slice(None)

# A sample has the most rows that any of these three asks for, up to a quarter of the data.
_SAMPLE_SHARE, _SAMPLE_ROWS, _SAMPLE_ROWS_A_TERM = 1 / 64, 15_000, 40
# One with fewer rows than either of these would not repay its cost.
_LEAST_ROWS, _LEAST_ROWS_A_TERM = 4_000, 20


def split(examples: Examples) -> Parts[Examples]:
    """The pieces depend on the data alone, so that the sums are the same on every machine."""
    table, labels, weights = examples.table, examples.labels, examples.weights
    cells = table.numbers.size + table.rows * (4 * len(table.categories) + 10)
    # A text or a list costs about a cell for each character or item, which is its value.
    cells += sum(int(np.nansum(table.column(at)[0])) for at in table.sequences)
    lengths = {table.rows, *(len(v) for v in (labels and labels.codes, weights) if v is not None)}
    if cells < _CELLS_WORTH_A_THREAD or len(lengths) > 1:
        return LocalParts([examples])
    count = min(2 * -(-cells // (2 * _CELLS_A_PIECE)), 32)
    return LocalParts([examples.take(run) for run in _runs(table.rows, -(-table.rows // count))])


def shape_of(data: Labelled, encoding: Encoding) -> Shape:
    """The size of the design that the rows will make."""
    if data.sparse and encoding.keeps_sparse:
        entries = data.pieces.reduce(_entries, int.__add__)
        return Shape(data.rows, encoding.width, 0, entries / data.rows, sparse=True)
    storages = {group.storage for group in encoding.groups}
    sparse, lookup = "sparse" in storages, "lookup" in storages
    categories = (
        slice(span.start + run.start, span.start + run.stop)
        for group, span in zip(encoding.groups, encoding.spans, strict=True)
        for run in group.exclusive
    )
    levels = max(categories, key=lambda span: span.stop - span.start, default=None)
    sizes = data.rows, encoding.width, encoding.dense_width, encoding.stored
    return Shape(*sizes, sparse, levels, lookup)


@np.errstate(over="ignore", invalid="ignore")
def encode(encoding: Encoding, loss: Loss, shape: Shape, piece: Piece) -> Batches:
    """A piece's rows of the design, with their labels and weights, in cache-sized batches."""
    # A batch should fit the cache, yet be tall enough to repay its results, which are as wide
    # as the design.
    cells = shape.dense + 3 * loss.outputs + 4
    least = 50 * shape.width if shape.stored else 128
    if shape.sparse and shape.width > MAX_DENSE_TERMS:
        # Several classifiers' weights are also transposed for each batch.
        repays = 8 * min(loss.outputs, 8) * shape.width / max(shape.stored, 1)
        cells, least = cells + int(shape.stored), int(repays)
    if shape.lookup:
        # Finding a row's code takes several arrays as large as the codes.
        cells, least = cells + 8 * int(shape.stored), int(_SLAB_CELLS / 8 / shape.stored) + 1
    tallest = max(_BATCH_CELLS // cells, least)
    batches = []
    for slab in _runs(len(piece.labels), max(_SLAB_CELLS // cells, tallest)):
        table, labels, weights, groups = piece if slab is _ALL else piece.take(slab)
        design = encoding.encode(table, training=True).design
        batches += [
            Batch(
                design if run is _ALL else design.take(run),
                labels[run],
                loss.targets(labels[run]),
                None if weights is None else weights[run],
                None if groups is None else groups[run],
            )
            for run in _runs(len(labels), tallest)
        ]
    return batches


def _runs(rows: int, most: int) -> list[slice]:
    count = -(-rows // most)
    if count == 1:
        return [_ALL]
    return [slice(rows * index // count, rows * (index + 1) // count) for index in range(count)]


def draw_sample(data: Labelled, encoding: Encoding, loss: Loss, shape: Shape) -> Sample | None:
    """A share of the rows, with rare classes kept whole; None if the data is too small to gain."""
    size = max(_SAMPLE_SHARE * shape.rows, _SAMPLE_ROWS_A_TERM * shape.width, _SAMPLE_ROWS)
    size = min(size, shape.rows / 4)
    if shape.lookup or size < max(_LEAST_ROWS_A_TERM * shape.width, _LEAST_ROWS):
        return None
    counts = data.counts.sum(axis=0)
    rates = np.clip(size / (2 * len(counts) * counts), size / shape.rows, 1)
    draw = partial(_draw, encoding, loss, shape, rates)
    pieces = data.pieces.map_with(draw, range(len(data.counts)))
    sums, squares = pieces.reduce(partial(kernels.moments, shape.width), add)
    variances = squares / sums[0] - np.square(sums / sums[0])
    if not _is_fair(variances, encoding):
        return None
    return Sample(pieces, int(rates @ counts), float(1 / rates.min()), variances)


def _is_fair(variances: Floats, encoding: Encoding) -> bool:
    """Whether each column varies in the sample about as it does in the data.

    Rare levels and long tails make it false, and then a sample would mislead the solver.
    """
    expected = encoding.variances
    fair = (variances >= expected / 3) & (variances <= 3 * expected + 1e-30)
    return bool((fair | np.isnan(expected)).all())


def _draw(
    encoding: Encoding, loss: Loss, shape: Shape, rates: Floats, piece: Piece, seed: int
) -> Batches:
    chance = np.random.default_rng(seed).random(len(piece.labels), np.float32)
    drawn = piece.take(np.flatnonzero(chance < rates.take(piece.labels)))
    weights = (1 if drawn.weights is None else drawn.weights) / rates[drawn.labels]
    return encode(encoding, loss, shape, drawn._replace(weights=weights))


def _entries(piece: Piece) -> int:
    return int(piece.table.numbers.size)
