"""What a flexible model may be made of, and what is stored of the parts that were chosen."""

from dataclasses import dataclass, replace
from typing import get_args

import numpy as np

from core.arrays import Floats, Integers
from core.data.labels import Labelled
from core.errors import DataError
from core.flexible.smooths import Grid, Smooths, expand
from core.options import Limits
from core.terms.axes import Axis, Part
from core.terms.bases import Basis, distributions, level_basis, number_basis
from core.terms.blanks import Blanks
from core.terms.categorical import Indicators
from core.terms.curves import Curves
from core.terms.encoding import Encoding
from core.terms.group import TermGroup
from core.terms.numeric import Linear
from core.terms.splines import Splines

# A curve's knots are fewer in a wide table, which has about so many in all.
_CURVE_KNOTS, _LEAST_KNOTS, _ALL_KNOTS = 48, 8, 12_000
_MOST_CURVES = 10_000
_PAIR_KNOTS = 12
_CURVE_STEPS, _PAIR_STEPS = 8, 4


@dataclass(frozen=True)
class Candidates:
    """`others` are the groups that stay as they are. `sides` are what pairs may be made of."""

    others: tuple[TermGroup, ...]
    curves: list[Grid]
    sides: list[Grid]


def room_for_pairs(data: Labelled, plain: Encoding, outputs: int, limits: Limits) -> int:
    """How many pairs the limits allow beside the curves. Refuses if there is no room for those."""
    numbers = len(_numbers_of(plain))
    room = limits.max_terms // outputs - plain.size - numbers * _knots_a_curve(numbers)
    refusals = {
        f"{_MOST_CURVES:,} curves": numbers > _MOST_CURVES,
        f"{limits.max_terms:,} coefficients (LOGITD_MAX_TERMS)": room < 0,
        f"{limits.max_cells:,} cells (LOGITD_MAX_CELLS)": data.rows * numbers > limits.max_cells,
    }
    for limit, broken in refusals.items():
        if broken:
            raise DataError(
                "too_many_terms",
                f"a curve for each of {numbers:,} numbers would be over the limit of {limit}; "
                "exclude some columns, or use l2=cv in place of flexible",
            )
    return room // (_PAIR_KNOTS + 1) ** 2


def find_candidates(data: Labelled, encoding: Encoding) -> Candidates:
    """Curves take the place of the numbers' own terms, and of their terms for blanks."""
    inputs, numbers = encoding.inputs, _numbers_of(encoding)
    knots = _knots_a_curve(len(numbers))
    curves, sides = [], []
    for whole in distributions(data, inputs, numbers):
        dated = inputs.kinds[whole.column] == "date"
        parts = [whole.of_part(part) for part in get_args(Part) if dated]
        for found in (whole, *(part for part in parts if len(part.values) > 1)):
            curve = number_basis(found, knots, by_rank=bool(found.part))
            # A calendar part has no terms in a plain fit, so all of them have to be earned.
            curves.append(Grid(curve._replace(plain=0) if found.part else curve, _CURVE_STEPS))
            sides.append(Grid(number_basis(found, _PAIR_KNOTS, by_rank=True), _PAIR_STEPS))

    others: list[TermGroup] = []
    for group in encoding.groups:
        if isinstance(group, Indicators):
            sides += [Grid(level_basis(inputs, c, _PAIR_KNOTS), 1) for c in group.columns.tolist()]
        if isinstance(group, Blanks):
            flagged = [c for c in group.columns.tolist() if c in inputs.words or c not in numbers]
            others += [replace(group, columns=np.array(flagged))] * bool(flagged)
        elif not isinstance(group, Linear | Curves):
            others.append(group)
    return Candidates(tuple(others), curves, [side for side in sides if len(side.basis.variances)])


def settle(group: Smooths, weights: Floats, straight: set[Grid]) -> tuple[Splines, Floats]:
    """The group to store, and its weights, both (K × width). `straight` curves have no wiggles."""
    axes: dict[Axis, int] = {}
    splines, values = [], []
    for smooth, span in zip(group.smooths, group.spans, strict=True):
        bases, own = [grid.basis for grid in smooth], weights[:, span]
        if smooth[0] in straight:
            if bases[0].axis.part:
                continue
            bases, own = [_straightened(bases[0])], own[:, : bases[0].plain]
        splines.append(tuple(axes.setdefault(basis.axis, len(axes)) for basis in bases))
        values.append(expand([basis.functions for basis in bases], own))
    columns = np.unique([axis.column for axis in axes])
    return Splines(group.inputs, columns, tuple(axes), tuple(splines)), np.hstack(values)


def _straightened(basis: Basis) -> Basis:
    """The plain functions alone, on the two knots at which the trend starts and stops."""
    axis, functions = basis.axis, basis.functions[:, : basis.plain]
    count = len(axis.knots)
    if count < 3:
        return basis._replace(functions=functions)
    trend = functions[:count, -1]
    rising = np.flatnonzero(np.diff(trend))
    ends = [int(rising[0]), int(rising[-1]) + 1]
    along, shares = (trend - trend[0]) / (trend[-1] - trend[0]), np.array(axis.shares[:count])
    split = np.round([shares @ (1 - along), shares @ along], 6).clip(0, 1).tolist()
    knots = tuple(axis.knots[end] for end in ends)
    return basis._replace(
        axis=replace(axis, knots=knots, shares=(*split, *axis.shares[count:])),
        functions=functions[[*ends, *[count] * axis.extra]],
    )


def _numbers_of(encoding: Encoding) -> Integers:
    """The columns that are to have curves."""
    columns = (g.columns for g in encoding.groups if isinstance(g, Linear | Curves))
    return np.unique(np.concatenate([np.empty(0, int), *columns]))


def _knots_a_curve(curves: int) -> int:
    return int(np.clip(_ALL_KNOTS / max(curves, 1), _LEAST_KNOTS, _CURVE_KNOTS))
