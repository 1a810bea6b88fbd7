"""The one decision about each column: from its profile to its type."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, TypeAlias

from app.columns import identifiers
from app.columns.converters import Category, ColumnType, Date, Number, Unused
from app.columns.dates import ORDERS, full_year, middle_year
from app.columns.extent import Extent
from app.columns.labels import LabelCategory, LabelNumber
from app.columns.profile import Profile
from app.columns.remarks import Remark, shown
from app.columns.spelling import Spelling
from app.columns.tokens import MISSING_LABELS, Missing
from core.data.levels import NULL_WORDS, commonest_spellings, spelling_key
from core.data.table import Kind
from core.errors import DataError, quote

# What the request makes of a column:
#   guess     whatever its values show;
#   include   likewise, but it is never left out, and no value is taken for a sentinel;
#   number    numbers, as they stand;
#   category  categories, as spelt;
#   label, weight, group  not a feature;
#   skip      nothing: it is never read.
Role: TypeAlias = Literal[
    "guess", "include", "number", "category", "label", "weight", "group", "skip"
]

_MOSTLY = 0.95
_MOST_WORDS = 20
_FEW_LEVELS = 10
_MANY_MEASUREMENTS = 20
_STRAY_REMEDY = (
    "the rest of the column is, so correct or empty the cell, name its text in `missing`, "
    "or name the column in `categorical` or `exclude`"
)
_is_bound = re.compile(r"\s*[<>≤≥]=?\s*-?[0-9.,]+\s*").fullmatch
_is_code = re.compile(r"[^#]*[0-9][^+]*").fullmatch
_measured = re.compile(r"-?[0-9]++(?:[.,][0-9]++)*+\s?((?:°|[^\W\d_])[^0-9]{0,11})").fullmatch


class Decision(NamedTuple):
    type: ColumnType
    remarks: tuple[Remark, ...] = ()


@dataclass(frozen=True)
class Candidate:
    """A column to decide about. It may be the table's `first`."""

    name: str
    role: Role
    profile: Profile
    first: bool = False


def decide_all(columns: list[Candidate], spelling: Spelling) -> list[Decision]:
    """Columns bear on each other in two ways: they share a decimal mark, and one has to stay."""
    marks = (c.profile.marks for c in columns if c.profile.marks and _kind(c, spelling) == "number")
    shown_marks = spelling.decimals.shown.union(*marks)
    spelling = replace(spelling, decimals=replace(spelling.decimals, shown=shown_marks))
    decisions = [decide(column, spelling) for column in columns]
    features = [
        at
        for at, column in enumerate(columns)
        if column.role not in ("label", "weight", "group")
        and not isinstance(decisions[at].type, Unused)
    ]
    if not features:
        for at, column in enumerate(columns):
            if any(remark.topic == "counter" for remark in decisions[at].remarks):
                decisions[at] = decide(replace(column, role="include"), spelling)
                break
    return decisions


def decide(column: Candidate, spelling: Spelling) -> Decision:
    if column.role == "skip":
        return Decision(Unused("number"))
    if column.role == "label":
        return _label(column, spelling)
    if column.role in ("category", "group"):
        return Decision(Category("category", spelling.missing if column.role != "group" else _NONE))
    if column.role == "weight":
        return Decision(Number("number", decimals=spelling.decimals))
    kind = _kind(column, spelling)
    if kind == "category" and "declared" not in column.profile.traits:
        _refuse_units(column)
    if column.role == "guess" and (topic := _reason_to_leave_out(column, kind, spelling)):
        return Decision(Unused(kind), (Remark(topic, column.name),))
    if kind == "category":
        return _category(column, spelling)
    return _date(column, spelling) if kind == "date" else _number(column, kind, spelling)


_NONE = Missing()


