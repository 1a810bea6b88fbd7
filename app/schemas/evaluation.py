"""The reply of /evaluate."""

from dataclasses import dataclass

from core.metrics.comparison import Differences
from core.metrics.summary import Metrics
from core.notices import Notice


@dataclass(frozen=True)
class Comparison(Differences):
    """This model less the one in `against`, whose ID and notices these are, on the same rows.

    `better` has the lower log loss; it is null if that interval includes no difference.
    """

    model_id: str
    notices: list[Notice]


@dataclass(frozen=True)
class Evaluation(Metrics):
    """How a model does on the rows that were sent. Null marks a figure that they do not give."""

    model_id: str
    notices: list[Notice]
    comparison: Comparison | None
