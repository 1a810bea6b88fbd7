"""The drift routes' options and reply."""

from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from app.schemas.rows import Record, SparseMatrix, TextOptions, Vector
from core.drift.comparison import Drift

DEFAULT_HOURS = 24


class DriftOptions(TextOptions):
    on_error: Literal["refuse", "report"] = Field(
        "refuse", description="`report` leaves out the rows that cannot be scored, with a notice."
    )


class DriftRequest(DriftOptions):
    """Rows as /predict takes them."""

    features: list[Vector] | list[Record] | None = Field(None, description="Vectors or records.")
    sparse: SparseMatrix | None = Field(None, description="The rows, in place of `features`.")


@dataclass(frozen=True)
class DriftReport(Drift):
    """Some rows beside those that the model was trained on.

    `drifted` names the columns with a PSI of 0.1 or more that chance cannot explain, worst first.
    A figure is null if there are no rows, or if the model lacks what it takes: `notices` say so.
    """

    model_id: str