def _kind(column: Candidate, spelling: Spelling) -> Kind:
    profile, traits = column.profile, column.profile.traits
    if column.role in ("number", "weight"):
        return "number"
    values = max(profile.numbers[0], profile.dates, key=lambda extent: extent.rows)
    kind: Kind = "number" if values is profile.numbers[0] else "date"
    if kind == "number" and values.rows and "figure" not in traits:
        kind = "boolean"
    codes = kind == "number" and "zero-led" in traits and not traits & {"point", "comma"}
    if codes or "declared" in traits:
        return "category"
    strays = _strays(profile, spelling)
    others = profile.numbers[0].rows + profile.dates.rows - values.rows
    if kind == "number" and spelling.calendar.pattern:
        others = 0  # bare digits may also fit the pattern
    others += profile.words.rows - profile.words.counts.total() + strays.total()
    if not others:
        return kind
    mostly = values.rows >= _MOSTLY * (values.rows + others)
    if column.role == "label" or not values.rows:
        return kind if mostly else "category"

    variety = len(profile.variety)
    # A few whole numbers that recur, beside words that do, are levels such as 0, 1, 2, 3+.
    if variety <= _FEW_LEVELS and values.whole and (variety < 5 or values.rows >= 2 * variety):
        return kind if mostly and 1 in _words(strays).values() else "category"
    words = [word for word in _words(strays) if not _is_bound(word)]
    few = len(words) <= min(_MOST_WORDS, variety / 2) and others == strays.total()
    return kind if mostly or (few and sum(map(bool, map(_is_code, words))) < 3) else "category"


def _strays(profile: Profile, spelling: Spelling) -> Counter[str]:
    """The texts that are neither values nor missing."""
    if not spelling.missing.keys:
        return profile.strays
    return Counter({w: n for w, n in profile.strays.items() if not spelling.missing.has(w)})


def _words(strays: Counter[str]) -> Counter[str]:
    """The rows of each word, under its commonest spelling."""
    words: Counter[str] = Counter()
    for text, word in commonest_spellings(strays).items():
        words[word] += strays[text]
    return words


def _reason_to_leave_out(
    column: Candidate, kind: Kind, spelling: Spelling
) -> identifiers.Reason | None:
    profile, name = column.profile, column.name
    if kind == "category":
        return identifiers.text_reason(profile.texts)
    if kind != "number":
        return None
    extent = _extent(profile, spelling)
    if extent.rows and identifiers.names_rows(name, column.first):
        return "identifier"
    if (extent.never_repeats or profile.strays) and identifiers.is_id_name(name):
        unique = identifiers.text_reason(profile.texts) if profile.strays else True
        return "identifier" if unique else None
    return "counter" if identifiers.counts_rows(extent, column.first) else None


def _extent(profile: Profile, spelling: Spelling) -> Extent:
    return profile.numbers[spelling.decimals.shown == {","}]


def _category(column: Candidate, spelling: Spelling) -> Decision:
    profile, remarks = column.profile, []
    if "declared" in profile.traits and not profile.strays and profile.variety:
        remarks.append(Remark("declared", column.name))
    elif "zero-led" in profile.traits and not profile.strays:
        remarks.append(Remark("zero-led", column.name))
    nulls = Counter(
        {
            text: rows
            for text, rows in profile.words.counts.items()
            if spelling_key(text) in NULL_WORDS and not spelling.missing.has(text)
        }
    )
    level = None
    if nulls and "blank" not in profile.traits:
        level = max(sorted(nulls), key=nulls.__getitem__)
        remarks.append(Remark("blank level", column.name, quote(level)))
    return Decision(Category("category", spelling.missing, level), tuple(remarks))


def _number(column: Candidate, kind: Kind, spelling: Spelling) -> Decision:
    words, remarks = _recurring(column, spelling)
    extent, given = _extent(column.profile, spelling), spelling.missing.numbers
    sentinels: list[float] = []
    if column.role == "guess" and extent.outer:
        far = [value for value in extent.far_out() if abs(value) > 9 or extent.outer[value] > 1]
        # Among amounts of 0 and up, -999 need not be far to be out of place.
        lone = [v for v, rows in extent.outer.items() if v < 0 <= extent.inner[0] and rows > 1]
        lone += [v for v in extent.outer if v < -700 and 0 <= extent.inner[0] < extent.inner[1]]
        if extent.inner[0] < extent.inner[1]:
            sentinels = sorted({value for value in far + lone if value < 0}.difference(given))
        if sentinels:
            remarks.append(Remark("sentinel", column.name, shown(sentinels)))
        if caps := [value for value in far if value > 0 and value not in given]:
            remarks.append(Remark("nines", column.name, shown(caps)))
    missing = (*sentinels, *(given if kind == "number" else ()))
    found = Number(kind, spelling.missing, missing, words, _STRAY_REMEDY, spelling.decimals, True)
    return Decision(found, tuple(remarks))


