"""One large file becomes several pieces, and loses or splits no row."""

import csv
import gzip
import io
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.errors import ApiError
from app.schemas.train import TrainOptions
from app.settings import Settings
from app.sources import training
from app.sources.layout import lay_out
from app.sources.root import find_files
from core.data.parts import LocalParts
from core.errors import DataError
from tests.sources.files import assert_same_fit, customers, from_source, from_upload

OPTIONS = {"target": "left", "exclude": ["tier"]}
ROWS = customers()
TEXT = ROWS.write_csv()


def pieces(root, size, **options):
    files, chosen = find_files(str(root), "*"), TrainOptions(**options)
    return lay_out(files, chosen, lambda values, _: LocalParts(values), size, 1 << 30)


def records(content):
    return list(csv.reader(io.StringIO(content.decode(), newline="")))


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr(training, "PIECE_BYTES", 20_000)


CELLS = ["a", "", '"b,c"', '"two\nlines"', '"say ""x""\n"', '"\n\n1,2\n"', '5" nail', '"x"y"']


@given(
    st.lists(st.tuples(*[st.sampled_from(CELLS)] * 2), min_size=1, max_size=30),
    st.sampled_from(["\n", "\r\n"]),
    st.integers(5, 60),
)
def test_cuts_fall_between_records(rows, end, size):
    content = end.join(["x,y", *map(",".join, rows), ""]).encode()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "a.csv").write_bytes(content)
        parts = pieces(folder, size, target="y", delimiter=",")
    texts = [content[part.start : part.stop] for part in parts]
    assert [row for text in texts for row in records(text)] == records(content)


@pytest.mark.parametrize(
    ("name", "content", "count"),
    [
        ("a.csv", TEXT.encode(), 5),
        ("a.csv", b"Customers\n\n" + TEXT.replace("\n", "\r\n").encode(), 5),
        ("a.csv", ROWS.write_csv(quote_style="always").encode("utf-8-sig"), 5),
        ("a.csv", TEXT.replace("basic", '"ba\nsic"').encode(), 5),
        ("a.csv", TEXT.replace("basic", "bäsic").encode(), 5),
        ("a.csv", TEXT.replace(",", ";").replace(".", ",").encode(), 5),
        ("a.tsv", TEXT.replace(",", "\t").encode(), 5),
        ("a.csv", TEXT.replace("trial", '5" trial').encode(), 1),
        ("a.csv", TEXT.replace("\n", "\r").encode(), 1),
        ("a.csv", TEXT.encode("utf-16"), 1),
    ],
    ids=range(10),
)
def test_a_cut_file_gives_the_uploads_model(tmp_path, small_pieces, name, content, count):
    (tmp_path / name).write_bytes(content)
    assert min(len(pieces(tmp_path, 15_000, **OPTIONS)), 5) == count
    assert_same_fit(from_source(tmp_path, name, **OPTIONS), from_upload(content, **OPTIONS))


def test_every_cut_is_in_the_declared_encoding(tmp_path, small_pieces):
    text = TEXT.replace("basic", "bäsic")
    (tmp_path / "a.csv").write_text(text, "cp1252")
    found = from_source(tmp_path, "a.csv", encoding="cp1252", **OPTIONS)
    assert_same_fit(found, from_upload(text.encode(), **OPTIONS))


def test_parquet_is_cut_between_row_groups(tmp_path, small_pieces):
    ROWS.write_parquet(tmp_path / "a.parquet", row_group_size=250)
    assert [part.rows for part in pieces(tmp_path, 20_000)] == [500] * 6
    assert_same_fit(from_source(tmp_path, "*", **OPTIONS), from_upload(TEXT.encode(), **OPTIONS))


def test_gzip_is_read_whole_and_within_the_limit(tmp_path, small_pieces):
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(TEXT.encode()))
    assert_same_fit(from_source(tmp_path, "*", **OPTIONS), from_upload(TEXT.encode(), **OPTIONS))
    settings = Settings(data_root=str(tmp_path), max_train_bytes=len(TEXT) - 1)
    with pytest.raises(ApiError, match="LOGITD_MAX_TRAIN_BYTES"):
        training.train_from_source(TrainOptions(source="*", **OPTIONS), settings, lambda _: None)


def test_an_error_deep_in_a_file_can_be_found(tmp_path, small_pieces):
    lines = TEXT.splitlines()
    lines[2499] += ",1"
    (tmp_path / "a.csv").write_text("\n".join(lines))
    with pytest.raises(DataError) as caught:
        from_source(tmp_path, "*", **OPTIONS)
    first, line = caught.value.message.replace(",", "").split("line ")[1:3]
    assert int(first.partition(":")[0]) + int(line.split()[0]) - 1 == 2500
