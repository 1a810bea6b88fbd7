"""A model as data: what is stored, exported and imported."""

from math import isnan, nan
from typing import Annotated, Literal, Required

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, JsonValue, with_config
from typing_extensions import TypedDict

from app.schemas.conventions import NO_CONVENTIONS, Conventions, SpeltEncoding
from app.schemas.groups import GroupState, group_of
from app.schemas.models import (
    CardBody,
    CardMetrics,
    Feature,
    Identified,
    Identity,
    Metadata,
    ModelCard,
)
from core.data.levels import Levels
from core.data.table import Kind, Label
from core.drift.reference import Reference
from core.model import Model
from core.notices import Notice
from core.options import Multiclass
from core.results import FitSummary, Inference
from core.stats.boundary import Boundary
from core.stats.importance import Importance
from core.terms.encoding import Encoding
from core.terms.inputs import Inputs
from core.terms.registry import plain_groups

FORMAT_VERSION: Literal[2] = 2

_STRICT = ConfigDict(strict=True, allow_inf_nan=False)
_FIRST_FAULT = Field(fail_fast=True)
Matrix = Annotated[list[Annotated[list[float], _FIRST_FAULT]], _FIRST_FAULT]


@with_config(_STRICT | ConfigDict(extra="forbid"))
class EncodedFeature(TypedDict, total=False):
    """An input column. Only `name` is needed for a plain number."""

    name: Required[str]
    type: Kind
    used: Annotated[bool, Field(description="False if the column was left out of the fit.")]
    mean: Annotated[float, Field(description="Stands in for null, which is refused without it.")]
    deviation: Annotated[float, Field(ge=0, description="Its spread; the report ranks by it.")]
    flags_missing: Annotated[bool, Field(description="Whether it has an `is missing` term.")]
    words: Annotated[list[str], Field(description="Texts with terms of their own."), _FIRST_FAULT]
    levels: Annotated[list[str], Field(description="In the order of their terms."), _FIRST_FAULT]
    pooled: Annotated[bool, Field(description="Whether rare levels share one more slot.")]
    missing_level: Annotated[bool, Field(description="Whether blanks have one more slot.")]
    shares: Annotated[
        list[Annotated[float, Field(ge=0)]],
        Field(description="Each slot's share of the training rows; by default equal."),
        _FIRST_FAULT,
    ]
    exact: Annotated[bool, Field(description="Whether case and outer spaces tell levels apart.")]


class Scorer(BaseModel):
    """The part of a document that predictions need."""

    model_config = _STRICT

    format_version: Literal[2] = FORMAT_VERSION
    classes: Annotated[list[Label], _FIRST_FAULT] = Field(
        description="With two: [negative, positive]."
    )
    multiclass: Multiclass = Field("ovr", description="Required past two classes.")
    threshold: float = Field(0.5, ge=0, le=1)
    features: Annotated[list[EncodedFeature | str], _FIRST_FAULT] = Field(
        description="In the order that vectors take. A bare name is a number."
    )
    groups: Annotated[list[GroupState], _FIRST_FAULT] | None = Field(
        None,
        description="The kinds of term, each with its `columns` as places in `features`. "
        "By default, a term for each number and each level.",
    )
    offsets: Annotated[list[GroupState], _FIRST_FAULT] = Field(
        [], description="Terms that join the log-odds with a weight of 1."
    )
    weights: Matrix | None = Field(
        None, description="What scores: the intercept, then each group's. Omit it by hand."
    )
    covariance_root: Matrix | None = Field(
        None, description="For `interval`: R, where RᵀR is the covariance of all the `weights`."
    )
    reference: Reference | None = Field(
        None, description="Histograms of the training rows, for drift. Omit it by hand."
    )
    conventions: Conventions = NO_CONVENTIONS
    options: dict[str, JsonValue] = {}

    def columns(self) -> list[EncodedFeature]:
        return [{"name": f} if isinstance(f, str) else f for f in self.features]

    def encoding(self) -> Encoding:
        inputs = _inputs(self.columns())
        groups, offsets = (
            tuple(group_of(state, inputs) for state in states)
            for states in (self.groups or (), self.offsets)
        )
        if self.groups is None:
            groups = plain_groups(inputs)
        return SpeltEncoding(
            inputs, groups, offsets, conventions=self.conventions, set_aside=self._set_aside()
        )

    def _set_aside(self) -> tuple[int, ...]:
        if not self.options.get("target"):
            return ()
        aside = [name for key in ("target", "weight", "group") if (name := self.options.get(key))]
        names = self.options.get("feature_names")
        if not isinstance(names, list):
            names = [f"x{at + 1}" for at in range(len(self.features) + len(aside))]
        return tuple(map(names.index, aside)) if all(name in names for name in aside) else ()

    def to_model(self) -> Model:
        weights = np.array(self.weights, dtype=np.float64)
        root = (
            np.reshape(self.covariance_root, (-1, *weights.shape)) if self.covariance_root else None
        )
        classes, reference = tuple(self.classes), self.reference or Reference()
        return Model(
            classes, self.multiclass, self.threshold, self.encoding(), weights, root, reference
        )