def _date(column: Candidate, spelling: Spelling) -> Decision:
    profile, calendar = column.profile, spelling.calendar
    words, remarks = _recurring(column, spelling)
    if len(calendar.orders) > 1:
        calendar = replace(calendar, orders=tuple(o for o in ORDERS if o in profile.orders))
    sentinels = []
    if short := profile.short_years:
        calendar = replace(calendar, first_year=spelling.first_year or middle_year(short) - 50)
        years = [full_year(year, calendar.first_year) for year in short]
        if not spelling.first_year:
            remarks.append(Remark("century", column.name, f"{min(years)} to {max(years)}"))
    if column.role == "guess":
        # Until its century is known, a two-digit year cannot be called far from anything.
        far = [] if short else profile.dates.far_out()
        far += [day for day in profile.dates.outer if not _FIRST_DAY < day < _LAST_DAY]
        if sentinels := sorted(set(far).difference(spelling.missing.days)):
            remarks.append(Remark("sentinel", column.name, shown(sentinels, dates=True)))
    missing = (*sentinels, *spelling.missing.days)
    found = Date("date", spelling.missing, missing, words, _STRAY_REMEDY, calendar)
    return Decision(found, tuple(remarks))


_FIRST_DAY, _LAST_DAY = -700_000, 2_900_000  # in the years 53 and 9909


def _recurring(column: Candidate, spelling: Spelling) -> tuple[tuple[str, ...], list[Remark]]:
    """The words that get terms. The converter refuses any other."""
    counts = _words(_strays(column.profile, spelling))
    words = tuple(sorted(word for word, rows in counts.most_common(_MOST_WORDS) if rows > 1))
    return words, [Remark("words", column.name, shown(words))] * bool(words)


def _label(column: Candidate, spelling: Spelling) -> Decision:
    profile, kind = column.profile, _kind(column, spelling)
    texts = {spelling_key(text): text.strip() for text in profile.words.counts}
    marked = spelling.origin != "text" and "literal" not in profile.traits
    inexact = max(profile.numbers[0].high, -profile.numbers[0].low) >= 2**53
    # Numbers that mean missing, such as 0 or -1, are likelier to be classes here.
    own = spelling.missing.words
    # "None" stands for a missing number, but may well name a class.
    as_spelt = marked or "none" in texts or (inexact and "parsed" not in profile.traits)
    if kind in ("number", "boolean") and not (as_spelt and profile.texts.rows):
        found = LabelNumber(kind, Missing(own), (), (), _STRAY_REMEDY, spelling.decimals, True)
        return Decision(found)
    missing = own | MISSING_LABELS if spelling.origin != "body" else own
    dropped = sorted(text for key, text in texts.items() if key and key in missing - own)
    remarks = [Remark("no label", column.name, shown(dropped))] * bool(dropped)
    return Decision(LabelCategory("category", Missing(missing)), tuple(remarks))


def _refuse_units(column: Candidate) -> None:
    """Measurements such as 12.5 kg would make poor categories, and units cannot be stored."""
    profile = column.profile
    if len(profile.strays) < _MANY_MEASUREMENTS or profile.numbers[0].rows or profile.dates.rows:
        return
    units = set()
    for text in profile.strays:
        units.add((match := _measured(text.strip())) and match[1])
        if None in units or len(units) > 1:
            return
    raise DataError(
        "invalid_value",
        f"column {quote(column.name)} has numbers with a unit, such as "
        f"{quote(min(profile.strays))}; remove the unit, "
        "or name the column in `categorical` or `exclude`",
    )
