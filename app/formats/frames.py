"""The columns of a Polars frame. Long ones of plain numbers never become Python values."""

import numpy as np
import polars as pl

from app.formats.cells import Cells, Raw, Role
from app.formats.dates import MICROSECONDS_A_DAY
from app.formats.numerals import LEADING_ZERO, comma_is_decimal, point_is_decimal
from app.formats.sheets import Loaded
from app.formats.spelling import Spelling, is_missing_number
from core.data.table import MISSING, Numbers
from core.errors import DataError, quote

# Below this many rows, a Python list costs less than the calls into Polars.
LONG = 500

_OFFSET = r"[+-][01][0-9](:?[0-5][0-9])?"
_TIMESTAMP = (
    r"^[1-9][0-9]{3}-[0-9]{2}-[0-9]{2}[T ][0-2][0-9](:[0-5][0-9]){2}(\.[0-9]{1,9})?"
    rf"(Z|{_OFFSET})?$"
)


def loaded(frame: pl.DataFrame, spelling: Spelling) -> Loaded:
    return Loaded(frame.height, lambda at, role: raw(frame.to_series(at), role, spelling), spelling)


def raw(series: pl.Series, role: Role, spelling: Spelling) -> Raw:
    dtype = series.dtype
    if dtype == pl.Float32 and role in ("category", "label"):
        series = series.cast(pl.String).cast(pl.Float64)  # 0.1, not 0.10000000149
    if dtype.is_numeric() or dtype in (pl.Boolean, pl.Null):
        if role != "category":
            kind = "boolean" if dtype == pl.Boolean else "number"
            return Numbers(series.cast(pl.Float64).to_numpy(), kind)  # type: ignore[arg-type]
        if dtype.is_float():
            return series.fill_nan(None).to_list()
    elif dtype in (pl.Date, pl.Datetime) and role not in ("category", "label"):
        if dtype == pl.Date:
            return Numbers(series.to_physical().cast(pl.Float64).to_numpy(), "date")
        return _days(series)
    texts = _as_text(series)
    if len(texts) < LONG:
        return texts.to_list()
    if role in ("guess", "number") and (numbers := _plain_numbers(texts, role, spelling)):
        return numbers
    if role in ("guess", "date") and (days := _timestamps(texts, spelling)):
        return days
    return cells_of(texts)


def cells_of(texts: pl.Series) -> Cells:
    values = texts.drop_nulls().unique(maintain_order=True)
    codes = texts.cast(pl.Enum(values)).to_physical().cast(pl.Int32).fill_null(MISSING)
    return Cells(codes.to_numpy(), values.to_list())


def _as_text(series: pl.Series) -> pl.Series:
    try:
        if not series.dtype.is_nested():
            return series.cast(pl.String)
    except pl.exceptions.PolarsError:
        pass
    raise unsupported(series.name, series.dtype.base_type())


def unsupported(name: str, dtype: object) -> DataError:
    return DataError(
        "invalid_value",
        f"column {quote(name)} is of type {str(dtype)[:60]}; "
        "make it numbers, booleans, dates or text, or name it in `exclude`",
    )


def _plain_numbers(texts: pl.Series, role: Role, spelling: Spelling) -> Numbers | None:
    """The column, if a cast gives what `cells.typed` would; None leaves it to be judged there."""
    if not point_is_decimal(spelling):
        if texts.str.contains(".", literal=True).any():
            return None
        if comma_is_decimal(spelling):
            texts = texts.str.replace(",", ".", literal=True)
    numbers = texts.cast(pl.Float64, strict=False)
    if numbers.null_count() > texts.null_count():
        texts = texts.str.strip_chars()
        numbers = texts.cast(pl.Float64, strict=False)
        if not all(map(is_missing_number, texts.filter(numbers.is_null()).drop_nulls().unique())):
            return None
    values = numbers.to_numpy()
    if np.isinf(values).any() or (role == "guess" and _any_leading_zero(texts)):
        return None
    return Numbers(values)


def _timestamps(texts: pl.Series, spelling: Spelling) -> Numbers | None:
    """The column, if it is all ISO timestamps: they seldom repeat, unlike dates."""
    patterns = [spelling.date_format or "", *spelling.habits.date_formats.values()]
    day_first = any(pattern.startswith("%Y-%d") for pattern in patterns)
    if day_first or not texts.head(100).str.contains(_TIMESTAMP).any():
        return None
    others = texts.filter(~texts.str.contains(_TIMESTAMP)).unique()
    if not all(map(is_missing_number, others)):
        return None
    plain = texts.str.replace("T", " ", literal=True).str.strip_suffix("Z")
    zoned = plain.zip_with(plain.str.contains(f"{_OFFSET}$").fill_null(True), plain + "+00")
    times = zoned.str.to_datetime("%Y-%m-%d %H:%M:%S%.f%#z", time_unit="us", strict=False)
    return _days(times) if times.count() == texts.str.contains(_TIMESTAMP).sum() else None


def _days(times: pl.Series) -> Numbers:
    return Numbers(times.dt.epoch("us").cast(pl.Float64).to_numpy() / MICROSECONDS_A_DAY, "date")


def _any_leading_zero(texts: pl.Series) -> bool:
    return texts.filter(texts.str.starts_with("0")).str.contains(LEADING_ZERO).any()
