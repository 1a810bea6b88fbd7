"""A zip file that holds one table."""

import lzma
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import PurePosixPath
from zipfile import BadZipFile, ZipFile, ZipInfo

from app.formats.media import format_for_filename
from app.formats.payload import Payload, filling, stream
from core.errors import DataError, quote, some

_NOTES = {"", ".txt", ".md", ".pdf", ".html", ".names", ".json", ".docx"}


def unzipped(payload: Payload) -> Payload:
    with opened(payload) as archive:
        if "xl/workbook.xml" in archive.namelist():
            return replace(payload, format="xlsx")
        member = _table(archive)
        if (format := format_for_filename(member.filename)) in ("json", "libsvm", "zip"):
            raise DataError(
                "unreadable_file",
                f"the zip file holds {quote(member.filename)}; send that by itself, or as gzip",
            )
        payload.limit.check(member.file_size, "once unpacked, the zip file")
        with archive.open(member) as packed, filling("the unpacked file") as copy:
            shutil.copyfileobj(packed, copy, 1 << 20)
    return replace(payload, format=format, content=copy, size=member.file_size)


@contextmanager
def opened(payload: Payload) -> Iterator[ZipFile]:
    """A member gives no more than its `file_size`, and is refused if it has more."""
    try:
        with ZipFile(stream(payload.content)) as archive:
            yield archive
    except (BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, RuntimeError, ValueError):
        raise DataError(
            "unreadable_file",
            f"the data cannot be read as .{payload.format}: it is damaged, has a password, or is "
            "in another format; check the file, and with curl use --data-binary",
        ) from None


def _table(archive: ZipFile) -> ZipInfo:
    """The one member that is neither hidden, as what macOS adds is, nor a note beside a table."""
    paths = {member: PurePosixPath(member.filename) for member in archive.infolist()}
    files = [m for m, path in paths.items() if not (m.is_dir() or path.name.startswith("."))]
    tables = [member for member in files if paths[member].suffix.lower() not in _NOTES] or files
    if len(tables) != 1:
        held = some((member.filename for member in tables), len(tables)) or "no file"
        raise DataError("unreadable_file", f"the zip file holds {held}; pack just one table")
    return tables[0]
