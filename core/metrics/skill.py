"""Whether a model does better than the base rate, judged from its recorded metrics.

A class's AUC is set against chance by the Mann-Whitney z. On held-out rows, chance gives a z near
0. On the rows of a fit of k terms, it gives a z² of about k.
"""

import math
from dataclasses import dataclass

from core.metrics.summary import Metrics

_HELD_OUT_Z = 3
_FEWEST_ROWS = 10
_ROWS_A_TERM = 10


@dataclass(frozen=True)
class Skill:
    auc: float
    beats_chance: bool


def skill(metrics: Metrics, terms: int | None, penalised: bool = False) -> Skill | None:
    """`terms` were fitted to the rows measured; None if those were held out.

    A penalty leaves fewer terms free, by an unknown amount: `penalised` gives the model the
    benefit of the doubt. Returns None if there are too few rows to tell.
    """
    classes = [(each.support, each.auc) for each in metrics.per_class if each.auc is not None]
    total = sum(support for support, _ in classes)
    if metrics.auc is None or not total:
        return None
    # Whole weights count rows. Others add no evidence, whatever their scale.
    rows = total if all(float(support).is_integer() for support, _ in classes) else metrics.rows
    shares = [(support / total, auc) for support, auc in classes]
    outside_largest = rows * (1 - max(shares)[0])
    if outside_largest < _FEWEST_ROWS - 0.5:
        return None
    z = sum(
        share * (auc - 0.5) * math.sqrt(12 * rows * share * (1 - share)) for share, auc in shares
    )
    if terms is None:
        return Skill(metrics.auc, z > _HELD_OUT_Z)
    free = min(terms, outside_largest / _ROWS_A_TERM) if penalised else terms
    # Chance passes this less than once in 1,000 fits, for any number of terms.
    return Skill(metrics.auc, z > math.sqrt(2 * free + 12))
