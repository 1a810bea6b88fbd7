"""Whether a model does better than the base rate, judged from its recorded metrics.

A class's AUC is set against chance by the Mann-Whitney z. On held-out rows, chance gives a z near
0. On the rows of a fit of k terms, it gives a z² of about k.
"""

import math
from dataclasses import dataclass

from core.metrics.summary import Metrics

# Folds learn from one another's rows, which can double the variance of z under chance.
_HELD_OUT_Z, _LIKELY_Z = 3 * math.sqrt(2), 2
_FEWEST_OUTSIDE_LARGEST = 10
_FEWEST_ROWS, _AMPLE_ROWS = 60, 100
_ROWS_A_TERM = 10


@dataclass(frozen=True)
class Skill:
    """`beats_chance` is beyond doubt. `likely` is less strict: enough to be worth protecting."""

    auc: float
    beats_chance: bool
    likely: bool


def skill(
    metrics: Metrics, terms: int, *, held_out: bool = False, penalised: bool = False
) -> Skill | None:
    """That of a model of this many terms; None if it had too few rows to show any.

    A penalty leaves fewer terms free, by an unknown amount: `penalised` gives the model the
    benefit of the doubt.
    """
    classes = [(each.support, each.auc) for each in metrics.per_class if each.auc is not None]
    total = sum(support for support, _ in classes)
    if metrics.auc is None or not total:
        return None
    # Whole weights count rows. Others add no evidence, whatever their scale.
    rows = total if all(float(support).is_integer() for support, _ in classes) else metrics.rows
    shares = [(support / total, auc) for support, auc in classes]
    outside_largest = rows * (1 - max(shares)[0])
    fewest = min(_FEWEST_ROWS, _ROWS_A_TERM * terms)
    if round(outside_largest) < _FEWEST_OUTSIDE_LARGEST or rows < fewest:
        return None
    z = sum(
        share * (auc - 0.5) * math.sqrt(12 * rows * share * (1 - share)) for share, auc in shares
    )
    if held_out:
        # So few rows seldom put even a good model beyond doubt.
        needed = _HELD_OUT_Z if rows >= _AMPLE_ROWS else _LIKELY_Z
        return Skill(metrics.auc, z > needed, z > _LIKELY_Z)
    free = min(terms, outside_largest / _ROWS_A_TERM) if penalised else terms
    # Chance passes this less than once in 1,000 fits, for any number of terms.
    beats_chance = z > math.sqrt(2 * free + 12)
    return Skill(metrics.auc, beats_chance, beats_chance)
