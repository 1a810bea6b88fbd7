"""What training and prediction requests share: the forms of rows, and how text is read."""

from typing import Annotated, Any, Literal, TypeAlias

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictBool,
    StrictFloat,
    StrictInt,
    StrictStr,
)


def _not_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("give a number, not true or false")
    return value


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _delimiter(value: object) -> object:
    return "\t" if value in ("tab", "\\t") else value


# Options may come as text, in a query string, so they cannot be strict; but true is not 1.
NUMERIC = BeforeValidator(_not_boolean)
Threshold: TypeAlias = Annotated[float, Field(ge=0, le=1), NUMERIC]
Names: TypeAlias = Annotated[list[str], BeforeValidator(_listed)]
Delimiter: TypeAlias = Annotated[
    str, Field(pattern=r"^([\t !#-&(-~]|tab|\\t)$"), BeforeValidator(_delimiter)
]

LabelValue: TypeAlias = StrictBool | StrictInt | StrictFloat | StrictStr
Vector: TypeAlias = list[LabelValue | None]
Record: TypeAlias = dict[str, LabelValue | None]
Frame: TypeAlias = dict[str, list[Any] | Record]


class SparseMatrix(BaseModel):
    """Compressed sparse rows, as in SciPy. Repeated entries add up."""

    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)

    shape: list[Annotated[int, Field(ge=1)]] = Field(
        min_length=2, max_length=2, description="Rows and columns."
    )
    indptr: list[int] = Field(fail_fast=True, description="Where each row starts, then the end.")
    indices: list[int] = Field(fail_fast=True, description="Each entry's column, from 0.")
    data: list[float] = Field(fail_fast=True, description="Each entry's value.")


class TextOptions(BaseModel):
    """Settles what a text file leaves unclear."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    delimiter: Delimiter | None = Field(
        None, description="The character between a text file's cells, or `tab`."
    )
    decimal: Literal[".", ","] | None = Field(
        None, description="The decimal mark of numbers that come as text."
    )
    header: bool | None = Field(None, description="Whether a text file names its columns.")
    encoding: str | None = Field(
        None,
        max_length=40,
        description="A text file's encoding if it is not UTF-8, such as `cp1252`.",
    )
    sheet: str | None = Field(
        None, max_length=100, description="Which sheet of a workbook to read."
    )
    date_format: str | None = Field(
        None, max_length=100, description="How dates are spelt, such as `%d/%m/%Y`."
    )
    first_year: Annotated[int, Field(ge=1, le=9900), NUMERIC] | None = Field(
        None, description="Two-digit years fall in the hundred years that start with this one."
    )

    @property
    def spell_values(self) -> bool:
        """Whether any of these says how numbers or dates are written."""
        return bool(self.decimal or self.date_format or self.first_year)


NO_TEXT_OPTIONS = TextOptions.model_construct()
