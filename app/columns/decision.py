"""The one decision about each column: from its profile to its type."""

from collections import Counter
from dataclasses import dataclass, replace
from math import inf
from typing import Literal, NamedTuple, TypeAlias

from app.columns import identifiers, sentinels
from app.columns.cells import Column
from app.columns.converters import Category, ColumnType, Unused
from app.columns.dates import ORDERS, full_year, middle_year
from app.columns.extent import Extent
from app.columns.kinds import MOST_WORDS, kind_of, refuse_units, words_of
from app.columns.labels import LabelCategory, LabelNumber
from app.columns.missing import MISSING_LABELS, Missing
from app.columns.numeric import Date, Number
from app.columns.profile import Profile, profile_of
from app.columns.prose import is_prose
from app.columns.remarks import Remark, shown
from app.columns.sequences import Tags, Text, Vector
from app.columns.spelling import Spelling
from core.data.levels import NULL_WORDS, spelling_key
from core.data.table import Kind
from core.errors import DataError, quote

# What the request makes of a column:
#   guess     whatever its values show;
#   include   likewise, but it is never left out, and no value is taken for a sentinel;
#   number    numbers, as they stand;
#   category  categories, as spelt;
#   text      prose;
#   label     labels, as their values show;
#   class     labels, as spelt;
#   weight, group  what the options of those names hold;
#   skip      nothing: it is never read.
Role: TypeAlias = Literal[
    "guess", "include", "number", "category", "text", "label", "class", "weight", "group", "skip"
]

_STRAY_REMEDY = (
    "the rest of the column is, so correct or empty the cell, name its text in `missing`, "
    "or name the column in `categorical` or `exclude`"
)


class Decision(NamedTuple):
    type: ColumnType
    remarks: tuple[Remark, ...] = ()


@dataclass(frozen=True)
class Candidate:
    """A column to decide about. It may be the table's `first`, and the fit may `take_prose`.

    Unless `learning`, its rows only judge a model, and so need not have two classes.
    """

    name: str
    role: Role
    profile: Profile
    first: bool = False
    take_prose: bool = False
    learning: bool = True


def decide_all(columns: list[Candidate], spelling: Spelling) -> list[Decision]:
    """Columns bear on each other in two ways: they share a decimal mark, and a counter may stay
    for want of other features.
    """
    marks = (c.profile.marks for c in columns if c.profile.marks and _kind(c, spelling) == "number")
    shown_marks = spelling.decimals.shown.union(*marks)
    spelling = replace(spelling, decimals=replace(spelling.decimals, shown=shown_marks))
    decisions = [decide(column, spelling) for column in columns]
    features = sum(
        column.role not in ("label", "class", "weight", "group") and not isinstance(found, Unused)
        for column, (found, _) in zip(columns, decisions, strict=True)
    )
    for at, column in enumerate(columns):
        counter = Remark("counter", column.name) in decisions[at].remarks
        if counter and identifiers.is_series(column.name, column.profile.numbers[0].rows, features):
            decisions[at] = decide(replace(column, role="include"), spelling)
            features += 1
    return decisions


def decide(column: Candidate, spelling: Spelling) -> Decision:
    if column.role == "skip":
        return Decision(Unused("number"))
    if column.role == "label":
        return _label(column, spelling)
    if column.role == "category":
        return Decision(Category("category", spelling.missing))
    if column.role in ("class", "group"):
        return Decision(Category("category"))
    if column.role == "weight":
        return Decision(Number("number", decimals=spelling.decimals))
    if column.role == "text":
        return Decision(Text("text", spelling.missing))
    kind = _kind(column, spelling)
    if kind == "vector":
        return Decision(Vector(kind, length=column.profile.lengths.most_common(1)[0][0]))
    if kind == "tags":
        return Decision(Tags(kind))
    if kind == "category" and "declared" not in column.profile.traits:
        if column.take_prose and is_prose(column.profile.texts):
            return Decision(Text("text", spelling.missing), (Remark("prose", column.name),))
        refuse_units(column.name, column.profile)
    if column.role == "guess" and (topic := _reason_to_leave_out(column, kind, spelling)):
        return Decision(Unused(kind), (Remark(topic, column.name),))
    if kind == "category":
        return _category(column, spelling)
    return _date(column, spelling) if kind == "date" else _number(column, kind, spelling)


