"""Folders as data lakes lay them out, and the formats that are read whole."""

import gzip

import polars as pl
import pytest

from core.errors import DataError
from tests.formats.saving import COEFFICIENTS, ROWS, TEXT, workbook, zipped
from tests.sources.files import assert_same_fit, customers, from_source, from_upload

FRAME = pl.DataFrame(ROWS[1:], ROWS[0], orient="row")


def write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content.encode() if isinstance(content, str) else content)


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_folders_named_key_and_value_are_columns(tmp_path, ending):
    rows = customers(600).select("age", "plan", "count", left=(pl.col("left") == "yes").cast(int))
    rows = rows.with_columns(pl.col("plan").replace({"trial": None, "pro": "a/b c"}))
    for (plan, count, left), part in rows.group_by("plan", "count", "left"):
        plan = (plan or "__HIVE_DEFAULT_PARTITION__").replace("/", "%2F")
        (folder := tmp_path / f"t/plan={plan}/count={count}/left={left}").mkdir(parents=True)
        getattr(part.select(pl.col("age").fill_null(40)), f"write_{ending}")(folder / f"0.{ending}")
    whole = rows.with_columns(pl.col("age").fill_null(40)).write_csv().encode()
    for source in ("t", f"t/*/*/*/*.{ending}"):
        found = from_source(tmp_path, source, target="left")
        assert_same_fit(found, from_upload(whole, target="left"))


def test_a_file_that_has_its_folders_column_keeps_its_own(tmp_path):
    write(tmp_path, {"x=all/a.csv": TEXT})
    assert from_source(tmp_path, "*", target="y").coefficients[0] == COEFFICIENTS


@pytest.mark.parametrize("source", ["t", "t/*/*.csv", "t/day=1/a.csv", "**"])
@pytest.mark.parametrize(
    ("mark", "name"),
    [
        ("_delta_log/0.json", "Delta Lake"),
        (".hoodie/a", "Hudi"),
        ("metadata/1.metadata.json", "Ice"),
    ],
)
def test_tables_that_keep_deleted_rows_are_refused(tmp_path, source, mark, name):
    write(tmp_path, {"t/day=1/a.csv": TEXT, f"t/{mark}": "{}", "plain/a.csv": TEXT})
    with pytest.raises(DataError, match=f"'t' is .*{name}"):
        from_source(tmp_path, source, target="y")
    assert from_source(tmp_path, "plain", target="y").coefficients[0] == COEFFICIENTS


@pytest.mark.parametrize(
    ("ending", "content"),
    [
        ("xlsx", workbook(data=ROWS)),
        ("zip", zipped({"a.csv": TEXT})),
        ("jsonl.gz", gzip.compress(FRAME.write_ndjson().encode())),
        ("arrow", FRAME.write_ipc(None).getvalue()),
    ],
    ids=["xlsx", "zip", "jsonl", "arrow"],
)
def test_what_an_upload_can_be_a_source_can(tmp_path, ending, content):
    write(tmp_path, {f"a.{ending}": content, f"b.{ending}": content})
    found = from_source(tmp_path, "*", target="y")
    assert (found.fit.rows, found.coefficients[0]) == (16, COEFFICIENTS)
