"""The reply of /evaluate."""

from dataclasses import dataclass

from core.metrics.summary import Metrics
from core.notices import Notice


@dataclass(frozen=True)
class Evaluation(Metrics):
    """How a model does on the rows that were sent. Null marks a figure that they do not give."""

    model_id: str
    notices: list[Notice]
