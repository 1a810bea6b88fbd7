"""The files that a `source` names under LOGITD_DATA_ROOT, and no others.

A caller's text never reaches a file system. It is only compared with the names that listing a
folder gives, one folder at a time, from the root down.
"""

import gzip
import io
import os
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import IO, Any, Literal, NamedTuple

from app.errors import ApiError
from core.errors import DataError, quote

_USUAL_PACKING = 5
# Tables whose folders keep the files of rows that have been deleted, by what marks such a folder.
_VERSIONED = {"_delta_log": "a Delta Lake", ".hoodie": "an Apache Hudi"}


class _Entry(NamedTuple):
    path: str
    kind: Literal["file", "folder", "way out", "other"]
    size: int = 0
    version: object = None


@dataclass(frozen=True)
class _Folder:
    top: str

    def list(self, path: str) -> dict[str, _Entry]:
        return {child.name: self.describe(str(child)) for child in Path(path).iterdir()}

    def describe(self, path: str) -> _Entry:
        real = Path(os.path.realpath(path))
        if not real.is_relative_to(self.top):
            return _Entry(path, "way out")
        if not real.is_file():
            return _Entry(str(real), "folder" if real.is_dir() else "other")
        status = real.stat()
        return _Entry(str(real), "file", status.st_size, status.st_mtime_ns)

    def open(self, path: str) -> IO[bytes]:
        return Path(path).open("rb")


@dataclass(frozen=True)
class _Remote:
    url: str = field(repr=False)

    @property
    def top(self) -> str:
        return self._locate()[1]

    def list(self, path: str) -> dict[str, _Entry]:
        listed = {info["name"].rstrip("/"): info for info in self._system.ls(path, detail=True)}
        inside = path.rstrip("/") + "/"
        return {
            name.removeprefix(inside): self._entry(name, info)
            for name, info in listed.items()
            if name.startswith(inside)
        }

    def describe(self, path: str) -> _Entry:
        return self._entry(path, self._system.info(path))

    def open(self, path: str) -> IO[bytes]:
        # Readers ask for just the ranges that they need, so reading ahead would be waste.
        return self._system.open(path, "rb", cache_type="none")  # type: ignore[no-any-return]

    @property
    def _system(self) -> Any:
        return self._locate()[0]

    def _locate(self) -> tuple[Any, str]:
        import fsspec

        return fsspec.url_to_fs(self.url, use_listings_cache=False)  # type: ignore[no-any-return]

    @staticmethod
    def _entry(path: str, info: dict[str, Any]) -> _Entry:
        if info.get("islink") or info["type"] == "link":
            return _Entry(path, "way out")
        if info["type"] != "file":
            return _Entry(path, "folder" if info["type"] == "directory" else "other")
        return _Entry(path, "file", info["size"], info.get("ETag") or info.get("etag"))


