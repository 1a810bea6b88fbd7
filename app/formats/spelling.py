"""What is known about how a request spells its numbers and dates."""

from dataclasses import dataclass, field
from typing import Literal

from app.schemas.conventions import NO_HABITS, Habits
from app.schemas.rows import TextOptions

# A JSON body and a typed file (JSON Lines, Parquet, Arrow) mark their strings; in text, all is.
Origin = Literal["body", "typed file", "text"]

_MISSING_LABELS = frozenset({"", "na", "?", "n/a", "#n/a", "nan", "null"})
_MISSING_NUMBERS = _MISSING_LABELS | {"none", "<na>", "nat", "\\n", "-", "–", "—", "."}


@dataclass
class Seen:
    """What columns have shown while their kinds were being guessed."""

    marks: set[str] = field(default_factory=set)
    date_formats: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Spelling:
    """`decimal` and `date_format` are the caller's word; `marks` are decimal marks seen in use.

    In training, `seen` gathers what becomes the model's `habits`, which then guide its rows.
    """

    origin: Origin
    decimal: str | None = None
    date_format: str | None = None
    habits: Habits = NO_HABITS
    marks: frozenset[str] = frozenset()
    delimiter: str | None = None
    one_column: bool = False
    encoding: str | None = None
    seen: Seen = field(default_factory=Seen, compare=False)

    @classmethod
    def of(cls, origin: Origin, options: TextOptions, habits: Habits = NO_HABITS) -> "Spelling":
        return cls(origin, options.decimal, options.date_format, habits)

    @property
    def semicolons(self) -> bool:
        return self.delimiter == ";" and not self.one_column

    @property
    def usual_decimal(self) -> str | None:
        """The training data's mark, unless another delimiter shows that this has another author."""
        alike = self.one_column or self.delimiter == self.habits.delimiter
        return self.habits.decimal if alike else None

    @property
    def doubts_points(self) -> bool:
        """Whether this may well come from where a point groups thousands."""
        return self.semicolons or (self.habits.decimal == "," and self.delimiter != ",")

    def learnt(self) -> Habits:
        """The habits of data that has been read with this spelling."""
        marks = self.marks | self.seen.marks
        # Plain points say nothing of what a comma would mean, outside files with semicolons.
        telling = len(marks) == 1 and ("," in marks or self.seen.marks or self.semicolons)
        return Habits.model_construct(
            delimiter=self.delimiter,
            decimal=self.decimal or (min(marks) if telling else None),
            encoding=self.encoding,
            date_formats=self.seen.date_formats,
        )


def is_missing_label(text: str) -> bool:
    return text.strip().lower() in _MISSING_LABELS


def is_missing_number(text: str) -> bool:
    return text.strip().lower() in _MISSING_NUMBERS


def boolean(text: str) -> bool | None:
    return {"true": True, "false": False}.get(text.strip().lower())