class PortableModel(Scorer):
    """A model and the record of its fit. It holds no ID or name, and no training row."""

    model_config = ConfigDict(extra="forbid")

    positional: bool = Field(
        True, description="Whether it was fitted on vectors, so that its callers may send them."
    )
    terms: Annotated[list[str], _FIRST_FAULT] = Field(
        [], description="What each coefficient multiplies; by default every term, in order."
    )
    coefficients: Matrix = Field(
        description="In the caller's units, intercept first: one row, or one a class."
    )
    fit: FitSummary | None = None
    metrics: CardMetrics = CardMetrics()
    importance: Annotated[list[Importance], _FIRST_FAULT] | None = None
    inference: Inference | None = None
    notices: Annotated[list[Notice], _FIRST_FAULT] = []
    metadata: Metadata = {}
    boundary: Boundary | None = None

    @property
    def positive(self) -> Label | None:
        return self.classes[1] if len(self.classes) == 2 else None

    def card_body(self) -> CardBody:
        shared = {name: getattr(self, name) for name in CardBody.model_fields}
        shared["features"] = [_for_card(column) for column in self.columns()]
        return CardBody.model_construct(**shared)


class ModelDocument(PortableModel, Identified):
    """A stored model, with what the store knows of it."""

    def card(self) -> ModelCard:
        identity = Identity(self.model_id, self.created_at, self.name, self.version, self.withheld)
        fields = identity.fields() | vars(self.card_body())
        return ModelCard.model_construct(**fields, links=identity.links())


def describe(inputs: Inputs) -> list[EncodedFeature]:
    """The inverse of `_inputs`, leaving out what is at its default."""
    columns: list[EncodedFeature] = [
        {"name": name, "type": kind} for name, kind in zip(inputs.names, inputs.kinds, strict=True)
    ]
    for place in np.flatnonzero(~inputs.used).tolist():
        columns[place]["used"] = False
    for place in np.flatnonzero(inputs.blanks).tolist():
        columns[place]["flags_missing"] = True
    means, deviations = inputs.mean.tolist(), inputs.deviation.tolist()
    for place in [*inputs.numeric.tolist(), *inputs.sequential]:
        if not isnan(means[place]):
            columns[place]["mean"] = means[place]
        if deviations[place]:
            columns[place]["deviation"] = deviations[place]
    for place, words in inputs.words.items():
        columns[place]["words"] = list(words)
    for place, levels in inputs.levels.items():
        column = columns[place]
        column["levels"], column["shares"] = list(levels.names), list(levels.shares)
        column["pooled"], column["missing_level"] = levels.pooled, levels.missing
        column["exact"] = levels.exact
    return columns


def _inputs(columns: list[EncodedFeature]) -> Inputs:
    blanks = np.array([c.get("flags_missing", False) for c in columns], np.bool_)
    mean = np.array([c.get("mean", nan) for c in columns], np.float64)
    # Where a term of its own gives a blank its effect, the number may as well be 0.
    mean[blanks & np.isnan(mean)] = 0
    return Inputs(
        names=tuple(c["name"] for c in columns),
        kinds=tuple(c.get("type", "number") for c in columns),
        used=np.array([c.get("used", True) for c in columns], np.bool_),
        mean=mean,
        deviation=np.array([c.get("deviation", 0.0) for c in columns], np.float64),
        blanks=blanks,
        levels={place: _levels(c) for place, c in enumerate(columns) if "levels" in c},
        words={place: tuple(c["words"]) for place, c in enumerate(columns) if c.get("words")},
    )


def _levels(column: EncodedFeature) -> Levels:
    pooled, missing = column.get("pooled", False), column.get("missing_level", False)
    slots = len(column["levels"]) + pooled + missing
    shares = column["shares"] if "shares" in column else [1 / slots for _ in range(slots)]
    # Other libraries tell "Pro" from "pro", so a model from one of them does too.
    exact = column.get("exact", True)
    return Levels(tuple(column["levels"]), tuple(shares), pooled, missing, exact)


def _for_card(column: EncodedFeature) -> Feature:
    feature: Feature = {"name": column["name"], "type": column.get("type", "number")}
    if not column.get("used", True):
        feature["used"] = False
    if "levels" in column:
        feature["levels"] = column["levels"]
    return feature
