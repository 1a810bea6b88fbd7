"""A sheet is what every tabular format decodes to: columns that have names, but no types yet."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias

import numpy as np

from app.columns.spelling import Origin
from app.errors import ApiError
from core.errors import DataError, quote
from core.notices import Notice
from core.options import Limits

if TYPE_CHECKING:
    import polars as pl

# A file gives a Series, of text or of the file's own type. JSON gives a list or an array.
Column: TypeAlias = "pl.Series | list[Any] | np.ndarray"

# How a column is wanted. Parsing text as it is read is much faster than a later cast, so:
#   text    comes as spelt;
#   number  may come as floats, if every cell is a bare number with a decimal point or none;
#   any     likewise, unless some cell has a leading zero, as codes do;
#   label   comes as spelt, and marks the rows as examples, among which blank ones are dropped.
Form: TypeAlias = Literal["text", "number", "any", "label"]
Wanted: TypeAlias = Mapping[int, Form]


class Rows(NamedTuple):
    """`count` consecutive rows, below `start` others, as the wanted columns by position.

    `notices` are about these rows and all above them, so the last batch has them all. `faults`
    says what is wrong with any row that could not be read, by its index here; they arise only among
    rows to score, which are asked for in batches and with no label.
    """

    start: int
    count: int  # type: ignore[assignment]
    columns: Mapping[int, Column]
    notices: Sequence[Notice] = ()
    faults: Mapping[int, Exception] = MappingProxyType({})


@dataclass(frozen=True)
class Sheet:
    """Columns called `names`, which bind by position unless `named`.

    `batches` is told every wanted column at once, so that a file is read in one pass. It gives one
    or more, of up to about the given number of rows; for None, exactly one that has them all.
    Text also shows its `delimiter` and `head`, the first cells of each column.
    """

    names: Sequence[str]
    batches: Callable[[Wanted, Limits, int | None], Iterator[Rows]]
    origin: Origin
    named: bool = True
    delimiter: str | None = None
    head: Sequence[Sequence[str]] = ()

    def read(self, wanted: Wanted, limits: Limits) -> Rows:
        (rows,) = self.batches(wanted, limits, None)
        return rows

    def renamed(self, names: Sequence[str] | None) -> "Sheet":
        if names is None:
            return self
        if self.named:
            raise DataError(
                "invalid_option",
                "`feature_names` is for columns that have no names, and these have; leave it out",
            )
        return replace(self, names=checked_names(names, len(self.names)))


def within(faults: Mapping[int, Exception], start: int, stop: int) -> dict[int, Exception]:
    """Those of rows `start` to `stop`, by index among these."""
    return {at - start: fault for at, fault in faults.items() if start <= at < stop}


def spans(count: int, size: int | None) -> Iterator[tuple[int, int]]:
    """The start and stop of each batch of `count` rows."""
    step = size or count or 1
    return ((start, min(start + step, count)) for start in range(0, count or 1, step))


def unnamed(width: int) -> list[str]:
    return [f"x{number}" for number in range(1, width + 1)]


def checked_names(names: Sequence[str], width: int) -> tuple[str, ...]:
    if len(names) != width:
        raise DataError(
            "invalid_option",
            f"`feature_names` has {len(names):,} names for {width:,} columns; give one a column",
        )
    refuse_repeats(names)
    return tuple(names)


def refuse_repeats(names: Sequence[str]) -> None:
    if len(set(names)) < len(names):
        name, count = Counter(names).most_common(1)[0]
        called = f"are called {quote(name)}" if name else "have no name"
        raise DataError("duplicate_column", f"{count:,} columns {called}; give each its own name")


def check_size(rows: int, columns: int, limits: Limits) -> None:
    if columns > limits.max_terms:
        raise DataError(
            "too_many_terms",
            f"the data has {columns:,} columns, over the limit of {limits.max_terms:,}; "
            "send fewer, or raise LOGITD_MAX_TERMS",
        )
    if rows * columns > limits.max_cells:
        raise ApiError(
            413,
            "too_many_cells",
            f"{rows:,} rows × {columns:,} columns is over the limit of {limits.max_cells:,} "
            "cells; send fewer, or raise LOGITD_MAX_CELLS",
        )


def wrong_width(row: int, width: int, expected: int) -> DataError:
    return DataError(
        "wrong_feature_count",
        f"row {row} has {width} feature{'s' * (width != 1)}; the model takes {expected}",
    )


def no_rows() -> DataError:
    return DataError("no_rows", "the data has no rows; send at least one")
