"""The model card, and the list of models."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated, Any, NotRequired, TypeAlias

import orjson
from pydantic import BaseModel, ConfigDict, Field, JsonValue
from typing_extensions import TypedDict

from core.data.table import Kind, Label
from core.metrics.summary import Metrics
from core.notices import Notice
from core.options import Multiclass
from core.results import FitSummary, Inference
from core.stats.importance import Importance

_Text: TypeAlias = Annotated[str, Field(max_length=1000)]
Metadata: TypeAlias = Annotated[dict[_Text, _Text], Field(max_length=50)]


@dataclass(frozen=True)
class Identity:
    """What the store knows of a model: the name and version are those it was asked for by.

    `threshold` is that version's own, if it has one.
    """

    model_id: str
    created_at: str
    name: str | None
    version: int | None
    withheld: str | None = None
    threshold: float | None = None

    def fields(self) -> dict[str, Any]:
        """Those of `Identified`."""
        return {name: value for name, value in vars(self).items() if name != "threshold"}

    def joined(self, body: bytes, **more: object) -> bytes:
        """These fields and `more`, put at the head of the JSON object `body` without parsing it."""
        return b"".join((orjson.dumps(self.fields() | more)[:-1], b",", memoryview(body)[1:]))

    def links(self, root: str = "") -> "Links":
        path = f"{root}/models/{self.model_id}"
        predict = f"{root}/predict?model_id={self.model_id}"
        return Links(path, predict, f"{path}/evaluate", f"{path}/report", f"{path}/export")


@dataclass(frozen=True)
class Card:
    """A stored model's card: `body` is the JSON of all but its identity and links."""

    identity: Identity
    body: bytes


def timestamp() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


class Identified(BaseModel):
    model_id: str
    created_at: str = Field(json_schema_extra={"format": "date-time"})
    name: str | None
    version: int | None = Field(description="Null unless the model is a version of `name`.")
    withheld: str | None = Field(description="Why `name` was not moved to it, if it was not.")


@dataclass(frozen=True)
class Links:
    """Paths on this service."""

    card: str
    predict: str
    evaluate: str
    report: str
    export: str


class Feature(TypedDict):
    """An input column. `used` is present, and false, if it was left out of the fit."""

    name: str
    type: Kind
    used: NotRequired[bool]
    levels: NotRequired[list[str]]


class CardMetrics(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, extra="forbid")

    training: Metrics | None = Field(default=None, description="On the rows that were fitted.")
    cross_validated: Metrics | None = Field(
        default=None, description="On held-out rows, with `folds`."
    )


class CardBody(BaseModel):
    """The part of a card that never changes."""

    classes: list[Label] = Field(description="With two: [negative, positive].")
    positive: Label | None = Field(
        description="With two classes, the label whose probability is given; otherwise null."
    )
    multiclass: Multiclass
    threshold: float
    features: list[Feature] = Field(description="In the order that vectors take.")
    terms: list[str]
    coefficients: list[list[float]] = Field(
        description="One a term, in the caller's units: one row, or one a class."
    )
    fit: FitSummary | None = Field(description="Null if the model was fitted elsewhere.")
    metrics: CardMetrics
    importance: list[Importance] | None = Field(
        description="Up to 1,000 columns, largest first. Null if the training rows are not known."
    )
    inference: Inference | None
    notices: list[Notice]
    options: dict[str, JsonValue] = Field(description="The options that the fit was given.")
    metadata: Metadata = Field(description="The caller's own strings.")


class ModelCard(CardBody, Identified):
    """What a model is, and how its fit went."""

    links: Links


class SummaryBody(BaseModel):
    class_count: int
    feature_count: int
    term_count: int
    target: str | None
    rows: int | None
    converged: bool | None
    accuracy: float | None = Field(description="On the training rows, as are `log_loss` and `auc`.")
    log_loss: float | None
    auc: float | None


class ModelSummary(SummaryBody, Identified):
    """A line about a model, of bounded size."""

    served_as: list[str] = Field(description="Each `name:version` that serves it now.")


class ModelList(BaseModel):
    models: list[ModelSummary] = Field(description="Newest first.")
    next: str | None = Field(description="The path of the following page.")
