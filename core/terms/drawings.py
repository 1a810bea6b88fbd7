"""What a group offers the report in place of its coefficients, where those mean little singly."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from core.arrays import Floats

if TYPE_CHECKING:
    from core.terms.axes import Axis


class Surface(NamedTuple):
    """Log-odds at the knots of a curve, (K × size), or of a pair, (K × size × size)."""

    axes: Sequence["Axis"]
    log_odds: Floats


class Words(NamedTuple):
    """Whole words or phrases of a column, and how far each moves the log-odds, (K × words).

    `shares` says how many of the training rows have each, (words,).
    """

    column: int
    words: Sequence[str]
    log_odds: Floats
    shares: Floats


Drawing = Surface | Words
