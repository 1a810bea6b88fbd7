"""Counts of scored rows beside the reference: how far each column has moved, and which to name."""

import math
from dataclasses import dataclass

import numpy as np

from core.arrays import Floats, Integers
from core.drift.reference import MISSING, OUT_OF_RANGE, UNSEEN, WIDTH, Histogram
from core.errors import some
from core.model import Model
from core.notices import Notice, notice

LEAST_PSI = 0.1
# A loose bound on the chance that fresh rows like the training ones have any column named.
_FALSE_ALARM = 0.001
_LEAST_SHARE = 1e-4


@dataclass(frozen=True)
class ScoreDrift:
    """Of P(y = 1) or, with more than two classes, of the greatest probability."""

    psi: float | None


@dataclass(frozen=True)
class ColumnDrift:
    """`psi` is the population stability index. Rates are shares of the rows."""

    name: str
    psi: float | None
    missing_rate: float | None
    unseen_rate: float | None
    out_of_range_rate: float | None


@dataclass(frozen=True)
class Drift:
    """Some rows beside the training rows. `drifted` names columns, the worst first."""

    rows: int
    score: ScoreDrift
    columns: list[ColumnDrift]
    drifted: list[str]
    notices: list[Notice]


def compare(model: Model, histograms: Integers) -> Drift:
    """`histograms` are those of `Counts`."""
    reference, inputs = model.reference, model.encoding.inputs
    rows = int(histograms[0].sum())
    columns, drifted = [], {}
    # Such a number's bins say only whether it is near its mean, and not how often it was blank.
    rough = set() if reference.measured else {inputs.names[c] for c in model.bins.columns}
    had_gaps = {inputs.names[c] for c in inputs.incomplete.tolist()}
    for histogram, counts in zip(reference.columns, histograms[1:].astype(float), strict=True):
        name = histogram.name
        missing, unseen, far = (
            float(counts[cell]) / rows if rows else None for cell in (MISSING, UNSEEN, OUT_OF_RANGE)
        )
        if name in rough and name in had_gaps:
            counts[MISSING] = 0
        psi = None
        if histogram.counts and counts.any():
            expected = _expected(histogram, counts)
            psi = _psi(expected, counts)
            if psi >= LEAST_PSI and _beyond_chance(expected, counts, len(reference.columns)):
                drifted[name] = psi
        if name in rough:
            psi = far = None
        columns.append(ColumnDrift(name, psi, missing, unseen, far))
    known = rows and reference.score.counts
    score = _psi(_padded(reference.score.counts), histograms[0].astype(float)) if known else None
    worst_first = sorted(drifted, key=drifted.__getitem__, reverse=True)
    return Drift(rows, ScoreDrift(score), columns, worst_first, _lacks(model))


def _expected(histogram: Histogram, seen: Floats) -> Floats:
    """The training counts, with as much of their `spare` moved to unseen as `seen` calls for."""
    counts, spare = _padded(histogram.counts), _padded(histogram.spare)
    if spare.any():
        excess = seen[UNSEEN] / seen.sum() * counts.sum() - counts[UNSEEN]
        moved = spare * np.clip(excess / spare.sum(), 0, 1)
        counts -= moved
        counts[UNSEEN] += moved.sum()
    return counts


def _psi(expected: Floats, seen: Floats) -> float:
    """Σ (q - p) ln(q / p). Half a row a bin, spread as all the rows are, steadies small counts."""
    both = expected + seen
    prior = both / both.sum() * np.count_nonzero(both) / 2
    p, q = (((c + prior) / (c + prior).sum()).clip(_LEAST_SHARE) for c in (expected, seen))
    return float((q - p) @ np.log(q / p))


def _beyond_chance(expected: Floats, seen: Floats, tests: int) -> bool:
    """A G-test of two samples, against Laurent and Massart's bound on the tail of χ²."""
    table = np.array([expected, seen])
    alike = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    filled = table > 0
    statistic = 2 * table[filled] @ np.log(table[filled] / alike[filled])
    freedom, rarity = np.count_nonzero(alike[0]) - 1, math.log(tests / _FALSE_ALARM)
    return bool(statistic > freedom + 2 * math.sqrt(freedom * rarity) + 2 * rarity)


def _padded(counts: tuple[int, ...]) -> Floats:
    return np.array(counts + (0,) * (WIDTH - len(counts)), float)


def _lacks(model: Model) -> list[Notice]:
    reference, notices = model.reference, []
    if not reference.measured:
        lacking = "no PSI, and no column can be named as drifted"
        if any(histogram.counts for histogram in reference.columns):
            lacking = "no PSI for numbers or the score, and a number is named only if it moves far"
        message = (
            "This model was imported, or trained by an earlier release, and has no histograms of "
            f"its training rows. So nothing is out of range, there is {lacking}. Train it again "
            "to have them."
        )
        notices.append(notice("no_reference", message))
    watched = {histogram.name for histogram in reference.columns}
    if others := [name for name in model.encoding.required if name not in watched]:
        message = f"Watched only through the score: {some(others, len(others))}."
        notices.append(notice("unwatched_column", message, others))
    return notices
