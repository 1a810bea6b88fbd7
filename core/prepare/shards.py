"""Cutting rows into pieces for threads, and encoding pieces as cache-sized blocks."""

from functools import partial

import numpy as np

from core.arrays import Floats
from core.blocks import Block, Shard
from core.effort import Shape
from core.encoding import Encoding
from core.errors import DataError
from core.loss import Loss
from core.objective import Sample
from core.parts import LocalParts, Parts
from core.prepare.labels import Labelled, Piece
from core.table import Categories, Examples

_CELLS_WORTH_A_THREAD = 400_000
_CELLS_A_PIECE = 6_000_000
_BLOCK_CELLS = 1 << 19

_SAMPLE_SHARE = 1 / 32
_SAMPLE_ROWS_A_TERM = 40
_SAMPLE_ROWS = 4_000


def split(examples: Examples) -> Parts[Examples]:
    """The pieces depend on the data alone, so that the sums are the same on every machine."""
    table, labels, weights = examples.table, examples.labels, examples.weights
    cells = table.numbers.size + table.rows * (4 * len(table.categories) + 10)
    lengths = {table.rows, *(len(v) for v in (labels and labels.codes, weights) if v is not None)}
    if cells < _CELLS_WORTH_A_THREAD or len(lengths) > 1:
        return LocalParts([examples])
    count = min(2 * -(-cells // (2 * _CELLS_A_PIECE)), 32)
    runs = (slice(table.rows * i // count, table.rows * (i + 1) // count) for i in range(count))
    return LocalParts(
        [
            Examples(
                table.take(run),
                labels and Categories(labels.codes[run], labels.levels),
                None if weights is None else weights[run],
            )
            for run in runs
        ]
    )


def shape_of(data: Labelled, encoding: Encoding) -> Shape:
    if data.sparse and encoding.keeps_sparse:
        entries = data.pieces.reduce(_entries, int.__add__)
        return Shape(data.rows, encoding.width, 0, entries / data.rows, sparse=True)
    return Shape(data.rows, encoding.width, encoding.first_slot, len(encoding.categorical), False)


@np.errstate(over="ignore", invalid="ignore")
def encode(encoding: Encoding, loss: Loss, shape: Shape, piece: Piece) -> Shard:
    rows = len(piece.labels)
    # A block should fit the cache, yet be tall enough to repay its results, which are as wide
    # as the design.
    tallest = _BLOCK_CELLS // (shape.dense + 4 * loss.outputs + 4)
    tallest = max(tallest, (50 if shape.stored else 4) * shape.width)
    count = -(-rows // tallest)
    blocks = []
    for index in range(count):
        run = slice(rows * index // count, rows * (index + 1) // count)
        table, labels, weights = piece if count == 1 else piece.take(run)
        design = encoding.encode(table, training=True).design
        if encoding.degree > 1 and not np.abs(design.dense).max(initial=0) < 1e140:
            raise DataError(
                "not_finite", "the columns' products overflow; lower degree, or set standardize"
            )
        blocks.append(Block(design, labels, loss.targets(labels), weights))
    return blocks


def draw_sample(data: Labelled, encoding: Encoding, loss: Loss, shape: Shape) -> Sample | None:
    """A share of the rows, with rare classes kept whole; None if the data is too small to gain."""
    size = max(_SAMPLE_SHARE * shape.rows, _SAMPLE_ROWS_A_TERM * shape.width, _SAMPLE_ROWS)
    if 3 * size > shape.rows:
        return None
    counts = data.counts.sum(axis=0)
    rates = np.clip(size / (2 * len(counts) * counts), size / shape.rows, 1)
    draw = partial(_draw, encoding, loss, shape, rates)
    shards = data.pieces.map_with(draw, range(len(data.counts)))
    return Sample(shards, int(rates @ counts), float(1 / rates.min()))


def _draw(
    encoding: Encoding, loss: Loss, shape: Shape, rates: Floats, piece: Piece, seed: int
) -> Shard:
    chance = np.random.default_rng(seed).random(len(piece.labels), np.float32)
    table, labels, weights = piece.take(np.flatnonzero(chance < rates.take(piece.labels)))
    weights = (1 if weights is None else weights) / rates[labels]
    return encode(encoding, loss, shape, Piece(table, labels, weights))


def _entries(piece: Piece) -> int:
    return int(piece.table.numbers.size)