@dataclass(frozen=True)
class File:
    """`name` is its path from the root, which is all that a caller is ever told."""

    name: str
    root: _Folder | _Remote
    entry: _Entry

    @property
    def size(self) -> int:
        return self.entry.size

    @property
    def packed(self) -> bool:
        return self.name.lower().endswith(".gz")

    @property
    def unpacked_size(self) -> int:
        """Roughly."""
        return self.size * (_USUAL_PACKING if self.packed else 1)

    @property
    def quoted(self) -> str:
        """For messages. A long name keeps its end, where pieces differ."""
        return repr(self.name if len(self.name) <= 200 else f"...{self.name[-200:]}")

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Refuses a file that is not as it was listed: a part may be read more than once."""
        with _discreetly(self.quoted), self.root.open(self.entry.path) as content:
            if self.root.describe(self.entry.path) != self.entry:
                message = (
                    f"{self.quoted} changed during the fit, or a worker sees another copy of "
                    "it; send the request again once the files are complete and shared"
                )
                raise ApiError(409, "source_changed", message)
            yield content

    def read(self, start: int, stop: int) -> bytes:
        with self.open() as content:
            content.seek(start)
            return content.read(stop - start)

    def unpacked(self, most: int) -> bytes:
        """Up to `most` bytes from the start."""
        unpacked = io.BytesIO()
        with self.open() as content:
            source: Any = content
            if self.packed:
                # Unbuffered, each of gzip's small reads would be a request to a remote store.
                source = gzip.GzipFile(fileobj=io.BufferedReader(source, 1 << 20))
            try:
                while chunk := source.read(min(most - unpacked.tell(), 1 << 24)):
                    unpacked.write(chunk)
            except (gzip.BadGzipFile, EOFError, zlib.error):
                raise DataError(
                    "unreadable_file", "the file is cut short, or is not gzip; replace or rename it"
                ) from None
        return unpacked.getvalue()


def find_files(data_root: str | None, source: str) -> list[File]:
    """What a path or glob matches, in order of name. A folder stands for every file in it."""
    if data_root is None:
        message = "`source` is off; send the rows in the request, or set LOGITD_DATA_ROOT"
        raise ApiError(403, "source_disabled", message)
    steps = [step for step in source.split("/") if step not in ("", ".")]
    if source.startswith("/") or ".." in steps or "://" in source or "::" in source:
        raise _outside("`source` is absolute, is a URL or has `..`")
    if "://" in data_root and not data_root.startswith("file://"):
        root: _Folder | _Remote = _Remote(data_root)
    else:
        root = _Folder(os.path.realpath(Path(data_root.removeprefix("file://")).expanduser()))
    listing = cache(root.list)
    visited: dict[str, _Entry] = {}

    def matches(places: dict[_Entry, str], step: str) -> dict[_Entry, str]:
        found: dict[_Entry, str] = {}
        for folder, above in places.items():
            children = listing(folder.path) if folder.kind == "folder" else {}
            visited[above] = folder
            for name in [step] if step in children else sorted(children):
                # Spark and its like leave _SUCCESS and .crc files beside the data.
                hidden = name.startswith((".", "_")) and name[0] != step[0]
                if name == step or (fnmatchcase(name, step) and not hidden):
                    if children[name].kind == "way out":
                        raise _outside(f"{quote(above + name)} is a link that may lead outside")
                    found.setdefault(children[name], f"{above}{name}/")
        return found

    def with_descendants(places: dict[_Entry, str]) -> dict[_Entry, str]:
        fresh = places
        while fresh := {e: name for e, name in matches(fresh, "*").items() if e not in places}:
            places = places | fresh
        return places

    with _discreetly("the data root"):
        places = {_Entry(root.top, "folder"): ""}
        for step in steps:
            places = with_descendants(places) if step == "**" else matches(places, step)
        places = with_descendants(places)
        files = [File(name[:-1], root, e) for e, name in places.items() if e.kind == "file"]
        for above in {file.name[: at + 1] for file in files for at in _slashes(file.name)}:
            _refuse_versioned(above, visited[above], listing)
    if not files:
        raise DataError(
            "source_not_found",
            f"no file matches {quote(source)}; give a path or glob from LOGITD_DATA_ROOT down",
        )
    return sorted(files, key=lambda file: file.name)


def _slashes(name: str) -> list[int]:
    return [-1, *(at for at, character in enumerate(name) if character == "/")]


def _refuse_versioned(
    name: str, folder: _Entry, listing: Callable[[str], dict[str, _Entry]]
) -> None:
    children = listing(folder.path)
    table = next((table for mark, table in _VERSIONED.items() if mark in children), None)
    notes = children.get("metadata")
    noted = listing(notes.path) if notes and notes.kind == "folder" else {}
    if any(child.endswith(".metadata.json") for child in noted):
        table = "an Apache Iceberg"
    if table:
        raise DataError(
            "unsupported_source",
            f"{quote(name[:-1]) if name else 'the data root'} is {table} table, whose files also "
            "hold rows that were deleted or replaced; export its current version as Parquet",
        )


def _outside(fault: str) -> ApiError:
    message = f"{fault}; give a path or glob that stays under LOGITD_DATA_ROOT, as in 2024/*.csv"
    return ApiError(403, "outside_data_root", message)


@contextmanager
def _discreetly(subject: str) -> Iterator[None]:
    """Each store raises errors of its own, whose text may hold its address or credentials."""
    try:
        yield
    except (ApiError, DataError, MemoryError):
        raise
    except Exception as error:
        remedy = "check that the service and every worker can read LOGITD_DATA_ROOT"
        if isinstance(error, ImportError):
            remedy = "install the fsspec package for LOGITD_DATA_ROOT, such as logitd[s3]"
        message = f"{subject} could not be read ({type(error).__name__}); {remedy}"
        raise ApiError(503, "source_unavailable", message, retry_after=30) from None
