"""What a Hessian costs, counted in passes over the data. It steers speed, never the answer.

The figures are nanoseconds on one core of a current machine; only their ratios matter.
"""

from math import inf
from typing import NamedTuple

# The most terms for which a whole Hessian is ever formed.
MAX_DENSE_TERMS = 5_000
_MOST_CELLS = 60_000_000


class Shape(NamedTuple):
    """A design's size. `stored` counts a row's category codes or, if `sparse`, its entries.

    `levels` are the design columns of the category that has the most. With `lookup`, some codes
    stand for many terms each, so that no Hessian is worth forming.
    """

    rows: int
    width: int
    dense: int
    stored: float
    sparse: bool
    levels: slice | None = None
    lookup: bool = False


class CostModel(NamedTuple):
    """What a pass takes, and the passes that Hessians cost (infinite if they are too large).

    `separate` buys a Hessian for each classifier, and `exact` the whole objective's. The
    former are bordered ones if `levels` names a category's design columns.
    """

    pass_time: float
    separate: float
    exact: float
    favours_single_precision: bool
    favours_half_the_rows: bool
    levels: slice | None


def estimate_costs(shape: Shape, outputs: int, terms: int, coupled: bool) -> CostModel:
    """For a θ of (`outputs` × `terms`), over some or all of a design's columns."""
    rows, width, dense, stored, sparse, levels, lookup = shape
    row = dense * (0.25 + 0.05 * outputs) + stored * (1 + 0.7 * outputs) + 5 * outputs
    pass_time = rows * row + 20 * width * outputs + 50_000
    if lookup:
        return CostModel(pass_time, inf, inf, False, False, None)
    single = not stored and rows * dense > 200_000
    half = not stored and terms > 500 and rows > 12 * terms

    share = min(1.0, 1.5 * terms / width)
    dense, stored = int(dense * share), stored * share
    row = dense * (0.008 * dense + 0.7 + 0.5 * stored) + stored**2 * (5 if sparse else 1.5) + 5
    if outputs > dense / 2 and not stored:
        # The classifiers share the products of the columns.
        row = dense**2 * (0.4 / outputs + 0.015) + 3
    gram = rows * row + 10 * terms**2 + 8_000
    fits = terms <= MAX_DENSE_TERMS and outputs * terms**2 <= _MOST_CELLS
    whole = gram + 0.008 * terms**3 if fits else inf
    others = width - (levels.stop - levels.start if levels else 0)
    fits = others <= MAX_DENSE_TERMS and outputs * width * others <= _MOST_CELLS
    bordered = rows * (row + 10 * stored) + width * others * (10 + 0.02 * others) + 500_000
    if not (levels and fits and bordered < whole):
        bordered, levels = inf, None
    separate = exact = pass_time / 2 + outputs * min(whole, bordered)
    if coupled:
        size = outputs * terms
        joint = outputs * (outputs + 1) / 2 * 1.5 * gram + 0.008 * size**3
        exact = joint if size <= MAX_DENSE_TERMS else inf
    return CostModel(pass_time, separate / pass_time, exact / pass_time, single, half, levels)
