"""However a file is cut into chunks and batches, its cells are those that Python's readers find."""

import csv
import io
import json

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.formats import json_lines
from app.formats.csv import parser
from app.formats.payload import Payload
from app.formats.readers import open_sheet
from app.schemas.rows import TextOptions
from core.errors import DataError
from core.options import Limits


def opened(content, format="csv", required=None, **options):
    payload = Payload(format, content, len(content))
    return open_sheet(payload, TextOptions(**options), ["a"], required=required)


def cells(sheet, size=None, form="text"):
    """Row by row."""
    found = []
    for rows in sheet.batches(dict.fromkeys(range(len(sheet.names)), form), Limits(), size):
        for fault in rows.faults.values():
            raise fault
        assert rows.start == len(found)
        assert rows.count <= (size or rows.count)
        found += map(list, zip(*map(list, rows.columns.values()), strict=True))
    return found


CELLS = ["é", "", '""', '"b,c"', '"two\nlines"', '"say ""x""\n"', '"\n\n1,2\n"', '5" nail', "x^2"]
LINES = st.lists(st.sampled_from(CELLS), max_size=3).filter(lambda row: len(row) != 1)


@settings(max_examples=150)
@given(
    st.lists(LINES, max_size=12),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.integers(4, 90),
    st.sampled_from([None, 1, 3]),
)
def test_csv(lines, end, chunk, size):
    text = end.join(["a,b,c", *map(",".join, lines), "1,2,3"])
    _, *rows = filter(None, csv.reader(io.StringIO(text, newline="")))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(parser, "CHUNK_BYTES", chunk)
        found = cells(opened(text.encode("utf-8-sig"), delimiter=","), size)
    assert [[cell or "" for cell in row] for row in found] == [[*r, ""][:3] for r in rows]


@pytest.mark.parametrize(("odd", "form"), [("NA", "number"), ("007", "any"), ("1_0", "any")])
def test_one_odd_cell_in_any_chunk_leaves_only_its_column_as_text(monkeypatch, odd, form):
    monkeypatch.setattr(parser, "CHUNK_BYTES", 300)
    text = "a,b\n" + "1,2.50\n" * 200 + f"{odd},2.50\n" + "1,2.50\n" * 200
    assert cells(opened(text.encode()), form=form) == [
        [cell, 2.5] for cell in ["1"] * 200 + [odd] + ["1"] * 200
    ]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_fault_in_a_later_chunk_has_its_own_line(monkeypatch, end):
    monkeypatch.setattr(parser, "CHUNK_BYTES", 100)
    text = end.join(["Title", "a,b", *["é,2"] * 300, "1,2,3", "1,2"])
    with pytest.raises(DataError, match=r"line 303 has 3 cells.*row 301"):
        cells(opened(text.encode("utf-8-sig")), 50)


VALUES = [1, 2.5, -3, True, None, "p", "null", 'a "b"', "c\\", "1", [1, 2], {"k": "v"}]


@settings(max_examples=150)
@given(
    st.lists(st.lists(st.sampled_from(VALUES), min_size=1, max_size=2), min_size=3, max_size=3),
    st.randoms(),
    st.sampled_from([None, ["a"]]),
)
def test_json_lines(pools, random, required):
    records = [{k: random.choice(p) for k, p in zip("abc", pools, strict=True)} for _ in range(9)]
    if random.random() < 0.5:
        del records[random.randrange(1, 9)]["b"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_lines, "FRAME_FROM", 0)
        patch.setattr(json_lines, "CHUNK_BYTES", 80)
        sheet = opened("\n".join(map(json.dumps, records)).encode(), "ndjson", required)
        found = cells(sheet, required and 2)
    found = [[v.to_list() if isinstance(v, pl.Series) else v for v in row] for row in found]
    expected = [[record.get(name) for name in "abc"] for record in records]
    assert found == expected
    assert [[v is True for v in r] for r in found] == [[v is True for v in r] for r in expected]


def test_json_lines_far_below_the_first(monkeypatch):
    monkeypatch.setattr(json_lines, "CHUNK_BYTES", 70_000)
    above = b'{"a": 1, "b": "p"}\n' * 9_000
    assert cells(opened(above + b'{"a": 2.5, "c": 1}', "ndjson"))[-1] == [2.5, None, 1]
    with pytest.raises(DataError, match="row 9001 lacks 'a'"):
        cells(opened(above + b'{"A": 1, "b": "p"}', "ndjson", ["a"]), 5_000)
    with pytest.raises(Exception, match="line 9002, column"):
        cells(opened(above + b'\n{"a": }', "ndjson", ["a"]), 5_000)


@pytest.mark.parametrize("format", ["parquet", "arrow"])
def test_typed_files(format):
    table = pa.table({"a": np.arange(5_000), "b": ["p", None, "q", "q", "r"] * 1_000})
    sink = io.BytesIO()
    if format == "parquet":
        pq.write_table(table, sink, row_group_size=1_700)
    else:
        with pa.ipc.new_stream(sink, table.schema) as writer:
            writer.write_table(table, 700)
    expected = [list(row.values()) for row in table.to_pylist()]
    for size in (None, 300, 2_000):
        assert cells(opened(sink.getvalue(), format), size) == expected
