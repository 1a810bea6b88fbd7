"""Files that are read whole, just as an upload is: Arrow, JSON Lines, workbooks and zip files."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from app.formats.media import format_for_filename
from app.formats.payload import ByteLimit, Payload
from app.formats.readers import open_sheet
from app.formats.sheet import Sheet
from app.schemas.rows import TextOptions
from app.sources.piece import FilePiece
from app.sources.root import File
from core.errors import DataError


@dataclass(frozen=True)
class WholeFile(FilePiece):
    options: TextOptions
    expected: Sequence[str]
    limit: ByteLimit

    def _open(self) -> Sheet:
        content = self.file.unpacked(self.limit.most + 1)
        self.limit.check(len(content), self.place)
        format = format_for_filename(self.file.name)
        payload = Payload(format, content, len(content), limit=self.limit)
        return open_sheet(payload, self.options, self.expected)


def inspect(
    options: TextOptions, expected: Sequence[str], limit: ByteLimit, file: File
) -> list[WholeFile]:
    """The file as one piece; none if it has no rows."""
    whole = WholeFile(file, file.quoted, file.unpacked_size, (), options, expected, limit)
    try:
        return [replace(whole, names=whole._open().names)]
    except DataError as error:
        if error.code == "no_rows":
            return []
        raise
