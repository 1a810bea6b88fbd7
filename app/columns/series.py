"""A Polars series as a column. Only files and long lists come here, so only they load Polars."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from app.columns.dates import MICROSECONDS_A_DAY
from core.arrays import Integers
from core.data.table import MISSING, Label, Numbers
from core.errors import DataError, quote

_PROBE = 1000


def column_of_series(
    raw: pl.Series | Sequence[Any], name: str, as_text: bool
) -> Numbers | tuple[Integers, pl.Series | list[Label], bool]:
    """`Numbers`, or else codes, their values, and whether the file declares them a category."""
    series = raw if isinstance(raw, pl.Series) else pl.Series(raw, dtype=pl.String)
    dtype = series.dtype
    if not as_text and (numbers := _parsed(series)):
        return numbers
    if dtype.is_float():
        # By way of text, a single-precision 0.1 is not 0.10000000149.
        codes, texts = factorised(series.fill_nan(None).cast(pl.String))
        return codes, texts.cast(pl.Float64).to_list(), False
    texts = _as_text(series, name)
    if (empty := texts == "").any():
        texts = texts.set(empty.fill_null(False), None)
    if as_text or len(texts) <= _PROBE or _repeats(texts):
        return *factorised(texts), dtype in (pl.Categorical, pl.Enum)
    # Finding the few repeats among IDs, amounts or timestamps would cost more than it saved.
    codes = np.arange(len(texts), dtype=np.int32)
    if texts.has_nulls():
        null = texts.is_null().to_numpy()
        codes = np.where(null, MISSING, codes - null.cumsum(dtype=np.int32))
    return codes, texts.drop_nulls(), dtype in (pl.Categorical, pl.Enum)


def vectors_of(series: pl.Series) -> Numbers | None:
    """A column of lists of numbers, unless they differ in length or some number is null."""
    lists = series.cast(pl.List(pl.Float64))
    lengths, given = lists.list.len(), lists.drop_nulls()
    if lengths.drop_nulls().n_unique() != 1 or not lengths.max():
        return None
    if (numbers := given.reshape((-1,))).has_nulls():
        return None
    matrix = numbers.to_numpy().reshape(len(given), -1)
    if series.has_nulls():
        matrix = matrix[(lists.is_not_null().cum_sum().cast(pl.Int64) - 1).to_numpy()]
    return Numbers(lengths.cast(pl.Float64).to_numpy(), "vector", None, matrix)


def factorised(texts: pl.Series) -> tuple[Integers, pl.Series]:
    """Codes into the distinct texts, which are in order of first appearance."""
    coded = texts.cast(pl.Categorical(values := pl.Categories.random()))
    codes = coded.to_physical()
    if codes.has_nulls():
        codes = codes.cast(pl.Int32).fill_null(MISSING)
    return codes.to_numpy().view(np.int32), values.to_series()


def _repeats(texts: pl.Series) -> bool:
    probe = texts.gather_every(len(texts) // _PROBE + 1).drop_nulls()
    return probe.n_unique() < 0.95 * len(probe)


def _parsed(series: pl.Series) -> Numbers | None:
    dtype = series.dtype
    if dtype.is_numeric() or dtype in (pl.Boolean, pl.Null):
        values = series.cast(pl.Float64).to_numpy()
        return Numbers(values, "boolean" if dtype == pl.Boolean else "number")
    if dtype == pl.Date:
        return Numbers(series.to_physical().cast(pl.Float64).to_numpy(), "date")
    if dtype == pl.Datetime:
        microseconds = series.dt.epoch("us").cast(pl.Float64).to_numpy()
        return Numbers(microseconds / MICROSECONDS_A_DAY, "date")
    return None


def _as_text(series: pl.Series, name: str) -> pl.Series:
    try:
        if not series.dtype.is_nested():
            return series.cast(pl.String)
    except pl.exceptions.PolarsError:
        pass
    raise unsupported(name, series.dtype.base_type())


def unsupported(name: str, dtype: object) -> DataError:
    return DataError(
        "invalid_value",
        f"column {quote(name)} is of type {str(dtype)[:60]}; "
        "make it numbers, booleans, dates or text, or name it in `exclude`",
    )
