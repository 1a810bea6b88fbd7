"""Requests that carry labelled rows: training and evaluation."""

from dataclasses import fields
from typing import TYPE_CHECKING, Annotated, Self

import orjson
from pydantic import BaseModel, BeforeValidator, Field, model_validator

from app.schemas.models import Metadata
from app.schemas.options import model_of
from app.schemas.rows import (
    NUMERIC,
    Frame,
    LabelValue,
    Names,
    Record,
    SparseMatrix,
    TextOptions,
    Threshold,
    Vector,
)
from core.formula.formula import target_of
from core.options import Labelling, Options

if TYPE_CHECKING:
    _Labelling = Labelling
    _Options = Options
else:
    _Labelling, _Options = model_of(Labelling), model_of(Options)


def _from_pairs(value: object) -> object:
    """A query string's items are each `key=value`, or a JSON object."""
    if not isinstance(value, list):
        return value
    merged: dict[str, object] = {}
    for item in value:
        if not isinstance(item, str) or not (item.startswith("{") or "=" in item):
            raise ValueError("write each entry as key=value")
        key, _, text = item.partition("=")
        merged |= orjson.loads(item) if item.startswith("{") else {key: text}
    return merged


def _in_list(value: object) -> object:
    return value if isinstance(value, list) else [value]


class LabelledOptions(TextOptions, _Labelling):  # type: ignore[misc]
    feature_names: Names | None = Field(None, description="Names for columns that have none.")


class TrainOptions(LabelledOptions, _Options):  # type: ignore[misc]
    """Every training option, in the JSON body or the query string."""

    name: str | None = Field(
        None,
        pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$",
        description="Make the model the next version of this name.",
    )
    force: bool = Field(False, description="Serve it under `name` even if that breaks callers.")
    like: str | None = Field(
        None,
        min_length=1,
        max_length=200,
        description="A model whose options fill in those left out: an ID, name or `name:version`.",
    )
    metadata: Annotated[Metadata, BeforeValidator(_from_pairs)] = Field(
        {}, description="Your own strings, returned on the card; in a URL or a flag, key=value."
    )
    numeric: Names = Field([], description="Columns to take as numbers, as they stand.")
    missing: Annotated[list[LabelValue], BeforeValidator(_in_list)] = Field(
        [],
        max_length=100,
        description="More spellings or numbers that mean missing, such as `unknown` or `-1`.",
    )
    source: str | None = Field(
        None,
        min_length=1,
        max_length=1000,
        description="In place of data: a path or glob under LOGITD_DATA_ROOT.",
    )

    @model_validator(mode="after")
    def _take_target_from_formula(self) -> Self:
        if self.formula is not None:
            self.__dict__["target"] = target_of(self.formula, self.target)
        return self

    def for_core(self) -> Options:
        return Options(**{field.name: getattr(self, field.name) for field in fields(Options)})


Cost = Annotated[float, Field(gt=0, le=1e100), NUMERIC]


class EvaluateOptions(LabelledOptions):  # type: ignore[misc]
    """Every evaluation option. `target` defaults to the one that the model was trained with."""

    threshold: Threshold | None = Field(None, description="Use this in place of the model's.")
    against: str | None = Field(
        None,
        min_length=1,
        max_length=200,
        description="Compare with this model, on the same rows: an ID, a name, or `name:version`.",
    )
    cost_fp: Cost | None = Field(
        None, description="What a false positive costs, to find the cheapest threshold; else 1."
    )
    cost_fn: Cost | None = Field(
        None, description="What a false negative costs, to find the cheapest threshold; else 1."
    )


class LabelledRows(BaseModel):
    features: list[Vector] | list[Record] | Frame | None = Field(
        None,
        description="The rows, as vectors or as records; or a data frame, "
        "as `columns` and `data` or as a list for each column.",
    )
    sparse: SparseMatrix | None = Field(None, description="The rows, in place of `features`.")
    labels: list[LabelValue | None] | None = Field(
        None, description="One label a row, all of one type, in place of `target`."
    )
    weight: str | list[Annotated[float, Field(ge=0, strict=True)]] | None = Field(
        None, description="The column that holds each row's weight, or one weight a row."
    )


class TrainRequest(LabelledRows, TrainOptions):  # type: ignore[misc]
    """Rows to learn from, and any options."""


class EvaluateRequest(LabelledRows, EvaluateOptions):  # type: ignore[misc]
    """Labelled rows to judge a model on, and any options."""
