"""How a model's training data was spelt, so that rows spelt alike are read alike."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from app.schemas.rows import Delimiter
from core.terms.encoding import Encoding


class Habits(BaseModel):
    """What settles text that could mean two things. Text that has one meaning keeps it."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)

    delimiter: Delimiter | None = Field(
        default=None, description="The training file's, if it was text."
    )
    decimal: Literal[".", ","] | None = Field(
        default=None, description="The decimal mark of data that has this `delimiter`."
    )
    encoding: str | None = Field(
        default=None,
        max_length=40,
        description="The character encoding of files that are not Unicode.",
    )
    date_formats: dict[str, Annotated[str, Field(max_length=100)]] = Field(
        default={},
        description="By column: a pattern, whose order of day and month holds for any date.",
    )


NO_HABITS = Habits()


@dataclass(frozen=True, eq=False)
class SpeltEncoding(Encoding):
    """A stored model's encoding. Core knows nothing of text, so the habits are added here."""

    habits: Habits = NO_HABITS


def habits_of(encoding: Encoding) -> Habits:
    return encoding.habits if isinstance(encoding, SpeltEncoding) else NO_HABITS
