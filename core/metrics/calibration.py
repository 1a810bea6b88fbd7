"""Calibration bins of equal counts, which stay informative when one class is rare."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from core.metrics import ranking
from core.metrics.tally import Count, Tally, as_count

BINS = 10
MIN_BIN_ROWS = 5


@dataclass(frozen=True)
class CalibrationBin:
    """Rows given a probability from `lower` to `upper`: its mean, and how often it came true."""

    lower: float
    upper: float
    count: Count
    predicted: float
    observed: float


def calibration(tally: Tally) -> list[CalibrationBin]:
    """Up to ten bins of about equal weight, cut at the deciles. Tied rows share a bin.

    Unless the tally is exact, a bin covers at least five rows and its probabilities are rounded,
    so that no row's own can be read from it.
    """
    hits, misses = map(ranking.pooled, tally.forecasts)
    scores = ranking.pooled([hits, misses])
    if not (size := len(scores.values)):
        return []
    before = scores.cumulative()
    total = before[-1]
    # As NumPy's percentiles do, the deciles run from the first row to the last.
    deciles = np.arange(1, BINS) * (total - min(1, total / tally.rows)) / BINS
    lasts = np.minimum(np.searchsorted(before, deciles, "right"), size) - 1
    cuts = np.searchsorted(scores.values, scores.values[lasts], "right").tolist()

    def enough(start: int, end: int) -> bool:
        # A thinned score may stand for many rows, and then its weight shows it.
        rows = max(end - start, (before[end] - before[start]) / tally.heaviest)
        return bool(rows >= (1 if tally.exact else MIN_BIN_ROWS))

    starts = [0]
    for cut in cuts:
        if starts[-1] < cut < size and enough(starts[-1], cut) and enough(cut, size):
            starts.append(cut)
    if not enough(0, size):
        return []
    probabilities, inner = np.exp(scores.values), np.array(starts[1:], np.intp)
    weights, sums = scores.sums(probabilities, np.array([*starts, size]))
    came_true = -np.diff(hits.weight_from(np.append(scores.values[starts], np.inf)))
    bounds = [0.0, *((probabilities[inner - 1] + probabilities[inner]) / 2).tolist(), 1.0]

    def shown(probability: float) -> float:
        return float(probability if tally.exact else f"{probability:.3g}")

    return [
        CalibrationBin(shown(lower), shown(upper), as_count(weight), shown(mean), min(rate, 1.0))
        for (lower, upper), weight, mean, rate in zip(
            pairwise(bounds),
            weights.tolist(),
            (sums / weights).tolist(),
            (came_true / weights + 0.0).tolist(),
            strict=True,
        )
    ]
