"""The levels of a category, and how a cell finds its own."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from core.data.table import Label, level_text

UNSEEN = -1
BLANK = -2

# How programs write a blank as text.
NULL_WORDS = frozenset({"na", "?", "n/a", "#n/a", "nan", "null"})

TRUTHS = dict.fromkeys(("true", "yes", "y", "t", "1"), "true")
TRUTHS |= dict.fromkeys(("false", "no", "n", "f", "0"), "false")
# Spaces of every width, and full- and half-width forms. NFKC would also take 10² for 102.
_WIDTHS = (0xA0, *range(0x2000, 0x200B), 0x202F, 0x205F, 0x3000, *range(0xFF01, 0xFFEF))
_PLAIN_FORMS = {code: unicodedata.normalize("NFKC", chr(code)) for code in _WIDTHS}
_PLAIN_FORMS |= dict.fromkeys((0xAD, 0x200B, 0x2060, 0xFEFF), "")  # invisible
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d*)\.\d+")


@dataclass(frozen=True)
class Levels:
    """A category's slots: the named levels, then one for pooled rare levels, then one for blanks.

    `shares` is each slot's weighted part of the training rows. `exact` tells apart spellings
    that differ only in case or outer spaces.
    """

    names: tuple[str, ...]
    shares: tuple[float, ...]
    pooled: bool = False
    missing: bool = False
    exact: bool = False

    @property
    def slots(self) -> int:
        return len(self.names) + self.pooled + self.missing

    def terms(self, column: str) -> list[str]:
        terms = [f"{column}={name}" for name in self.names]
        return terms + [f"{column} is rare"] * self.pooled + [f"{column} is missing"] * self.missing

    def find(self, value: Label) -> int:
        """The slot of a named level, else `UNSEEN` or `BLANK`."""
        text = level_text(value)
        if (slot := self._by_name.get(text)) is not None:
            return slot
        if not text.strip():
            return BLANK
        if not self.exact and (slot := self._by_spelling.get(spelling_key(text))) is not None:
            return slot
        if (slot := self._by_value.get(value_key(text))) is not None:
            return slot
        key = spelling_key(text)
        if self.missing and not self.pooled and key in NULL_WORDS:
            return BLANK
        return self._by_meaning.get(self._meaning(key), UNSEEN)

    def _meaning(self, key: str) -> str:
        """What is left of a level that another program has read and written: 02134 as 2134."""
        if self._yes_or_no:
            return TRUTHS.get(key, key)
        key = value_key(key)
        return key.lstrip("0") or "0" if key.isdecimal() else ""

    @cached_property
    def _yes_or_no(self) -> bool:
        keys = [key for key in map(spelling_key, self.names) if key not in NULL_WORDS]
        answers = sorted(TRUTHS.get(key, "") for key in keys)
        # Beside other levels, Y and N could be anything, but yes and no are still answers.
        return answers == ["false", "true"] or {"yes", "no"} <= set(keys)

    @cached_property
    def _by_meaning(self) -> dict[str, int]:
        """Only where one level has that meaning."""
        meanings = [self._meaning(spelling_key(name)) for name in self.names]
        counts = Counter(meanings)
        return {m: slot for slot, m in enumerate(meanings) if m and counts[m] == 1}

    @cached_property
    def _by_name(self) -> dict[str, int]:
        return {name: slot for slot, name in enumerate(self.names)}

    @cached_property
    def _by_spelling(self) -> dict[str, int]:
        return {spelling_key(name): slot for slot, name in enumerate(self.names)}

    @cached_property
    def _by_value(self) -> dict[str, int]:
        return {value_key(name): slot for slot, name in enumerate(self.names)}


def spelling_key(text: str) -> str:
    """What spellings share when they differ only in case, outer spaces or Unicode form."""
    if text.isascii():
        return text.strip().lower()
    return unicodedata.normalize("NFC", text.translate(_PLAIN_FORMS).strip().casefold())


def value_key(text: str) -> str:
    """What the spellings of one JSON value share: 3.0 and 3, or True and true."""
    if _PLAIN_NUMBER.fullmatch(text):
        return text.rstrip("0").removesuffix(".")
    return text.lower() if text in ("True", "TRUE", "False", "FALSE") else text


def commonest_spellings(rows: dict[str, int]) -> dict[str, str]:
    """For each text, the commonest among those that differ from it in case or outer spaces."""
    trimmed: Counter[str] = Counter()
    for text, count in rows.items():
        trimmed[text.strip()] += count
    best: dict[str, str] = {}
    for text, count in trimmed.items():
        rival = best.setdefault(key := spelling_key(text), text)
        if (-count, text) < (-trimmed[rival], rival):
            best[key] = text
    return {text: best[spelling_key(text)] for text in rows}


def in_order(names: Iterable[str]) -> list[str]:
    """By value if all are numbers, so that 2 comes before 10; else alphabetically, in any case."""
    names = sorted(names, key=lambda name: (spelling_key(name), name))
    with suppress(ValueError):
        names = sorted(names, key=float)
    return names
