"""What a `source` can and cannot reach."""

import os

import fsspec
import pytest

from app.errors import ApiError
from app.sources.root import find_files
from core.errors import DataError


@pytest.fixture
def top(tmp_path):
    for name in (
        *("top/a.csv", "top/b[1].csv", "top/y/1.csv", "top/y/deep/2.csv"),
        *("top/y/_SUCCESS", "top/y/.1.csv.crc", "top-secret/private.csv"),
    ):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("x")
    return tmp_path / "top"


def names(root, source):
    return [file.name for file in find_files(str(root), source)]


def refusal(root, source):
    with pytest.raises((ApiError, DataError)) as caught:
        find_files(root and str(root), source)
    return caught.value


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("a.csv", ["a.csv"]),
        ("./y//1.csv", ["y/1.csv"]),
        ("b[1].csv", ["b[1].csv"]),
        ("*.csv", ["a.csv", "b[1].csv"]),
        ("y", ["y/1.csv", "y/deep/2.csv"]),
        ("**/[12].csv", ["y/1.csv", "y/deep/2.csv"]),
        ("y/_*", ["y/_SUCCESS"]),
    ],
)
def test_paths_globs_and_folders(top, source, expected):
    assert names(top, source) == names(f"file://{top}", source) == expected


def test_off_without_a_root():
    assert refusal(None, "a.csv").code == "source_disabled"


@pytest.mark.parametrize(
    "source",
    [
        "../top-secret/private.csv",
        "y/../../top-secret/*",
        "{outside}/private.csv",
        "file://{outside}/private.csv",
        "memory://private.csv",
        "simplecache::a.csv",
    ],
)
def test_ways_out_are_refused(top, source):
    error = refusal(top, source.format(outside=f"{top}-secret"))
    assert (error.status, error.code) == (403, "outside_data_root")


@pytest.mark.parametrize("source", [".?/top-secret/*", ".*/*/*", "%2e%2e/*", "~", "..\\x", "a\0"])
def test_other_spellings_match_nothing(top, source):
    assert refusal(top, source).code == "source_not_found"


@pytest.mark.parametrize("source", ["out", "out/private.csv", "out/absent.csv", "o*/*", "**/*.csv"])
def test_a_link_out_is_refused_and_tells_nothing_of_its_target(top, source):
    messages = set()
    for target in (f"{top}-secret", f"{top}-secret/private.csv", f"{top}-absent"):
        (top / "out").symlink_to(target)
        error = refusal(top, source)
        assert error.code == "outside_data_root"
        messages.add(error.message)
        assert names(top, "a.csv") == ["a.csv"]
        (top / "out").unlink()
    assert len(messages) == 1
    assert "secret" not in messages.pop()


def test_links_inside_work_and_count_once(top):
    (top / "y/again.csv").symlink_to("1.csv")
    (top / "y/loop").symlink_to(".")
    (top / "latest").symlink_to("y/deep")
    os.mkfifo(top / "y/pipe.csv")
    assert names(top, "y") == ["y/1.csv", "y/deep/2.csv"]
    assert names(top, "latest/*") == ["latest/2.csv"]


def test_a_file_that_changes_after_listing_is_not_read(top):
    rewritten, swapped = find_files(str(top), "*.csv")
    (top / "a.csv").write_text("longer")
    (top / "b[1].csv").unlink()
    (top / "b[1].csv").symlink_to(f"{top}-secret/private.csv")
    for file in (rewritten, swapped):
        with pytest.raises(ApiError, match="changed during the fit"):
            file.read(0, 1)


def test_a_url_root_confines_too():
    memory = fsspec.filesystem("memory")
    memory.pipe({"/top/y/1.csv": b"abc", "/top-secret/private.csv": b"x"})
    assert [file.read(1, 3) for file in find_files("memory://top", "**")] == [b"bc"]
    assert refusal("memory://top", "../top-secret").code == "outside_data_root"


@pytest.mark.parametrize("root", ["memory://user:hunter2@absent", "unknown://user:hunter2@x"])
def test_errors_keep_the_root_to_themselves(root):
    error = refusal(root, "*")
    assert error.code == "source_unavailable"
    assert "hunter2" not in error.message
