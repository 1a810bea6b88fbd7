"""Numbers as people write them: 1234.5, 1,234.5, 1.234,5, $12, (12), 12%, true."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

_LONGEST = 400
_MONEY = "(?:[A-Z]{0,2}[$]|[€£¥₹₩₽₺])"
_GAP = "[ \u00a0\u202f\u2009]"
_EXPONENT = "(?:[eE][+-]?[0-9]+)?"
_DRESSED = (
    rf"(?:(?:{_MONEY}{_GAP}*)?(?P<open>\())?(?P<sign>[-+−]?)(?:{_MONEY}{_GAP}*)?(?P<inner>[-−]?)"
    rf"(?P<digits>[0-9.,](?:[0-9.,'’]|{_GAP})*{_EXPONENT})(?P<unit>%|{_MONEY})?(?P<close>\))?"
)
_INFINITE = "[+-]?inf(?:inity)?"
_ACCOUNTANTS_ZERO = f"{_MONEY} *-|- *{_MONEY}"
_TRUTHS = {"true": "1", "false": "0"}

# Every numeral matches this, in any case, in Python and in Polars.
NUMERAL = "|".join([_DRESSED, _INFINITE, _ACCOUNTANTS_ZERO, *_TRUTHS])

_dressed = re.compile(_DRESSED).fullmatch
_is_infinite = re.compile(_INFINITE, re.IGNORECASE | re.ASCII).fullmatch
_is_zero = re.compile(_ACCOUNTANTS_ZERO).fullmatch
_is_plain = re.compile(rf"(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+){_EXPONENT}").fullmatch
_is_grouped = re.compile(
    r"[1-9][0-9]{0,2}(?:([, '])[0-9]{3}(?:\1[0-9]{3})*|(?:,[0-9]{2})+,[0-9]{3})(?:\.[0-9]*)?"
).fullmatch
_SPACES = str.maketrans("\u00a0\u202f\u2009’", "   '")
_SWAP = str.maketrans(".,", ",.")
_UNGROUP = str.maketrans("", "", ", '")


class Numeral(NamedTuple):
    """A text as `float` takes it if the decimal mark is a point, and if it is a comma.

    Each has the text's own digits in their order, or is None where that reading is invalid.
    """

    point: str | None
    comma: str | None
    divisor: int = 1
    truth: bool = False

    def under(self, mark: str) -> str | None:
        return self.point if mark == "." else self.comma

    def plain(self, mark: str = ".") -> str:
        """The reading under this mark, or else the only one."""
        return self.under(mark) or self.point or self.comma or ""

    @property
    def value(self) -> float:
        return float(self.plain()) / self.divisor

    @property
    def shows(self) -> frozenset[str]:
        """The decimal mark without which it cannot be read, if there is one."""
        return frozenset("." if self.comma is None else "," if self.point is None else "")

    @property
    def ambiguous(self) -> bool:
        return not self.shows and self.point != self.comma


@lru_cache(maxsize=4096)
def _numeral(text: str) -> Numeral | None:
    if truth := _TRUTHS.get(text.lower()):
        return Numeral(truth, truth, truth=True)
    if _is_infinite(text):
        return Numeral(text, text)
    if _is_zero(text):
        return Numeral("0", "0")
    match = _dressed(text)
    if not match or bool(match["open"]) != bool(match["close"]):
        return None
    sign = "-" if match["open"] or match["inner"] or match["sign"] in ("-", "−") else ""
    digits = match["digits"].translate(_SPACES).rstrip()
    point, comma = _plain(sign, digits), _plain(sign, digits.translate(_SWAP))
    return Numeral(point, comma, 100 if match["unit"] == "%" else 1) if point or comma else None


def numeral(text: str) -> Numeral | None:
    """The ways to read `text` as a number; None if there is none."""
    text = text.strip()
    return _numeral(text) if len(text) <= _LONGEST else None


def _plain(sign: str, digits: str) -> str | None:
    if _is_grouped(digits):
        digits = digits.translate(_UNGROUP)
    return sign + digits if _is_plain(digits) else None


@dataclass(frozen=True)
class Decimals:
    """What settles 1.234 and 1,234.

    `given` is the caller's mark, `usual` that of a model's training data, and `shown` those that
    other numbers need. Data is `doubtful` if it may well come from where a point groups thousands.
    """

    given: str | None = None
    usual: str | None = None
    shown: frozenset[str] = frozenset()
    doubtful: bool = False

    def settle(self, found: Numeral) -> str | None:
        """The mark by which to read an ambiguous numeral; None if that is unclear.

        Where a cell has a reading on its own, other rows may cast doubt on it but never change it.
        """
        if self.given:
            return self.given
        mark = self.usual or ("." if "." in found.plain() and not self.doubtful else "")
        marks = self.shown.union(mark)
        return min(marks) if len(marks) == 1 else None

    @property
    def trust_points(self) -> bool:
        """Whether 1.234 is a little over one."""
        return self.settle(Numeral("1.234", "1234")) == "."
