"""The prediction request and its reply."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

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
from core.notices import Notice


class PredictOptions(TextOptions):
    """Every prediction option, in the JSON body or the query string."""

    model_id: str = Field(
        min_length=1, max_length=200, description="A model's ID, a name, or `name:version`."
    )
    threshold: Threshold | None = Field(None, description="Use this in place of the model's.")
    strict: bool = Field(
        False,
        description="Refuse unseen levels, values out of range, and blanks that training lacked.",
    )
    explain: bool = Field(False, description="Add each column's share of each row's log-odds.")
    reasons: Annotated[int, Field(ge=1, le=100), NUMERIC] | None = Field(
        None, description="Add this many of each row's largest contributions, by column."
    )
    interval: bool = Field(
        False, description="Add a 95% interval for each probability; the model needs `inference`."
    )
    keep: Names | None = Field(None, description="Columns to copy into the reply.")
    on_error: Literal["refuse", "report"] = Field(
        "refuse", description="`report` scores the good rows, and says what is wrong with the rest."
    )


class PredictRequest(PredictOptions):
    """Rows to score, and any options."""

    features: list[Vector] | list[Record] | Vector | Record | Frame | None = Field(
        None,
        description="A list of vectors, a list of records, or one of either; or a data frame, "
        "as `columns` and `data` or as a list for each column.",
    )
    sparse: SparseMatrix | None = Field(None, description="The rows, in place of `features`.")


class RowExplanation(BaseModel):
    """Parts that add up to a row's log-odds. Past two classes, each is a list, one a class."""

    baseline: float | list[float]
    contributions: dict[str, float | list[float]] = Field(description="By input column.")


class Reason(BaseModel):
    column: str
    value: float = Field(description="Its contribution; past two classes, to the predicted one.")


class RowError(BaseModel):
    row: int = Field(description="Counted from 1, below any header.")
    message: str


class PredictResponse(BaseModel):
    """Each list has one item a row, which is null for a row that is in `errors`."""

    model_id: str = Field(description="The ID of the model that answered.")
    classes: list[LabelValue]
    positive: LabelValue | None = Field(
        None, description="With two classes: the one whose probability is given."
    )
    threshold: float | None = Field(
        None, description="With two classes: `positive` is predicted from this probability up."
    )
    predictions: list[LabelValue | None] = Field(description="One class a row.")
    probabilities: list[float | None] | None = Field(
        None, description="With two classes: the probability of the second, one a row."
    )
    class_probabilities: list[list[float] | None] | None = Field(
        None, description="With more classes: a list a row, in the order of `classes`."
    )
    intervals: list[list[float | list[float]] | None] | None = Field(
        None, description="With `interval`: [lower, upper] in the place of each probability."
    )
    explanations: list[RowExplanation | None] | None = Field(None, description="With `explain`.")
    reasons: list[list[Reason] | None] | None = Field(
        None, description="With `reasons`: a list a row, furthest from zero first."
    )
    kept: dict[str, list[Any]] | None = Field(None, description="With `keep`: each column's cells.")
    errors: list[RowError] | None = Field(
        None, description="With `on_error=report`: the rows that were not scored."
    )
    notices: list[Notice]
