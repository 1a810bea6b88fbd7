"""The centre and scale that each numeric column is fitted in, and the unit of its penalty."""

from dataclasses import replace

import numpy as np

from core.arrays import Floats
from core.data import moments
from core.data.labels import Labelled, Piece
from core.terms.columns import Columns
from core.terms.encoding import Encoding


def choose_basis(
    data: Labelled, columns: Columns, *, standardize: bool, penalised: bool
) -> tuple[Encoding, Floats]:
    """The encoding, and what each design column's weight is multiplied by in the penalty."""
    encoding, numeric = columns.encoding, columns.encoding.numeric
    mean, deviation = encoding.mean[numeric], encoding.deviation[numeric]
    origin, unit = np.zeros(len(numeric)), np.ones(len(numeric))
    if standardize or (encoding.degree > 1 and not penalised):
        origin, unit = _standard_units(data, columns, mean, deviation)

    if encoding.degree > 1 and penalised and not standardize:
        centre, scale = np.zeros(len(numeric)), np.ones(len(numeric))
    elif encoding.degree > 1:
        centre, scale = origin, unit
    else:
        # A column that already lies around zero, at a sane scale, is used as it stands: if all
        # do, the table needs no copy.
        centre = np.where(np.abs(mean) > 4 * deviation, mean, 0)
        extreme = (deviation > 1e9) | ((deviation < 1e-9) & (deviation > 0))
        scale = np.where(extreme, deviation, 1)
        if data.sparse:
            centre[np.abs(mean) < 1e3 * deviation] = 0

    if centre.any() or (scale != 1).any():
        full_centre, full_scale = encoding.centre.copy(), encoding.scale.copy()
        full_centre[numeric], full_scale[numeric] = centre, scale
        encoding = replace(encoding, centre=full_centre, scale=full_scale)
    units = np.ones(encoding.width)
    units[1 : len(numeric) + 1] = np.clip(unit / scale, 1e-100, 1e100)
    units[0] = 0
    return encoding, units


@np.errstate(invalid="ignore", divide="ignore")
def _standard_units(
    data: Labelled, columns: Columns, mean: Floats, deviation: Floats
) -> tuple[Floats, Floats]:
    """The mean and deviation; for a two-valued column, the lower value and the difference."""
    ends = data.pieces.reduce(_extremes, moments.merge_extremes)
    low, high = ends[:, columns.stored[columns.encoding.numeric]]
    high = -high
    # A variance reaches (mean - low)(high - mean) only if every value is at one end or the other.
    slack = 1e-9 + 1e-15 * np.abs(mean) / np.minimum(mean - low, high - mean)
    two_valued = ((mean - low) / deviation) * ((high - mean) / deviation) <= 1 + slack
    unit = np.where(two_valued, high - low, deviation)
    return np.where(two_valued, low, mean), np.where(deviation > 0, unit, 1)


def _extremes(piece: Piece) -> Floats:
    return moments.extremes(piece.table.numbers)
