"""What a request, its file and its model say about the cells, before any column is read."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from app.columns.dates import Calendar
from app.columns.missing import Missing, is_missing
from app.columns.numerals import Decimals, numeral
from app.columns.shapes import distinct_shapes
from app.schemas.conventions import NO_CONVENTIONS, Conventions
from app.schemas.rows import NO_TEXT_OPTIONS, TextOptions
from core.data.table import Label, level_text

# A JSON body and a typed file (JSON Lines, Parquet, Arrow) mark their strings; in text, all is.
Origin: TypeAlias = Literal["body", "typed file", "text"]


@dataclass(frozen=True)
class Spelling:
    """`first_year` is the caller's word on two-digit years."""

    origin: Origin
    delimiter: str | None
    decimals: Decimals
    calendar: Calendar
    first_year: int | None
    missing: Missing

    @classmethod
    def of(
        cls,
        origin: Origin,
        options: TextOptions = NO_TEXT_OPTIONS,
        conventions: Conventions = NO_CONVENTIONS,
        *,
        delimiter: str | None = None,
        one_column: bool = False,
        head: Iterable[Sequence[str]] = (),
        missing: Iterable[Label] = (),
    ) -> "Spelling":
        """`head` has the first cells of those of a text's columns that may be numbers."""
        # The training data's mark holds, unless another delimiter shows another author.
        alike = one_column or delimiter == conventions.delimiter
        semicolons = delimiter == ";" and not one_column
        decimals = Decimals(
            given=options.decimal,
            usual=conventions.decimal if alike else None,
            shown=frozenset[str]().union(*map(marks_shown, head)),
            doubtful=semicolons or (conventions.decimal == "," and delimiter != ","),
        )
        calendar = Calendar.of(options.date_format, options.first_year)
        own = Missing(frozenset(map(level_text, missing)))
        return cls(origin, delimiter, decimals, calendar, options.first_year, own)


def marks_shown(column: Sequence[str]) -> frozenset[str]:
    """The decimal marks that a few cells need, if they are all numbers or missing."""
    marks: set[str] = set()
    for text in distinct_shapes(column):
        if found := numeral(text):
            marks |= found.shows
        elif not is_missing(text):
            return frozenset()
    return frozenset(marks)
