"""Requests that carry labelled rows: training and evaluation."""

from dataclasses import fields
from typing import Annotated, Literal, TypeAlias

from pydantic import BaseModel, Field

from app.schemas.rows import (
    NUMERIC,
    LabelValue,
    Names,
    Record,
    SparseMatrix,
    TextOptions,
    Threshold,
    Vector,
)
from core.options import Multiclass, Options, Solver

Strength: TypeAlias = Annotated[float, Field(ge=0), NUMERIC] | Literal["cv"]
Positive: TypeAlias = Annotated[float, Field(gt=0), NUMERIC]
Coefficients: TypeAlias = Annotated[list[Annotated[float, NUMERIC]], Field(fail_fast=True)]


class LabelledOptions(TextOptions):
    target: str | None = Field(None, description="The column that holds the labels.")
    weight: str | None = Field(None, description="The column that holds each row's weight.")
    feature_names: Names | None = Field(None, description="Names for columns that have none.")


class TrainOptions(LabelledOptions):
    """Every training option, in the JSON body or the query string."""

    name: str | None = Field(
        None,
        pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$",
        description="Make the model the next version of this name.",
    )
    force: bool = Field(False, description="Serve it under `name` even if that breaks callers.")
    source: str | None = Field(
        None,
        min_length=1,
        max_length=1000,
        description="In place of data: a path or glob under LOGITD_DATA_ROOT.",
    )

    class_weight: Literal["balanced"] | None = Field(
        None, description="Give every class the same total weight."
    )
    positive: LabelValue | None = Field(
        None, description="The label that is y = 1; by default the later in sorted order."
    )
    threshold: Threshold = Field(0.5, description="Predict y = 1 from this probability up.")
    multiclass: Multiclass = Field("ovr", description="One-vs-all or softmax, past two classes.")

    exclude: Names = Field([], description="Columns to leave out.")
    include: Names = Field([], description="Columns to keep although they look like IDs.")
    categorical: Names = Field([], description="Columns to take as categories, spelt exactly.")
    degree: Annotated[int, Field(ge=1, le=100), NUMERIC] = Field(
        1, description="Add all products of the numeric columns up to this total degree."
    )

    l2: Strength | None = Field(None, description="Ridge strength, or `cv` to cross-validate it.")
    l1: Strength | None = Field(None, description="Lasso strength, or `cv` to cross-validate it.")
    standardize: bool | None = Field(
        None, description="Penalise as if numeric columns were centred and scaled."
    )
    firth: bool = Field(False, description="Use Firth's bias-reduced fit; two classes only.")

    solver: Solver = Field("auto", description="The optimiser.")
    learning_rate: Positive | None = Field(
        None, description="The fixed step of `gd`, on the raw columns; by default a line search."
    )
    max_iter: Annotated[int, Field(ge=0, le=1_000_000_000), NUMERIC] | None = Field(
        None, description="Stop after this many iterations; by default, enough to converge."
    )
    tol: Positive | None = Field(None, description="The solver's stopping tolerance.")
    initial_coefficients: (
        Coefficients | Annotated[list[Coefficients], Field(fail_fast=True)] | None
    ) = Field(None, description="Where to start, intercept first; by default zero.")

    folds: Annotated[int, Field(ge=2, le=1000), NUMERIC] | None = Field(
        None, description="Also report metrics from this many stratified folds."
    )
    inference: bool = Field(
        False, description="Add standard errors, p-values, intervals, odds ratios and AIC."
    )

    def for_core(self) -> Options:
        return Options(**{field.name: getattr(self, field.name) for field in fields(Options)})


class EvaluateOptions(LabelledOptions):
    """Every evaluation option. `target` defaults to the one that the model was trained with."""

    threshold: Threshold | None = Field(None, description="Use this in place of the model's.")


class LabelledRows(BaseModel):
    features: list[Vector] | list[Record] | None = Field(
        None, description="The rows, as vectors or as records."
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
