"""Two models on the same rows: each metric's paired difference, with a 95% interval.

A row's influence on a metric is the metric's derivative in that row's weight. The variance of a
difference is the sum of the squared differences of influence (the infinitesimal jackknife). For a
mean that is the paired t-test, and for AUC it is DeLong's test.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from core.arrays import Floats, Integers
from core.metrics import ranking
from core.metrics.ranking import Scores
from core.metrics.tally import Scored

# A difference in log loss that rounding and the solver's tolerance can make.
_SAME = 1e-9


@dataclass(frozen=True)
class Difference:
    """A metric of each model, and `this` less `other` with its 95% interval."""

    this: float
    other: float
    difference: float
    ci_lower: float | None
    ci_upper: float | None


@dataclass(frozen=True)
class Differences:
    """`better` has the lower log loss; it is null if that interval includes no difference."""

    better: Literal["this", "other"] | None
    log_loss: Difference | None
    accuracy: Difference | None
    brier: Difference | None
    auc: Difference | None
    pr_auc: Difference | None
    ks: Difference | None


class _Estimate(NamedTuple):
    value: float
    influence: Floats  # (rows,)


# From the two sides' sorted scores: the influence of each positive, and of each negative.
_Influences: TypeAlias = Callable[[Scores, Scores], tuple[Floats, Floats]]


def compare(this: Scored, other: Scored) -> Differences:
    """Both hold the same rows and weights. Their classes may differ, in order or in number.

    Whole weights count repeated rows; fractional ones are sampling weights, and add no evidence.
    """
    classes, firsts = np.unique(this.labels, return_index=True)
    binary = len(this.log_probabilities) == 2
    # Each model numbers the classes in its own way, so a class is named by one of its rows.
    ranked = firsts[classes == 1] if binary else firsts
    ours, theirs = (
        _estimates(scored, scored.labels[ranked] if len(classes) > 1 else ranked[:0], binary)
        for scored in (this, other)
    )
    weights = np.ones(len(this.labels)) if this.weights is None else this.weights
    found = {
        name: _difference(ours[name], theirs[name], weights) if name in ours else None
        for name in ("log_loss", "accuracy", "brier", *_RANK_METRICS)
    }
    better: Literal["this", "other"] | None = None
    if (loss := found["log_loss"]) and loss.ci_lower is not None and loss.ci_upper is not None:
        better = "this" if loss.ci_upper < -_SAME else "other" if loss.ci_lower > _SAME else None
    return Differences(better, **found)


def _estimates(scored: Scored, ranked: Integers, binary: bool) -> dict[str, _Estimate]:
    weights = np.ones(len(scored.labels)) if scored.weights is None else scored.weights
    by_row = {
        "log_loss": scored.losses(),
        "accuracy": scored.predictions() == scored.labels,
        "brier": scored.squared_errors() / (2 if binary else 1),
    }
    found = {}
    for name, values in by_row.items():
        mean = float(np.average(values, weights=weights))
        found[name] = _Estimate(mean, (values - mean) / weights.sum())
    for code in ranked.tolist():
        scores = scored.log_probabilities[code]
        order = np.argsort(scores)
        own = scored.labels[order] == code
        sides = order[own], order[~own]
        positives, negatives = (Scores(scores[rows], weights[rows]) for rows in sides)
        for name, (metric, influences) in _RANK_METRICS.items():
            value, influence = found.get(name) or (0.0, np.zeros(len(scores)))
            for rows, part in zip(sides, influences(positives, negatives), strict=True):
                influence[rows] += part / len(ranked)
            found[name] = _Estimate(value + metric(positives, negatives) / len(ranked), influence)
    return found


@np.errstate(all="ignore")
def _difference(this: _Estimate, other: _Estimate, weights: Floats) -> Difference | None:
    from scipy.special import stdtrit

    if not np.isfinite(difference := this.value - other.value):
        return None
    repeats = bool((weights == weights.round()).all())
    rows = weights.sum() if repeats else np.float64(len(weights))
    squares = np.square(this.influence - other.influence) @ (weights if repeats else weights**2)
    margin = float(stdtrit(rows - 1, 0.975) * np.sqrt(squares * rows / (rows - 1)))
    lower, upper = (
        (difference - margin, difference + margin) if np.isfinite(margin) else (None, None)
    )
    return Difference(this.value, other.value, difference, lower, upper)


def _on_auc(positives: Scores, negatives: Scores) -> tuple[Floats, Floats]:
    beats, beaten = negatives.share_below(positives.values), positives.share_below(negatives.values)
    area = np.average(beats, weights=positives.weights)
    return (beats - area) / positives.total, (1 - beaten - area) / negatives.total


def _on_average_precision(positives: Scores, negatives: Scores) -> tuple[Floats, Floats]:
    found, false = (side.weight_from(positives.values) for side in (positives, negatives))
    precision = found / (found + false)
    shares = np.diff(positives.cumulative()) / (found + false)

    def up_to(terms: Floats, scores: Scores) -> Floats:
        """A row also moves the precision at every positive that it outranks."""
        passed = np.searchsorted(positives.values, scores.values, "right")
        return np.append(0, np.cumsum(terms))[passed]

    own = precision - np.average(precision, weights=positives.weights)
    return (
        (own + up_to(shares * (1 - precision), positives)) / positives.total,
        -up_to(shares * precision, negatives) / positives.total,
    )


def _on_ks(positives: Scores, negatives: Scores) -> tuple[Floats, Floats]:
    cut, gap = ranking.widest_gap(positives, negatives)

    def on(side: Scores, sign: float) -> Floats:
        above = side.values >= cut
        return np.asarray(sign * (above - np.average(above, weights=side.weights)) / side.total)

    return on(positives, np.sign(gap)), on(negatives, -np.sign(gap))


_RANK_METRICS: dict[str, tuple[Callable[[Scores, Scores], float], _Influences]] = {
    "auc": (ranking.auc, _on_auc),
    "pr_auc": (ranking.average_precision, _on_average_precision),
    "ks": (ranking.ks, _on_ks),
}
