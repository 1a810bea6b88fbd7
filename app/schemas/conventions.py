"""How a model's training data was spelt, so that rows spelt alike are read alike."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat

from app.schemas.rows import Delimiter
from core.terms.encoding import Encoding


class Conventions(BaseModel):
    """What settles a cell that could mean two things."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)

    delimiter: Delimiter | None = Field(
        default=None, description="The training file's, if it was text."
    )
    decimal: Literal[".", ","] | None = Field(
        default=None, description="The decimal mark of data that has this `delimiter`."
    )
    date_formats: dict[str, Annotated[str, Field(max_length=100)]] = Field(
        default={},
        description="By column: a pattern, whose order of day and month holds for any date.",
    )
    first_years: dict[str, Annotated[int, Field(ge=1, le=9900)]] = Field(
        default={}, description="By column: where two-digit years start, if not in 1969."
    )
    missing: list[str] = Field(default=[], description="The training option of that name.")
    sentinels: dict[str, list[FiniteFloat]] = Field(
        default={}, description="By column: the numbers, or days since 1970, that mean missing."
    )
    blank_levels: dict[str, str] = Field(
        default={}, description="By column: the level, such as NA, that a blank stands for."
    )
    exact_labels: bool = Field(
        default=False, description="Whether labels are taken as spelt, so that NA may be a class."
    )
    indices: (
        Annotated[list[Annotated[int, Field(ge=0, lt=2**62)]], Field(min_length=2, max_length=2)]
        | None
    ) = Field(
        default=None,
        description="The first and last index of sparse rows, if `features` has only those in use.",
    )


NO_CONVENTIONS = Conventions()


@dataclass(frozen=True, eq=False)
class SpeltEncoding(Encoding):
    """A stored model's encoding. Core knows nothing of text, so the conventions are added here.

    `set_aside` has the places of the label, and then of any weight and group, among training
    columns that had no names.
    """

    conventions: Conventions = NO_CONVENTIONS
    set_aside: tuple[int, ...] = ()


def conventions_of(encoding: Encoding) -> Conventions:
    return encoding.conventions if isinstance(encoding, SpeltEncoding) else NO_CONVENTIONS


def set_aside_of(encoding: Encoding) -> tuple[int, ...]:
    return encoding.set_aside if isinstance(encoding, SpeltEncoding) else ()
