"""The thresholds that do best by accuracy, balanced accuracy, F1 or the cost of mistakes."""

from dataclasses import dataclass
from typing import NamedTuple, NotRequired

import numpy as np
from typing_extensions import TypedDict

from core.arrays import Floats
from core.metrics.ranking import Scores

# The roundest come first, and win ties. The far ends serve rare classes.
_TAIL = np.concatenate([np.arange(10, 100) / 10**digits for digits in range(3, 8)])
_GRID = np.concatenate(
    ([0.5], np.arange(1, 10) / 10, np.arange(1, 100) / 100, _TAIL, np.round(1 - _TAIL, 7))
)


class Costs(NamedTuple):
    false_positive: float
    false_negative: float


@dataclass(frozen=True)
class Threshold:
    """A threshold, and the `value` that it gives to the figure that it is best for."""

    threshold: float
    value: float
    precision: float | None
    recall: float


class BestThresholds(TypedDict):
    """The threshold that does best by each figure.

    `cost` comes with `cost_fp` or `cost_fn`, and its `value` is the mean cost of a row.
    """

    accuracy: Threshold
    balanced_accuracy: Threshold
    f1: Threshold
    cost: NotRequired[Threshold]


def best_thresholds(
    positives: Scores, negatives: Scores, costs: Costs | None, *, exact: bool
) -> BestThresholds:
    """Scores are log-probabilities. Only if `exact` are thresholds off a fixed grid tried."""
    thresholds = _GRID
    if exact:
        # A best cut always lies between a positive and the next negative down.
        lower = np.searchsorted(negatives.values, positives.values)
        beneath = np.where(lower > 0, np.exp(negatives.values[lower - 1]), 0)
        between = (np.exp(positives.values) + beneath) / 2
        above_all = (1 + np.exp(negatives.values[-1:])) / 2
        thresholds = np.concatenate((thresholds, between, above_all))
        thresholds = thresholds[(thresholds > 0) & (thresholds < 1)]
    cuts = np.concatenate(([-np.inf], np.log(thresholds)))
    found, false = positives.weight_from(cuts), negatives.weight_from(cuts)
    wanted, unwanted, found, false = found[0], false[0], found[1:], false[1:]

    def best(values: Floats, sign: int = 1) -> Threshold:
        at = int((sign * values).argmax())
        called = float(found[at] + false[at])
        precision = float(found[at]) / called if called else None
        recall = float(found[at] / wanted)
        return Threshold(float(thresholds[at]), float(values[at]), precision, recall)

    chosen = BestThresholds(
        accuracy=best((found + unwanted - false) / (wanted + unwanted)),
        balanced_accuracy=best((found / wanted + 1 - false / unwanted) / 2),
        f1=best(2 * found / (wanted + found + false)),
    )
    if costs:
        cost = costs.false_positive * false + costs.false_negative * (wanted - found)
        chosen["cost"] = best(cost / (wanted + unwanted), sign=-1)
    return chosen
