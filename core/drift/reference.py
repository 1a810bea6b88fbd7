"""What a model keeps of its training rows, to compare later rows with: counts, and no row."""

from dataclasses import dataclass

# The cells of a histogram: these three, and then its bins.
MISSING, UNSEEN, OUT_OF_RANGE, FIRST_BIN = range(4)
MAX_BINS = 20
WIDTH = FIRST_BIN + MAX_BINS

MAX_COLUMNS = 500


@dataclass(frozen=True)
class Histogram:
    """`counts` are training rows: missing, unseen, out of range, then each bin's. Empty if unknown.

    A number's bins part at `edges`, and it is out of range beyond `bounds`. A category's bins are
    its levels or, past 20, runs of them. `spare` is the part of each count that fresh rows may
    give to unseen levels by chance. A text, a vector or a list of tags is counted by its length.
    """

    name: str
    counts: tuple[int, ...] = ()
    edges: tuple[float, ...] = ()
    bounds: tuple[float, float] | None = None
    spare: tuple[int, ...] = ()


@dataclass(frozen=True)
class Reference:
    """The columns that are watched, and the score: P(y = 1), or else the greatest probability.

    One that is not `measured` on the rows was worked out from the model's means and shares.
    """

    columns: tuple[Histogram, ...] = ()
    score: Histogram = Histogram("score")
    measured: bool = False
