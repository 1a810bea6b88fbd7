"""Pieces are typed as the one file that they add up to would be."""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from app.formats.payload import Payload
from app.schemas.train import TrainOptions
from app.sources.layout import lay_out
from app.sources.root import find_files
from app.tables.examples import read_examples
from app.tables.training import read_training
from core.data.parts import LocalParts
from core.data.table import Numbers
from core.errors import DataError
from core.options import Limits
from tests.sources.files import assert_same_fit, customers, from_source, from_upload, write_parts

STYLES = {
    "blank": [""],
    "absent": ["NA", "", "none"],
    "whole": ["1", "20", "3"],
    "round": ["1.0", "2.0"],
    "points": ["1.5", "2.25", "NA"],
    "commas": ["1,5", "2,25"],
    "point or thousands": ["1.234", "2.000"],
    "comma or thousands": ["1,234", "2,500"],
    "codes": ["007", "12"],
    "truths": ["true", "FALSE"],
    "words": ["red", "blue", "NA"],
    "a stray word": [*["4"] * 29, "oops"],
    "iso": ["2024-01-31", "2023-05-06"],
    "timestamps": ["2024-01-31T10:00:00Z", "2023-05-06 11:30:00"],
    "either order": ["01/02/2024", "03/04/2024"],
    "day first": ["25/02/2024", "03/04/2024"],
    "month first": ["02/25/2024"],
    "light": [f"{n} kg" for n in range(12)],
    "heavy": [f"{n} kg" for n in range(12, 24)],
}


def cells(table):
    columns = map(table.column, range(len(table.names)))
    return [
        [None if value != value else value for value in column.values.tolist()]
        if isinstance(column, Numbers)
        else [None if code < 0 else column.levels[code] for code in column.codes]
        for column in columns
    ]


def outcome(read):
    try:
        tables = read()
    except DataError as error:
        return error.code
    (header,) = {(table.names, table.kinds) for table in tables}
    pieces = zip(*map(cells, tables), strict=True)
    return header, [[cell for piece in column for cell in piece] for column in pieces]


def tables_of(root, **options):
    chosen = TrainOptions(**options)
    spread = lambda values, _: LocalParts(values)  # noqa: E731
    pieces = lay_out(find_files(str(root), "*"), chosen, spread, 1 << 20, 1 << 30)
    examples, _ = read_examples(LocalParts(pieces), chosen, Limits())
    return [piece.table for piece in examples.pieces]


@settings(max_examples=120)
@given(
    st.lists(
        st.tuples(st.sampled_from([*STYLES]), st.sampled_from([120, 600])), min_size=2, max_size=3
    ),
    st.sampled_from(["\t", ";"]),
    st.sampled_from(["x", "y"]),
)
@example([("blank", 120), ("words", 120)], "\t", "y")
@example([("whole", 600), ("codes", 120)], "\t", "y")
@example([("whole", 600), ("words", 120)], "\t", "x")
@example([("round", 600), ("codes", 120)], "\t", "y")
@example([("either order", 120), ("day first", 120)], "\t", "y")
@example([("month first", 120), ("day first", 120)], "\t", "y")
@example([("point or thousands", 600), ("commas", 120)], ";", "y")
@example([("comma or thousands", 600), ("points", 600)], "\t", "y")
@example([("light", 120), ("heavy", 120)], "\t", "y")
def test_parts_read_as_the_whole_does(parts, delimiter, target):
    header = f"x{delimiter}y\n"
    bodies = [
        "".join(f"{cell}{delimiter}a\n" for cell in np.resize(STYLES[style], rows))
        for style, rows in parts
    ]
    whole = (header + "".join(bodies)).encode()
    payload, query = Payload("csv", whole, len(whole)), [("target", target)]
    expected = outcome(lambda: [read_training(payload, query, Limits())[0].table])
    with tempfile.TemporaryDirectory() as folder:
        for index, body in enumerate(bodies):
            Path(folder, f"{index}.csv").write_text(header + body)
        assert outcome(lambda: tables_of(folder, target=target)) == expected


@pytest.mark.parametrize("later", ["25/02/2024;1,5", "02/25/2024;1.5", "2024-02-25;2"])
def test_conventions_are_those_of_the_whole(tmp_path, later):
    header = "day;fee;town;y\n"
    bodies = ["01/01/2024;3;Köln;a\n02/02/2024;4;Zürich;b\n" * 300, f"{later};Köln;a\n"]
    for index, body in enumerate(bodies):
        (tmp_path / f"{index}.csv").write_text(header + body, "cp1252")
    whole = (header + "".join(bodies)).encode("cp1252")
    query = [("target", "y"), ("encoding", "cp1252")]
    expected = read_training(
        Payload("csv", whole, len(whole)), query, Limits()
    ).findings.conventions
    assert from_source(tmp_path, "*", **dict(query)).conventions == expected


