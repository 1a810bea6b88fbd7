"""A model's reference: from a sample of its training rows, or failing those from the model."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from core.arrays import Floats, Integers
from core.data import moments
from core.data.counts import fewest_rows
from core.data.labels import Labelled, Piece
from core.drift import cuts
from core.drift.bins import Bins, arrays_of
from core.drift.counting import count_scores, scores_of
from core.drift.reference import FIRST_BIN, MAX_COLUMNS, MISSING, Histogram, Reference
from core.model import Model
from core.stats.importance import Importance
from core.terms.inputs import Inputs

# A sample has about this many cells of the watched columns, within these numbers of rows.
_CELLS, _FEWEST_ROWS, _MOST_ROWS = 1 << 19, 2_000, 10_000
_SPARSE_COLUMNS = 100
# By Chebyshev's inequality, at most 1% of any rows lie this many deviations from their mean.
_DEVIATIONS = 10


class _Sample(NamedTuple):
    """`numbers` is (watched numbers × rows), with NaN for a gap; `slots` is flat."""

    numbers: Floats
    slots: Integers
    scores: Floats


def measure(model: Model, data: Labelled, ranking: Sequence[Importance] | None) -> Reference:
    """Each row counts once, whatever its weight, as each row that is scored will."""
    inputs = model.encoding.inputs
    watched = _watched(inputs, ranking, _SPARSE_COLUMNS if data.sparse else MAX_COLUMNS)
    bins = Bins(inputs, Reference(tuple(watched)))
    wanted = np.clip(_CELLS // max(len(watched), 1), _FEWEST_ROWS, _MOST_ROWS)
    rate = min(wanted / data.rows, 1)
    drawn = data.pieces.map_with(partial(_draw, rate), range(len(data.counts)))
    samples = drawn.reduce(partial(_read, model, bins.places), list.__add__)
    numbers, slots, scores = (np.concatenate(each, axis=-1) for each in zip(*samples, strict=True))

    by_slot = np.bincount(slots, minlength=inputs.slot_starts[-1])
    histograms = _with_levels(watched, inputs, bins, by_slot.astype(float), rate)
    ends = moments.extremes(numbers.T)
    places = bins.places[bins.places < len(inputs.numeric)]
    ends[:, len(places) :] = 0  # No length is out of range.
    if rate < 1 and len(places):
        extremes = partial(_extremes, inputs, places)
        ends[:, : len(places)] = data.pieces.reduce(extremes, moments.merge_extremes)
    numbers.sort(axis=1)
    for row, values, (least, minus_most) in zip(bins.rows, numbers, ends.T.tolist(), strict=True):
        present = values[: values.searchsorted(np.nan)]
        edges = cuts.edges(present)
        counts = [0] * FIRST_BIN + np.diff([0, *present.searchsorted(edges), len(present)]).tolist()
        counts[MISSING] = len(values) - len(present)
        bounds = cuts.bounds(present, least, -minus_most)
        histograms[row] = Histogram(watched[row].name, tuple(counts), edges, bounds)
    edges = cuts.edges(np.sort(scores))
    score = Histogram("score", _trimmed(count_scores(edges, scores)), edges)
    return Reference(tuple(histograms), score, measured=True)


def estimate(inputs: Inputs, ranking: Sequence[Importance] | None, rows: int | None) -> Reference:
    """For a model that came with none. `rows` is how many its shares and deviations count."""
    watched = _watched(inputs, ranking, MAX_COLUMNS)
    if not rows:
        return Reference(tuple(watched))
    bins = Bins(inputs, Reference(tuple(watched)))
    shares = [share for column in inputs.categorical for share in inputs.levels[column].shares]
    histograms = _with_levels(watched, inputs, bins, np.array(shares) * rows, 1)
    for row, column in zip(bins.rows, bins.columns, strict=True):
        mean, reach = float(inputs.mean[column]), _DEVIATIONS * float(inputs.deviation[column])
        if -np.inf < mean - reach < mean + reach < np.inf:
            counts = (0,) * FIRST_BIN + (0, rows)
            histograms[row] = Histogram(watched[row].name, counts, (mean - reach, mean + reach))
    return Reference(tuple(histograms))


def _watched(inputs: Inputs, ranking: Sequence[Importance] | None, most: int) -> list[Histogram]:
    """The columns in use, in order; of too many, those that matter most."""
    names = list(inputs.required)
    if len(names) > most and ranking:
        chosen = {entry.column for entry in ranking[:most]}
        names = [name for name in names if name in chosen]
    return list(map(Histogram, names[:most]))


def _with_levels(
    watched: list[Histogram], inputs: Inputs, bins: Bins, by_slot: Floats, rate: float
) -> list[Histogram]:
    """`by_slot` has each slot's rows, among a share `rate` of all.

    Fresh rows have unseen levels about as often as training rows had a level with just enough
    rows to be named (Good and Turing). Over twice that may be given up, by all levels alike.
    """
    spare = np.zeros(len(by_slot))
    for column, start in zip(inputs.categorical.tolist(), inputs.slot_starts, strict=False):
        levels = inputs.levels[column]
        named, fewest = slice(start, start + len(levels.names)), fewest_rows(levels)
        rows = by_slot[named]
        total = 2 * rows[rows < fewest + 0.5].sum() + 3 * fewest
        spare[named] = min(total / max(len(rows), 1), 0.9 * fewest * rate)
    slots = np.arange(len(by_slot))
    counts = bins.count_slots(slots, by_slot)
    spared = np.minimum(bins.count_slots(slots, spare), counts)
    return [
        replace(histogram, counts=_trimmed(own), spare=_trimmed(few)) if own.any() else histogram
        for histogram, own, few in zip(watched, counts, spared, strict=True)
    ]


def _trimmed(counts: Integers) -> tuple[int, ...]:
    return tuple(counts[: np.flatnonzero(counts).max(initial=-1) + 1].tolist())


def _draw(rate: float, piece: Piece, seed: int) -> Piece:
    """At random, since evenly spaced rows could keep in step with a cycle in the data."""
    if rate == 1:
        return piece
    rows, random = len(piece.labels), np.random.default_rng(seed)
    size = int(rows * rate + random.random())
    return piece.take(np.sort(random.choice(rows, size, replace=False, shuffle=False)))


def _read(model: Model, places: Integers, piece: Piece) -> list[_Sample]:
    prediction = model.predict(piece.table)
    columns = []
    for numbers, gaps, _ in map(arrays_of, prediction.cells):
        values = numbers[:, places]
        values = values if isinstance(values, np.ndarray) else values.toarray()
        if gaps is not None:
            values[gaps[:, places]] = np.nan
        columns.append(values.T)
    slots = np.concatenate([cells.slots.ravel() for cells in prediction.cells])
    return [_Sample(np.hstack(columns), slots, scores_of(prediction.probabilities))]


def _extremes(inputs: Inputs, places: Integers, piece: Piece) -> Floats:
    """Over every row, so that none that was trained on is ever out of range."""
    numbers, picked = piece.table.numbers, inputs.bind(piece.table).numbers
    positions = places if picked is None else np.arange(numbers.shape[1])[picked][places]
    if piece.table.sparse or 2 * len(positions) < numbers.shape[1]:
        return moments.extremes(numbers[:, positions])
    return moments.extremes(numbers)[:, positions]
