"""The decisions that a model keeps, and the types that they give its columns again."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

from app.columns.converters import Category, ColumnType
from app.columns.dates import Calendar
from app.columns.decision import Candidate
from app.columns.missing import Missing
from app.columns.numeric import Date, Number, Numeric
from app.columns.sequences import LISTS, Tags, Text, Vector
from app.columns.spelling import Spelling
from app.schemas.conventions import Conventions, conventions_of
from core.data.table import Kind
from core.terms import vector
from core.terms.encoding import Encoding

_usual_types: WeakKeyDictionary[Encoding, dict[str, ColumnType]] = WeakKeyDictionary()


def learnt(
    columns: Sequence[Candidate], types: Sequence[ColumnType], spelling: Spelling
) -> Conventions:
    """The conventions of training data whose columns were given these types."""
    marks, commas = set(spelling.decimals.shown), False
    patterns, first_years, sentinels, blank_levels = {}, {}, {}, {}
    for column, found in zip(columns, types, strict=True):
        name, profile = column.name, column.profile
        if isinstance(found, Number):
            marks |= found.decimals.shown
            commas |= "comma" in profile.traits
        if isinstance(found, Numeric) and found.sentinels:
            sentinels[name] = list(found.sentinels)
        if isinstance(found, Category) and found.blank_level:
            blank_levels[name] = found.blank_level
        if isinstance(found, Date):
            orders = found.calendar.orders
            if pattern := found.calendar.pattern or (len(orders) == 1 and orders[0]):
                patterns[name] = pattern
            first_years[name] = found.calendar.first_year
            if not profile.short_years:
                first_years[name] = spelling.first_year or _year(profile.dates.middle) - 50
    # Plain points say nothing of what a comma would mean, outside files with semicolons.
    telling = len(marks) == 1 and ("," in marks or commas or spelling.decimals.doubtful)
    return Conventions.model_construct(
        delimiter=spelling.delimiter,
        decimal=spelling.decimals.given or (min(marks) if telling else None),
        date_formats=patterns,
        first_years=first_years,
        missing=sorted(spelling.missing.spellings),
        sentinels=sentinels,
        blank_levels=blank_levels,
        exact_labels=any(column.role == "class" for column in columns),
    )


def model_types(encoding: Encoding, spelling: Spelling) -> dict[str, ColumnType]:
    """The type of each column that the model needs, for rows that are spelt so."""
    conventions = conventions_of(encoding)
    missing = Missing(frozenset(conventions.missing))
    words = {encoding.names[column]: found for column, found in encoding.inputs.words.items()}
    vectors = (group for group in encoding.groups if isinstance(group, vector.Vector))
    lengths = {encoding.names[group.column]: group.length for group in vectors}

    def type_of(name: str, kind: Kind) -> ColumnType:
        if kind == "category":
            return Category(kind, missing, conventions.blank_levels.get(name))
        if kind == "text":
            return Text(kind, missing)
        if kind in LISTS:
            return Vector(kind, length=lengths[name]) if kind == "vector" else Tags(kind)
        own = tuple(conventions.sentinels.get(name, ())), words.get(name, ())
        if kind != "date":
            return Number(kind, missing, *own, decimals=spelling.decimals)
        pattern = spelling.calendar.pattern or conventions.date_formats.get(name)
        calendar = Calendar.of(pattern, spelling.first_year or conventions.first_years.get(name))
        return Date(kind, missing, *own, calendar=calendar)

    return {name: type_of(name, kind) for name, kind in encoding.required.items()}


def usual_types(encoding: Encoding) -> dict[str, ColumnType]:
    """The `model_types` for JSON that comes with no options, made once a model."""
    if (types := _usual_types.get(encoding)) is None:
        spelling = Spelling.of("body", conventions=conventions_of(encoding))
        types = _usual_types[encoding] = model_types(encoding, spelling)
    return types


def _year(days: float) -> int:
    return min(max(1970 + round(days / 365.2425 - 0.5), 100), 9900)
