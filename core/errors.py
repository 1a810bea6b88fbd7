"""The errors that a caller's data or options can earn."""

from collections.abc import Iterable
from difflib import get_close_matches
from itertools import chain, islice
from typing import Literal

# With those that `app.errors.ErrorCode` adds, these are all the codes that a caller can meet.
DataCode = Literal[
    "ambiguous_date",
    "ambiguous_header",
    "ambiguous_number",
    "bad_tensor",
    "bad_weight",
    "class_too_small",
    "conflicting_options",
    "continuous_label",
    "diverged",
    "duplicate_column",
    "invalid_document",
    "invalid_libsvm",
    "invalid_option",
    "invalid_request",
    "invalid_sparse",
    "invalid_value",
    "length_mismatch",
    "mismatched_columns",
    "missing_column",
    "missing_value",
    "no_features",
    "no_labels",
    "no_rows",
    "not_exportable",
    "not_finite",
    "one_class",
    "out_of_range",
    "separation",
    "singular",
    "source_not_found",
    "too_many_classes",
    "too_many_terms",
    "unknown_column",
    "unknown_label",
    "unknown_option",
    "unreadable_file",
    "unseen_level",
    "unsupported_format_version",
    "unsupported_source",
    "wrong_feature_count",
    "wrong_shape",
]


class DataError(Exception):
    """Bad input. `code` is for programs; `message` gives the cause, the place and the remedy."""

    def __init__(self, code: DataCode, message: str) -> None:
        super().__init__(code, message)
        self.code: DataCode = code
        self.message = message

    def __str__(self) -> str:
        return self.message


def quote(value: object) -> str:
    """A caller's value, short enough for a message."""
    text = repr(value)
    return text if len(text) <= 60 else f"{text[:57]}..."


def some(values: Iterable[object], total: int, limit: int = 5) -> str:
    """The first few of `total` values, quoted, and a count of the rest."""
    shown = ", ".join(map(quote, islice(values, limit)))
    return shown if total <= limit else f"{shown} and {total - limit:,} more"


def near_miss(name: str, known: Iterable[str]) -> str | None:
    """The known name that `name` is a slip for, if any: in case, punctuation or a letter or two."""

    def letters(text: str) -> str:
        return "".join(filter(str.isalnum, text[:100].casefold()))

    typed, meant = letters(name), {letters(other): other for other in known}
    close = get_close_matches(typed, meant, n=1, cutoff=0.8)
    shuffled = (key for key in meant if sorted(key) == sorted(typed))
    return next((meant[key] for key in chain(close, shuffled) if key), None)
