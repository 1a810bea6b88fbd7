"""Where a number's bins part, and where its range ends. Neither is a value of any row."""

import math
from statistics import NormalDist

import numpy as np

from core.arrays import Floats

_BINS = 10
_FEWEST_ROWS = 5

# A bound stands this many times the training range beyond it: more after few rows, or a long tail.
_LEAST_MARGIN, _MOST_MARGIN = 1, 15
_FEW_ROWS = 30
# A tail is followed to this normal score, which 3 values in a million pass.
_TAIL_SCORE = 4.5


def edges(values: Floats) -> tuple[float, ...]:
    """Round numbers near the deciles of rising `values`. A much repeated one gets its own bin."""
    count = len(values)
    if (bins := min(_BINS, count // _FEWEST_ROWS)) < 2:
        return ()
    deciles = values[np.arange(1, bins) * count // bins]
    starts, ends = values.searchsorted(deciles), values.searchsorted(deciles, "right")
    cuts = {*starts.tolist(), *ends[ends - starts >= count / bins / 2].tolist()}
    inner = sorted(cut for cut in cuts if _FEWEST_ROWS <= cut <= count - _FEWEST_ROWS)
    return tuple(_between(float(values[cut - 1]), float(values[cut])) for cut in inner)


def bounds(values: Floats, least: float, most: float) -> tuple[float, float] | None:
    """What fresh values will all but surely lie within, from a rising sample and the extremes."""
    span = most - least
    if not (len(values) and 0 < span < 1e300):
        return None
    below = span * _margin((least - values[::-1]) / span)
    above = span * _margin((values - most) / span)
    return (
        _between(least - 1.1 * below, least - below),
        _between(most + above, most + 1.1 * above),
    )


def _margin(values: Floats) -> float:
    """For rising values from -1 to 0. Above their 5th percentile they are taken as log-normal."""
    origin = values[len(values) // 20]
    distances = values[values.searchsorted(origin, "right") :] - origin
    if (count := len(distances)) < 3:
        return _MOST_MARGIN
    rank = int(0.99 * count)
    score = NormalDist().inv_cdf((rank + 0.5) / count)
    middle, high = math.log(distances[count // 2]), math.log(distances[rank])
    tail: float = math.exp(min(high + (high - middle) * (_TAIL_SCORE / score - 1), 10)) + origin
    return min(max(tail, _LEAST_MARGIN) * (1 + _FEW_ROWS / count), _MOST_MARGIN)


def _between(low: float, high: float) -> float:
    """A short decimal above `low`, and short of `high` if floats allow."""
    if (half := high / 2 - low / 2) <= 0:
        return high
    middle = round(low + half, -math.floor(math.log10(half)))
    return middle if low < middle < high else high