def _kind(column: Candidate, spelling: Spelling) -> Kind:
    if column.role in ("number", "weight"):
        return "number"
    return kind_of(column.profile, spelling, allow_words=column.role != "label")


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
    if (extent.rarely_repeats or profile.strays) and identifiers.is_id_name(name):
        unique = identifiers.text_reason(profile.texts) if profile.strays else True
        return "identifier" if unique else None
    return "counter" if identifiers.counts_rows(name, extent, column.first) else None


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
    apart = sentinels.apart(_extent(column.profile, spelling)) if column.role == "guess" else []
    apart = [value for value in apart if value not in spelling.missing.numbers]
    if below := tuple(value for value in apart if value < 0):
        remarks.append(Remark("sentinel", column.name, shown(below)))
    if caps := apart[len(below) :]:
        remarks.append(Remark("nines", column.name, shown(caps)))
    found = Number(kind, spelling.missing, below, words, _STRAY_REMEDY, spelling.decimals, True)
    return Decision(found, tuple(remarks))


def _date(column: Candidate, spelling: Spelling) -> Decision:
    profile, calendar = column.profile, spelling.calendar
    words, remarks = _recurring(column, spelling)
    if len(calendar.orders) > 1:
        calendar = replace(calendar, orders=tuple(o for o in ORDERS if o in profile.orders))
    if short := profile.short_years:
        calendar = replace(calendar, first_year=spelling.first_year or middle_year(short) - 50)
        years = [full_year(year, calendar.first_year) for year in short]
        if not spelling.first_year:
            remarks.append(Remark("century", column.name, f"{min(years)} to {max(years)}"))
    apart = sentinels.days_apart(profile.dates, not short) if column.role == "guess" else []
    if apart:
        remarks.append(Remark("sentinel", column.name, shown(apart, dates=True)))
    found = Date("date", spelling.missing, tuple(apart), words, _STRAY_REMEDY, calendar)
    return Decision(found, tuple(remarks))


def _recurring(column: Candidate, spelling: Spelling) -> tuple[tuple[str, ...], list[Remark]]:
    """The words that get terms. The converter refuses any other."""
    if not column.profile.words.rows:
        return (), []
    counts = words_of(column.profile, spelling)
    words = tuple(sorted(word for word, rows in counts.most_common(MOST_WORDS) if rows > 1))
    return words, [Remark("words", column.name, shown(words))] * bool(words)


def _label(column: Candidate, spelling: Spelling) -> Decision:
    profile, kind = column.profile, _kind(column, spelling)
    texts = {spelling_key(text): text.strip() for text in profile.words.counts}
    marked = spelling.origin != "text" and "literal" not in profile.traits
    inexact = 2**53 <= max(profile.numbers[0].high, -profile.numbers[0].low) < inf
    # Numbers that mean missing, such as 0 or -1, are likelier to be classes here.
    own = spelling.missing.words
    # "None" stands for a missing number, but may well name a class.
    as_spelt = marked or "none" in texts or (inexact and "parsed" not in profile.traits)
    if kind in ("number", "boolean") and not (as_spelt and profile.texts.rows):
        found = LabelNumber(kind, Missing(own), (), (), _STRAY_REMEDY, spelling.decimals, True)
        return Decision(found)
    missing = own | MISSING_LABELS if spelling.origin != "body" else own
    dropped = sorted(text for key, text in texts.items() if key and key in missing - own)
    kept = texts.keys() - missing
    if dropped and column.learning and len(kept) == 1 and not profile.variety:
        raise DataError(
            "one_class",
            f"every label is {quote(texts[kept.pop()])} or {shown(dropped)}, which is read as "
            f"missing; if that is a class, name {quote(column.name)} in `categorical`",
        )
    remarks = [Remark("no label", column.name, shown(dropped))] * bool(dropped)
    return Decision(LabelCategory("category", Missing(missing)), tuple(remarks))


def label_type(name: str, labels: Column, spelling: Spelling) -> ColumnType:
    """For labels that a model is judged on."""
    return decide(
        Candidate(name, "label", profile_of(labels, spelling), learning=False), spelling
    ).type
