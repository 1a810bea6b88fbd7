"""Whether a column holds numbers, dates or categories, when its cells do not all agree."""

import re
from collections import Counter

from app.columns.profile import Profile
from app.columns.spelling import Spelling
from core.data.levels import commonest_spellings
from core.data.table import Kind
from core.errors import DataError, quote

MOST_WORDS = 20

_MOSTLY = 0.95
_FEW_LEVELS = 10
_MANY_MEASUREMENTS = 20
_is_bound = re.compile(r"\s*[<>≤≥]=?\s*-?[0-9.,]+\s*").fullmatch
_has_digits = re.compile(r"[^#]*[0-9].*").fullmatch  # but not #DIV/0!
_measured = re.compile(r"-?[0-9]++(?:[.,][0-9]++)*+\s?((?:°|[^\W\d_])[^0-9]{0,11})").fullmatch


def kind_of(profile: Profile, spelling: Spelling, *, allow_words: bool = True) -> Kind:
    """A numeric kind may leave stray cells, which its converter refuses."""
    traits = profile.traits
    if traits & {"vector", "tags"}:
        return "vector" if "vector" in traits else "tags"
    values, rivals = profile.numbers[0], profile.dates.rows
    kind: Kind = "boolean" if values.rows and "figure" not in traits else "number"
    if rivals > values.rows:
        kind, values, rivals = "date", profile.dates, values.rows
    elif spelling.calendar.pattern:
        rivals = 0  # bare digits may fit the pattern too
    codes = kind == "number" and "zero-led" in traits and not traits & {"point", "comma"}
    if codes or "declared" in traits:
        return "category"
    if not (rivals or profile.words.rows):
        return kind
    if not values.rows and profile.words.share < 1:
        return "category"

    words = words_of(profile, spelling)
    unsampled = profile.words.rows - profile.words.counts.total()
    if not (others := rivals + unsampled + words.total()):
        return kind
    mostly = values.rows >= _MOSTLY * (values.rows + others)
    if not allow_words or not values.rows or rivals or unsampled:
        return kind if mostly else "category"
    variety = len(profile.variety)
    if variety <= _FEW_LEVELS and values.whole and (variety < 5 or values.rows >= 2 * variety):
        slip = mostly and any(rows == 1 and word[-1] != "+" for word, rows in words.items())
        return "category" if not slip and _are_levels(words, variety) else kind
    return "category" if not mostly and _are_codes(words, variety, values.whole) else kind


def _are_levels(words: Counter[str], variety: int) -> bool:
    """Whether words beside a few whole numbers are more of their scale, as in 0, 1, 2, 3+."""
    notes = [word for word in words if variety < 5 or word[0] not in "<≤"]
    steps = (len(word) == 1 or _has_digits(word) or "more" in word.lower() for word in notes)
    return max(len(notes), 2) >= variety or any(steps)


def _are_codes(words: Counter[str], variety: int, whole: bool) -> bool:
    """Measurements have a few notes among them. Ticket numbers have many, or others like them."""
    notes = [word for word in words if not (_is_bound(word) or word[-1] == "+")]
    alike = [words[w] for w in notes if _has_digits(w) or len(w) == words[w] == 1]
    most_alike = max(1 if whole else 2, 0 if 1 in alike else variety / 10)
    return len(notes) > min(MOST_WORDS, variety / 2) or len(alike) > most_alike


def words_of(profile: Profile, spelling: Spelling) -> Counter[str]:
    """The rows of each text that is neither a value nor missing, under its commonest spelling."""
    strays = {text: n for text, n in profile.strays.items() if not spelling.missing.has(text)}
    words: Counter[str] = Counter()
    for text, word in commonest_spellings(strays).items():
        words[word] += strays[text]
    return words


def refuse_units(name: str, profile: Profile) -> None:
    """Measurements such as 12.5 kg would make poor categories, and units cannot be stored."""
    if len(profile.strays) < _MANY_MEASUREMENTS or profile.numbers[0].rows or profile.dates.rows:
        return
    units = set()
    for text in profile.strays:
        units.add((match := _measured(text.strip())) and match[1])
        if None in units or len(units) > 1:
            return
    raise DataError(
        "invalid_value",
        f"column {quote(name)} has numbers with a unit, such as "
        f"{quote(min(profile.strays))}; remove the unit, "
        "or name the column in `categorical` or `exclude`",
    )
