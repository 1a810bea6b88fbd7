"""The prediction request and its reply."""

from pydantic import BaseModel, Field

from app.schemas.rows import LabelValue, Names, Record, SparseMatrix, TextOptions, Threshold, Vector
from core.notices import Notice


class PredictOptions(TextOptions):
    """Every prediction option, in the JSON body or the query string."""

    model_id: str = Field(
        min_length=1, max_length=200, description="A model's ID, a name, or `name:version`."
    )
    threshold: Threshold | None = Field(None, description="Use this in place of the model's.")
    strict: bool = Field(
        False, description="Refuse unseen levels, and missing values where training had none."
    )
    explain: bool = Field(False, description="Add each column's share of each row's log-odds.")
    keep: Names | None = Field(None, description="Columns to copy into a CSV reply.")


class PredictRequest(PredictOptions):
    """Rows to score, and any options."""

    features: list[Vector] | list[Record] | Vector | Record | None = Field(
        None, description="A list of vectors, a list of records, or one of either."
    )
    sparse: SparseMatrix | None = Field(None, description="The rows, in place of `features`.")


class RowExplanation(BaseModel):
    """Parts that add up to a row's log-odds. Past two classes, each is a list, one a class."""

    baseline: float | list[float]
    contributions: dict[str, float | list[float]] = Field(description="By input column.")


class PredictResponse(BaseModel):
    model_id: str = Field(description="The ID of the model that answered.")
    classes: list[LabelValue]
    predictions: list[LabelValue] = Field(description="One class a row.")
    probabilities: list[float] | None = Field(
        None, description="With two classes: the probability of the second, one a row."
    )
    class_probabilities: list[list[float]] | None = Field(
        None, description="With more classes: a list a row, in the order of `classes`."
    )
    explanations: list[RowExplanation] | None = Field(None, description="With `explain`.")
    notices: list[Notice]
