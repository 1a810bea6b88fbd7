"""A sheet is what every tabular format decodes to: columns that have names, but no types yet."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from app.errors import ApiError
from app.formats.cells import Raw, Role
from app.formats.spelling import Spelling
from core.errors import DataError, quote
from core.options import Limits


class Loaded(NamedTuple):
    rows: int
    fetch: Callable[[int, Role], Raw]
    spelling: Spelling


@dataclass(frozen=True)
class Sheet:
    """Columns called `names`, which bind by position unless `named`.

    `load` is told every wanted position and its role at once, so that a file is read in one
    pass. A column loaded as a category keeps its spelling, and can be fetched in any role.
    """

    names: Sequence[str]
    load: Callable[[Mapping[int, Role], Limits], Loaded]
    named: bool = True

    def renamed(self, names: Sequence[str] | None) -> "Sheet":
        if names is None:
            return self
        if self.named:
            raise DataError(
                "invalid_option",
                "`feature_names` is for columns that have no names, and these have; leave it out",
            )
        return replace(self, names=checked_names(names, len(self.names)))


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


def no_rows() -> DataError:
    return DataError("no_rows", "the data has no rows; send at least one")
