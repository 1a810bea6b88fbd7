"""The same rows mean the same in every format."""

import io
from datetime import UTC, date, datetime
from decimal import Decimal
from uuid import UUID

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.options import Limits
from tests.formats.reading import (
    MEDIA,
    examples,
    learnt,
    refusal,
    scored,
    written,
)

LONG = 500
COLUMNS = [
    ("number", pl.Float64, st.floats(allow_nan=False, allow_infinity=False)),
    ("number", pl.Int64, st.integers(-(2**53), 2**53)),
    ("boolean", pl.Boolean, st.booleans()),
    ("date", pl.Date, st.dates(date(1800, 1, 1), date(2200, 1, 1))),
    ("date", pl.Datetime, st.datetimes(datetime(1900, 1, 1), datetime(2200, 1, 1))),
    ("category", pl.String, st.text("aZé ,;\t\"'\n|=1", max_size=6).map("k{}".format)),
    ("category", pl.String, st.integers(0, 9999).map("0{:04}".format)),
]


@st.composite
def tables(draw):
    rows = draw(st.integers(1, 6))
    data, kinds = {}, {}
    for number, (kind, dtype, cells) in enumerate(
        draw(st.lists(st.sampled_from(COLUMNS), min_size=1, max_size=4))
    ):
        later = draw(st.lists(cells | st.none(), min_size=rows - 1, max_size=rows - 1))
        data[f"c{number}"] = pl.Series([*later, draw(cells)], dtype=dtype)
        kinds[f"c{number}"] = kind
    frame = pl.DataFrame(data).with_columns(y=pl.int_range(rows) % 2)
    return frame.gather(list(range(rows)) * draw(st.sampled_from([1, LONG // rows + 1]))), kinds


def plain(value):
    if isinstance(value, datetime):
        return pytest.approx(value.replace(tzinfo=UTC).timestamp() / 86400, abs=1e-10)
    return (value - date(1970, 1, 1)).days if isinstance(value, date) else value


@settings(max_examples=60)
@given(tables())
def test_every_format_gives_the_rows_that_were_written(table):
    frame, kinds = table
    expected = {name: (kind, list(map(plain, frame[name]))) for name, kind in kinds.items()}
    labels = {"y": ("number", frame["y"].to_list())}
    first = learnt(written(frame, "json"), "json", target="y")
    assert first == expected | labels
    for format in MEDIA:
        body = written(frame, format)
        assert learnt(body, format, target="y") == first, format
        assert scored(body, kinds, format) == {name: first[name] for name in kinds}, format


def test_parquet_types():
    frame = pl.DataFrame(
        {
            "money": [Decimal("1.25")],
            "level": pl.Series(["a"], dtype=pl.Categorical),
            "zoned": pl.Series([datetime(1970, 1, 2, tzinfo=UTC)]).dt.convert_time_zone(
                "Asia/Tokyo"
            ),
            "nothing": [None],
            "big": [2**60 + 1],
            "__index_level_0__": [7],
            "y": ["1"],
        }
    )
    assert learnt(written(frame, "parquet"), "parquet", target="y", categorical="big") == {
        "money": ("number", [1.25]),
        "level": ("category", ["a"]),
        "zoned": ("date", [1]),
        "nothing": ("number", [None]),
        "big": ("category", [str(2**60 + 1)]),
        "y": ("category", ["1"]),
    }


def test_an_arrow_file_reads_as_a_stream_does():
    file = io.BytesIO()
    pl.DataFrame({"x": [1.5], "y": [1]}).write_ipc(file)
    assert learnt(file.getvalue(), "arrow", target="y")["x"] == ("number", [1.5])


@pytest.mark.parametrize("format", ["parquet", "arrow"])
def test_what_cannot_be_read_is_refused(format):
    body = written(pl.DataFrame({"x": [{"a": 1}] * 100, "y": [1] * 100}), format)
    assert "column 'x' is of type Struct" in refusal(examples, body, format, target="y")
    assert "x" in learnt(body, format, target="y", exclude="x")
    assert "MAX_CELLS" in refusal(examples, body, format, Limits(max_cells=50), target="y")
    for damaged in (b"", b"x,y\n1,2\n", body[: len(body) // 2]):
        assert "unreadable_file" in refusal(examples, damaged, format, target="y")


@pytest.mark.parametrize("format", ["parquet", "arrow"])
def test_types_as_pandas_and_duckdb_write_them(format):
    ids = [UUID(int=1), UUID(int=2**127)]
    gap = pa.array(np.array([0, -1], np.int8), mask=np.array([False, True]))
    table = pa.table(
        {
            "plan": pa.DictionaryArray.from_arrays(gap, ["pro"]),
            "seen": pa.array([0, 43_200], pa.timestamp("s", "+05:30")),
            "fee": pa.array([Decimal("1.5"), None], pa.decimal256(50, 2)),
            "id": pa.array([id.bytes for id in ids], pa.uuid()),
            "dose": pa.array([0.1, 2], pa.float32()),
            "y": [0, 1],
        }
    )
    sink = io.BytesIO()
    with (pq.ParquetWriter if format == "parquet" else pa.ipc.new_file)(sink, table.schema) as file:
        file.write_table(table)
    assert learnt(sink.getvalue(), format, target="y", categorical="dose") == {
        "plan": ("category", ["pro", None]),
        "seen": ("date", [0, 0.5]),
        "fee": ("number", [1.5, None]),
        "id": ("category", list(map(str, ids))),
        "dose": ("category", ["0.1", "2"]),
        "y": ("number", [0, 1]),
    }


@pytest.mark.parametrize("format", ["parquet", "arrow"])
@pytest.mark.parametrize("dtype", [pl.Categorical, pl.Enum(["b", "a", "unused"])])
def test_the_categories_of_polars(format, dtype):
    frame = pl.DataFrame({"x": pl.Series(["a", None, "b"], dtype=dtype), "y": [0, 1, 0]})
    assert learnt(written(frame, format), format, target="y")["x"] == ("category", ["a", None, "b"])
