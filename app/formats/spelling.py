"""What is known about how a request spells its numbers and dates."""

from dataclasses import dataclass
from typing import Literal

from app.schemas.rows import TextOptions

# A JSON body and a typed file (JSON Lines, Parquet, Arrow) mark their strings; in text, all is.
Origin = Literal["body", "typed file", "text"]

_MISSING_LABELS = frozenset({"", "na", "?", "n/a", "#n/a", "nan", "null"})
_MISSING_NUMBERS = _MISSING_LABELS | {"none", "<na>", "nat", "\\n", "-", "–", "—", "."}


@dataclass(frozen=True)
class Spelling:
    """`decimal` and `date_format` are the caller's word; `marks` are decimal marks seen in use."""

    origin: Origin
    decimal: str | None = None
    date_format: str | None = None
    marks: frozenset[str] = frozenset()
    semicolons: bool = False

    @classmethod
    def of(cls, origin: Origin, options: TextOptions) -> "Spelling":
        return cls(origin, options.decimal, options.date_format)


def is_missing_label(text: str) -> bool:
    return text.strip().lower() in _MISSING_LABELS


def is_missing_number(text: str) -> bool:
    return text.strip().lower() in _MISSING_NUMBERS


def boolean(text: str) -> bool | None:
    return {"true": True, "false": False}.get(text.strip().lower())
