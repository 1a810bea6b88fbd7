"""The words that mean "missing", in any case."""

from dataclasses import dataclass
from functools import cached_property

from app.columns.numerals import numeral
from core.data.levels import NULL_WORDS, spelling_key, value_key

MISSING_LABELS = NULL_WORDS | {""}
# These may well name a class or a level, but are no number.
MISSING_VALUES = MISSING_LABELS | {"none", "<na>", "nat", "\\n", "-", "–", "—", "."}


def is_missing(text: str) -> bool:
    """Whether this means "missing" among numbers or dates."""
    return text.strip().lower() in MISSING_VALUES


@dataclass(frozen=True)
class Missing:
    """What else the caller calls missing."""

    spellings: frozenset[str] = frozenset()

    def has(self, text: str) -> bool:
        return bool(self.spellings) and _key(text) in self._keys

    @cached_property
    def numbers(self) -> tuple[float, ...]:
        found = filter(None, map(numeral, self.spellings))
        return tuple(each.value for each in found if not each.truth)

    @property
    def words(self) -> frozenset[str]:
        return frozenset(key for key in self._keys if not numeral(key))

    @cached_property
    def _keys(self) -> frozenset[str]:
        return frozenset(map(_key, self.spellings))


def _key(text: str) -> str:
    return value_key(spelling_key(text))
