"""Numbers as people write them: 1234.5, 1,234.5, 1.234,5, $12, (12), 12%."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from app.formats.spelling import Spelling

LEADING_ZERO = r"^0[0-9]+$"

_LONGEST = 400
_PLAIN = re.compile(r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?").fullmatch
_INFINITE = re.compile(r"[+-]?inf(?:inity)?", re.IGNORECASE | re.ASCII).fullmatch
_DRESSED = re.compile(
    r"(?:(?:[$€£¥₹] *)?(?P<open>\())?(?P<sign>[-+−]?)(?:[$€£¥₹] *)?(?P<inner_sign>[-−]?)"
    r"(?P<digits>[0-9.,][0-9.,' ]*+(?:[eE][+-]?[0-9]+)?)(?P<unit>[%$€£¥₹]?)(?(open)\))"
).fullmatch
_ACCOUNTANTS_ZERO = re.compile(r"[$€£¥₹] *-|- *[$€£¥₹]").fullmatch
_GROUPED = re.compile(
    r"[1-9][0-9]{0,2}(?:([, '])[0-9]{3}(?:\1[0-9]{3})*|(?:,[0-9]{2})+,[0-9]{3})(?:\.[0-9]*)?"
).fullmatch
_MEASURED = re.compile(r"-?[0-9]++(?:[.,][0-9]++)*+\s?((?:°|[^\W\d_])[^0-9]{0,11})").fullmatch
_SPACES = str.maketrans("\u00a0\u202f\u2009’", "   '")
_SWAP = str.maketrans(".,", ",.")
_UNGROUP = str.maketrans("", "", ", '")


class Numeral(NamedTuple):
    """A text's value if the decimal mark is a point, and if it is a comma; None where invalid."""

    point: float | None
    comma: float | None


def numeral(text: str) -> Numeral | None:
    """The ways to read stripped `text` as a number; None if there is none."""
    if len(text) > _LONGEST:
        return None
    if _PLAIN(text):
        value = float(text)
        if "." not in text:
            return Numeral(value, value)
        if text[-4:-3] != ".":
            return Numeral(value, None)
    elif _INFINITE(text):
        return Numeral(float(text), float(text))
    elif _ACCOUNTANTS_ZERO(text):
        return Numeral(0.0, 0.0)
    match = _DRESSED(text.translate(_SPACES))
    if not match:
        return None
    sign = -1 if match["open"] or match["inner_sign"] or match["sign"] in ("-", "−") else 1
    digits, percent = match["digits"].rstrip(), match["unit"] == "%"
    found = Numeral(_value(digits, sign, percent), _value(digits.translate(_SWAP), sign, percent))
    return None if found == (None, None) else found


def unit(text: str) -> str | None:
    """What follows the number in a text such as 12.5 kg."""
    match = _MEASURED(text)
    return match[1] if match else None


def marks_shown(numerals: Iterable[Numeral]) -> frozenset[str]:
    """The decimal marks without which some of these could not be read."""
    return frozenset("." if n.comma is None else "," for n in numerals if None in n)


def point_is_decimal(spelling: Spelling) -> bool:
    """Whether 1.234 is a little over one."""
    return settle(Numeral(point=1.234, comma=1234), spelling) == 1.234


def comma_is_decimal(spelling: Spelling) -> bool:
    """Whether 1,234 is a little over one."""
    return settle(Numeral(point=1234, comma=1.234), spelling) == 1.234


def settle(found: Numeral, spelling: Spelling) -> float | None:
    """The one value that `found` has under this spelling; None if that is unclear.

    Where a cell has a reading on its own, other rows may cast doubt on it but never change it.
    """
    if mark := spelling.decimal:
        return found.point if mark == "." else found.comma
    if found.comma is None or found.point == found.comma:
        return found.point
    if found.point is None:
        return found.comma
    mark = spelling.usual_decimal
    if not mark and abs(found.point) < abs(found.comma) and not spelling.doubts_points:
        mark = "."
    marks = spelling.marks | {mark} if mark else spelling.marks
    return found.point if marks == {"."} else found.comma if marks == {","} else None


def _value(digits: str, sign: int, percent: bool) -> float | None:
    if _GROUPED(digits):
        digits = digits.translate(_UNGROUP)
    if not _PLAIN(digits):
        return None
    return sign * float(digits) / (100 if percent else 1)
