"""A batch of predictions as the columns of a CSV or Parquet reply."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from app.formats.sheet import Column
from app.replies.writer import Extras, Headers, dumps, values
from core.arrays import Floats, Integers, Mask
from core.data.table import Label, level_text
from core.model import Prediction
from core.notices import Notice
from core.scorer import ScoredBatch
from core.stats.reasons import largest

if TYPE_CHECKING:
    import polars as pl

_COLUMNS_A_NOTICE = 5


class Coded(NamedTuple):
    """Each row's index among some `values`, or -1 for none."""

    codes: Integers
    values: Sequence[Label]


# NaN is no value. The caller's own cells are text, in a list or a Series.
Cells: TypeAlias = "Floats | Coded | list[str | None] | pl.Series"


def columns(
    scored: ScoredBatch, kept: Mapping[str, Column], classes: Sequence[Label], extras: Extras
) -> Iterator[tuple[str, Cells]]:
    for name, column in kept.items():
        yield name, _as_text(column)
    for name, cells in _results(scored.prediction, classes, extras.reasons):
        yield name, _spread(cells, scored.good)
    if extras.errors:
        codes = np.full(scored.count, -1)
        codes[list(scored.faults)] = np.arange(len(scored.faults))
        yield "error", Coded(codes, list(scored.faults.values()))
    yield "notices", _spread(_notices(scored.prediction), scored.good)


def series(name: str, cells: Cells) -> "pl.Series":
    import polars as pl

    if isinstance(cells, Coded):
        dtype = None if cells.values else pl.String
        return pl.Series(name, [*cells.values, None], dtype, strict=False).gather(cells.codes)
    if isinstance(cells, np.ndarray):
        return pl.Series(name, cells, nan_to_null=True)
    return pl.Series(name, cells, pl.String)


def summary(notices: Sequence[Notice], errors: int) -> Headers:
    """A table has no place for what concerns all its rows, so headers have it."""
    codes = ", ".join(dict.fromkeys(notice.code for notice in notices))
    given = {b"x-notices": codes.encode(), b"x-errors": b"%d" % errors if errors else b""}
    return tuple((name, value) for name, value in given.items() if value)


def _results(
    prediction: Prediction, classes: Sequence[Label], reasons: int | None
) -> Iterator[tuple[str, "Floats | Coded"]]:
    yield "prediction", Coded(prediction.indices, classes)
    names = ["probability"]
    if len(classes) > 2:
        names = [f"probability_{level_text(label)}" for label in classes]
    yield from zip(names, prediction.probabilities.reshape(-1, len(names)).T, strict=True)
    if prediction.intervals is not None:
        names = [f"{name}_{end}" for name in names for end in ("lower", "upper")]
        yield from zip(names, prediction.intervals.reshape(-1, len(names)).T, strict=True)
    if reasons and (explanation := prediction.explanation):
        found = largest(explanation, prediction.indices, reasons)
        for rank, (places, shares) in enumerate(
            zip(found.columns.T, found.values.T, strict=True), 1
        ):
            distinct, codes = np.unique(places, return_inverse=True)
            named = [explanation.columns[at] for at in distinct]
            yield f"reason_{rank}", Coded(np.where(places < 0, -1, codes), named)
            yield f"reason_{rank}_value", shares


def _notices(prediction: Prediction) -> Coded:
    """Rows that have the same notices share one text."""
    flags, codes = prediction.flags, np.full(len(prediction.indices), -1)
    if not flags:
        return Coded(codes, [])
    masks = np.column_stack([mask for _, _, mask in flags])
    flagged = np.flatnonzero(masks.any(axis=1))
    packed = np.packbits(masks[flagged], axis=1)
    keys = packed.view(f"V{packed.shape[1]}").ravel()
    _, firsts, codes[flagged] = np.unique(keys, return_index=True, return_inverse=True)
    texts = []
    for row in flagged[firsts]:
        items = [f"{flags[at][0]}: {flags[at][1][:60]}" for at in np.flatnonzero(masks[row])]
        more = len(items) - _COLUMNS_A_NOTICE
        texts.append("; ".join(items[:_COLUMNS_A_NOTICE]) + f"; {more} more" * (more > 0))
    return Coded(codes, texts)


def _spread(cells: "Floats | Coded", good: Mask | None) -> "Floats | Coded":
    """`cells`, with none for each row that is not `good`."""
    if good is None:
        return cells
    given, nothing = (cells.codes, -1) if isinstance(cells, Coded) else (cells, np.nan)
    spread: Any = np.full(len(good), nothing)
    spread[good] = given
    return cells._replace(codes=spread) if isinstance(cells, Coded) else spread


def _as_text(column: Column) -> "list[str | None] | pl.Series":
    if not isinstance(column, list | np.ndarray):
        import polars as pl

        if not (column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Duration)):
            return column.cast(pl.String).replace("", None)
    return list(map(_text, values(column)))


def _text(cell: Any) -> str | None:
    if type(cell) is str:
        return cell or None
    return None if cell is None or cell != cell else dumps(cell).decode()