def test_a_stray_word_is_named_with_its_file_and_row(tmp_path):
    (tmp_path / "a.csv").write_text("x,y\n" + "1.5,a\n2.5,b\n" * 400)
    (tmp_path / "b.csv").write_text("x,y\n1,a\n2,a\noops,b\n")
    with pytest.raises(DataError, match=r"in 'b\.csv': column 'x', row 3: 'oops' is not a number"):
        from_source(tmp_path, "*", target="y")


def test_parquet_types_may_differ_between_files(tmp_path):
    frames = [
        pl.DataFrame({"x": [None, None], "z": [1, 2], "y": [0, 1]}),
        pl.DataFrame({"y": [0.0, 1.0], "x": ["p", "q"], "z": ["r", "1"]}),
    ]
    write_parts(tmp_path / "t", frames, "parquet")
    assert outcome(lambda: tables_of(tmp_path, target="y", include=["x"])) == (
        (("x", "z", "y"), ("category", "category", "number")),
        [[None, None, "p", "q"], ["1", "2", "r", "1"], [0, 1, 0, 1]],
    )


def test_parquet_types_read_as_in_an_upload(tmp_path):
    count = pl.int_range(600)
    pl.select(
        count.alias(""),
        (count / 4).cast(pl.Decimal(10, 2)).alias("price.net"),
        price=(count % 7).cast(pl.Float32),
        day=count.cast(pl.Date),
        time=(count * 10**9).cast(pl.Datetime("ms", "Europe/Oslo")),
        flag=count % 3 == 0,
        digits=(count % 5).cast(pl.String),
        nested=pl.struct(a=count),
        y=(count % 2).cast(pl.String).cast(pl.Categorical),
    ).write_parquet(tmp_path / "a.parquet")
    content = (tmp_path / "a.parquet").read_bytes()
    query = [("target", "y"), ("exclude", "nested")]
    upload = read_training(Payload("parquet", content, len(content)), query, Limits())[0]
    found = outcome(lambda: tables_of(tmp_path, target="y", exclude=["nested"]))
    assert found == outcome(lambda: [upload.table])
    with pytest.raises(DataError, match=r"'a\.parquet': column 'nested' is of type Struct"):
        tables_of(tmp_path, target="y")


def test_pandas_row_labels_are_no_column(tmp_path):
    customers(50).to_pandas().sample(frac=1, random_state=0).to_parquet(tmp_path / "a.parquet")
    assert tables_of(tmp_path, target="left")[0].names == tuple(customers(1).columns)


def test_files_without_headers_take_feature_names(tmp_path):
    bodies = [b"1.5,7,0\n2.5,8,1\n3.5,7,1\n" * 200, b"2.0,07,0\n1.0,07,1\n3.0,8,0\n" * 9]
    for index, body in enumerate(bodies):
        (tmp_path / f"{index}.csv").write_bytes(body)
    options = {"target": "y", "feature_names": ["size", "code", "y"], "l2": 1}
    found = from_source(tmp_path, "*", **options)
    assert "code=07" in found.terms
    assert_same_fit(found, from_upload(b"".join(bodies), **options))


@pytest.mark.parametrize(
    ("files", "code", "named"),
    [
        ({"a.csv": "x,y\n1,0\n", "b.csv": "z,y\n1,0\n"}, "mismatched_columns", "'x', 'z'"),
        ({"a.csv": "x,y\n1,0\n", "b.parquet": ""}, "unsupported_source", "b.parquet"),
        ({"a.json": "{}"}, "unsupported_source", "a.json"),
        ({"a.parquet": "PAR1 and no more"}, "unreadable_file", "a.parquet"),
        ({"a.csv.gz": "x,y\n1,0\n"}, "unreadable_file", "a.csv.gz"),
        ({"a.csv": "x,y\n", "b.csv": ""}, "no_rows", "no rows"),
        (
            {"a.csv": "x,y\n1,0\n2,1\n", "b.csv": "x,y\n1,0\n2,1\n3,1,4\n"},
            "wrong_feature_count",
            "b.csv",
        ),
    ],
)
def test_bad_files_are_named(tmp_path, files, code, named):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    with pytest.raises(DataError, match=named) as caught:
        from_source(tmp_path, "*", target="y")
    assert caught.value.code == code
