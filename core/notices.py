"""What the service decided or doubts, reported beside a result."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Literal

NoticeCode = Literal[
    "few_rows",
    "many_terms",
    "separation",
    "not_converged",
    "class_weight",
    "approximate_inference",
    "similar_labels",
    "positive_class",
    "short_rows",
    "chosen_sheet",
    "dropped_column",
    "dropped_rows",
    "merged_levels",
    "read_as_category",
    "read_as_text",
    "read_as_missing",
    "possible_sentinel",
    "words_in_numbers",
    "two_digit_years",
    "unseen_level",
    "missing_value",
    "out_of_range",
    "no_reference",
    "unwatched_column",
]

MAX_COLUMNS = 50


@dataclass(frozen=True)
class Notice:
    """One decision or doubt, with the first 50 of the columns that it concerns."""

    code: NoticeCode
    message: str
    columns: tuple[str, ...] = ()


def notice(code: NoticeCode, message: str, columns: Iterable[str] = ()) -> Notice:
    """A notice whose list of columns is bounded and free of repeats."""
    return Notice(code, message, tuple(islice(dict.fromkeys(columns), MAX_COLUMNS)))


def joined(notices: Iterable[Notice]) -> list[Notice]:
    """The notices in order, with those that have one code and the same columns made one."""
    found: dict[object, Notice] = {}
    for each in notices:
        key = each.code, each.columns or len(found)
        message = f"{found[key].message} {each.message}" if key in found else each.message
        found[key] = Notice(each.code, message, each.columns)
    return list(found.values())
