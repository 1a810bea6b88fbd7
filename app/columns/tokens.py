"""The words that mean "missing", in any case."""

from collections.abc import Iterable
from dataclasses import dataclass

from app.columns.dates import Calendar, day_of
from app.columns.numerals import numeral
from core.data.levels import NULL_WORDS, spelling_key, value_key

MISSING_LABELS = NULL_WORDS | {""}
# These may well name a class or a level, but are no number.
MISSING_VALUES = MISSING_LABELS | {"none", "<na>", "nat", "\\n", "-", "–", "—", "."}


def is_missing(text: str) -> bool:
    """Whether this means "missing" among numbers or dates."""
    return text.strip().lower() in MISSING_VALUES


def is_value(text: str) -> bool:
    """Whether this is a number, a date, true or false."""
    return bool(numeral(text)) or Calendar().is_date(text)


@dataclass(frozen=True)
class Missing:
    """What else the caller calls missing: as text, and as the numbers and dates that it spells."""

    keys: frozenset[str] = frozenset()
    numbers: tuple[float, ...] = ()
    days: tuple[float, ...] = ()
    spellings: tuple[str, ...] = ()

    @classmethod
    def of(cls, spellings: Iterable[str], calendar: Calendar) -> "Missing":
        texts = sorted(spellings)
        numerals = filter(None, map(numeral, texts))
        days = (day_of(text, calendar) for text in texts)
        return cls(
            frozenset(map(_key, texts)),
            tuple(found.value for found in numerals if not found.truth),
            tuple(day for day in days if day is not None),
            tuple(texts),
        )

    @property
    def words(self) -> frozenset[str]:
        return frozenset(key for key in self.keys if not numeral(key))

    def has(self, text: str) -> bool:
        return bool(self.keys) and _key(text) in self.keys


def _key(text: str) -> str:
    return value_key(spelling_key(text))
