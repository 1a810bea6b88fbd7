"""All that the decision about a column needs to know of it. The profiles of its pieces add up."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from app.columns.cells import Cells, Column
from app.columns.dates import ORDERS
from app.columns.extent import Extent
from app.columns.missing import is_missing
from app.columns.sample import Sample
from app.columns.sentinels import is_suspect, is_suspect_day
from app.columns.spelling import Spelling
from core.arrays import Mask
from core.data.table import Numbers

# What some cell shows:
#   parsed    it came as a number or a date, so its spelling is lost;
#   blank     it is empty;
#   literal   it is no string;
#   declared  its file declares the column a category;
#   figure    it is a number, and not true or false;
#   zero-led  it is a whole number with a leading zero;
#   point, comma  it is a number written with one;
#   vector, tags  it is a list of numbers, or some other list.
Trait = Literal[
    "parsed",
    "blank",
    "literal",
    "declared",
    "figure",
    "zero-led",
    "point",
    "comma",
    "vector",
    "tags",
]

_VARIETY = 64
_NO_VALUES, _NO_TEXTS = Extent(), Sample()


@dataclass(frozen=True)
class Profile:
    """`numbers` has an extent for each decimal mark, and `marks` are those that some number needs.

    `orders` are those of day and month in which all the dates are valid. `variety` has up to 64
    of the distinct numbers and dates. `words` are the texts that are neither, and `texts` all.
    `lengths` counts the lists of each length but 0.
    """

    traits: frozenset[Trait] = frozenset()
    numbers: tuple[Extent, Extent] = (_NO_VALUES, _NO_VALUES)
    marks: frozenset[str] = frozenset()
    dates: Extent = _NO_VALUES
    orders: frozenset[str] = frozenset(ORDERS)
    short_years: frozenset[int] = frozenset()
    variety: frozenset[float] = frozenset()
    words: Sample = _NO_TEXTS
    texts: Sample = _NO_TEXTS
    lengths: Counter[int] = field(default_factory=Counter)

    def __add__(self, later: "Profile") -> "Profile":
        return Profile(
            self.traits | later.traits,
            (self.numbers[0] + later.numbers[0], self.numbers[1] + later.numbers[1]),
            self.marks | later.marks,
            self.dates + later.dates,
            self.orders & later.orders,
            self.short_years | later.short_years,
            frozenset(sorted(self.variety | later.variety)[:_VARIETY]),
            self.words + later.words,
            self.texts + later.texts,
            self.lengths + later.lengths,
        )

    @cached_property
    def strays(self) -> dict[str, int]:
        """The `words` that do not mean "missing" among numbers."""
        return {word: n for word, n in self.words.counts.items() if not is_missing(word)}

    @property
    def needs_spelling(self) -> bool:
        """Whether the decision turns on how the cells that came parsed were written."""
        doubts = self.traits & {"declared", "zero-led", "comma"}
        mixed = self.numbers[0].rows and self.dates.rows
        return "parsed" in self.traits and bool(self.strays or doubts or mixed)


def profile_of(column: Column, spelling: Spelling) -> Profile:
    if not isinstance(column, Numbers):
        return _of_cells(column, spelling)
    if column.kind == "vector" or column.kind == "tags":
        lengths = Counter(column.values[column.values > 0].astype(int).tolist())
        return Profile(frozenset({column.kind}), lengths=lengths)
    extent = Extent.of(column.values, is_suspect_day if column.kind == "date" else is_suspect)
    if not extent.rows:
        return Profile(frozenset({"blank"} if len(column.values) else ()))
    traits: frozenset[Trait] = frozenset({"parsed", "literal"})
    if column.kind == "date":
        return Profile(traits, dates=extent)
    return Profile(traits | {"figure"} if column.kind == "number" else traits, (extent, extent))


def _of_cells(cells: Cells, spelling: Spelling) -> Profile:
    numerals = cells.numerals(spelling.decimals.given)
    numeric = np.zeros(len(cells.values), bool)
    numeric[list(cells.literals)] = True
    for shape, _ in numerals:
        numeric[shape.at] = True
    marks = frozenset[str]().union(*(found.shows for _, found in numerals))
    written = [shape.text.strip() for shape, found in numerals if not found.truth]
    texts = _sample(cells, np.ones(len(cells.values), bool))
    shown: dict[Trait, object] = {
        "blank": texts.rows < len(cells.codes) or not all(map(str.strip, texts.counts)),
        "literal": cells.literals,
        "declared": cells.declared,
        "figure": written or any(type(value) is not bool for value in cells.literals.values()),
        "zero-led": any(text[0] == "0" and text[1:].isdigit() for text in written),
        "point": any("." in text for text in written),
        "comma": any("," in text for text in written),
    }

    by_point = by_comma = dates = _NO_VALUES
    values = np.empty(0)
    if numeric.any():
        mark = spelling.decimals.given or min(marks, default=None)
        values = np.where(numeric, cells.numbers(mark or "."), np.nan)
        by_point = by_comma = Extent.of(cells.by_row(values), is_suspect)
        if not mark and any(found.ambiguous for _, found in numerals):
            by_comma = Extent.of(cells.by_row(cells.numbers(",")), is_suspect)

    dated, orders, short_years = numeric & False, frozenset(ORDERS), frozenset[int]()
    if not numeric.all() and (moments := cells.moments(spelling.calendar)).dated.any():
        dated, orders, short_years = moments.dated, frozenset(moments.orders), moments.short_years
        # A date that cannot be read yet still counts as one.
        days = np.where(dated, np.nan_to_num(np.fmin(*moments[:2]), nan=0.5), np.nan)
        dates = Extent.of(cells.by_row(days), is_suspect_day)
        values = days if dates.rows > by_point.rows else values

    return Profile(
        frozenset(trait for trait, found in shown.items() if found),
        (by_point, by_comma),
        marks,
        dates,
        orders,
        short_years,
        frozenset(np.unique(values[values == values][:10_000])[:_VARIETY].tolist()),
        _sample(cells, ~(numeric | dated)) if len(values) else texts,
        texts,
    )


def _sample(cells: Cells, chosen: Mask) -> Sample:
    return Sample.of(cells.pick(chosen), cells.counts[chosen])
