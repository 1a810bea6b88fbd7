"""CSV and TSV files: how each is laid out, and runs of its lines."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice, pairwise
from typing import IO

from app.errors import ApiError
from app.formats.csv.dialect import Dialect, detect
from app.formats.csv.reader import sheet_of_text
from app.formats.media import format_for_filename
from app.formats.payload import ByteLimit
from app.formats.readers import with_tabs
from app.formats.sheet import Sheet
from app.formats.text import encoding_of, lines, utf8
from app.schemas.rows import TextOptions
from app.sources.cuts import Cut, Stretch
from app.sources.piece import FilePiece, place_of
from app.sources.root import File

_HEAD_BYTES = 1 << 20


@dataclass(frozen=True)
class Lines(FilePiece):
    """Bytes `start` to `stop`. A file that is not `divisible` has to be decoded from its top."""

    start: int
    stop: int
    dialect: Dialect
    encoding: str
    divisible: bool
    max_bytes: int

    def _open(self) -> Sheet:
        if self.divisible:
            self._check_length(self.stop - self.start)
            content = self.file.read(self.start, self.stop)
        else:
            content = self.file.unpacked(self.max_bytes + 1)
            self._check_length(len(content))
        return sheet_of_text(utf8(content, self.encoding), self.dialect)

    def spelt_as(self, first: Dialect) -> "Lines":
        """In one file, the first lines show how numbers are written; so here the first file's."""
        heads = dict(zip(first.names, first.head, strict=True))
        head = [heads.get(name, ()) for name in self.names]
        return replace(self, dialect=replace(self.dialect, head=head))

    def stretches(self, size: int) -> list[Stretch]:
        count = -(-self.stop // size)
        if count < 2 or not self.divisible:
            return []
        bounds = pairwise(self.stop * index // count for index in range(count + 1))
        return [Stretch(self.file, *b, self.dialect.delimiter, self.dialect.quote) for b in bounds]

    def divided(self, cuts: Iterable[Cut]) -> list["Lines"]:
        # The first cut is merely the end of the first line.
        later = [cut for cut in islice(cuts, 1, None) if cut.lines_before > self.dialect.skip_lines]
        bounds = [Cut(0, 0), *later, Cut(self.stop, 0)]
        below = replace(self.dialect, skip_lines=0)
        return [
            replace(
                self,
                place=place_of(self.file, "line", before),
                size=self.size * (stop - start) // self.stop,
                start=start,
                stop=stop,
                dialect=below if start else self.dialect,
            )
            for (start, before), (stop, _) in pairwise(bounds)
            if start < stop
        ]

    def _check_length(self, length: int) -> None:
        if length > self.max_bytes:
            message = (
                f"{self.place} has over {self.max_bytes:,} bytes that cannot be read in parts; "
                "store it as several files, or as plain UTF-8 with no stray quote, "
                "or raise LOGITD_MAX_TRAIN_BYTES"
            )
            raise ApiError(413, "too_large", message)


def inspect(
    options: TextOptions, expected: Sequence[str], limit: ByteLimit, file: File
) -> list[Lines]:
    """The file as one piece; none if it has no rows."""
    head, whole = _head(file)
    encoding = encoding_of(head, options.encoding)
    # In UTF-16 and UTF-32, a byte that looks like a line end may be part of any character.
    narrow = b'\n"'.decode(encoding, "replace") == '\n"'
    if narrow and not whole:
        head = head[: head.rfind(b"\n") + 1 or len(head)]
    text = utf8(head, encoding)
    if whole and not _has_rows(text, 0):
        return []
    dialect = detect(text, with_tabs(format_for_filename(file.name), options), expected)
    if whole and not _has_rows(text, dialect.skip_lines):
        return []
    described = (file, file.quoted, file.unpacked_size, dialect.names)
    divisible = narrow and not file.packed
    return [Lines(*described, 0, file.size, dialect, encoding, divisible, limit.most)]


def _head(file: File) -> tuple[bytes, bool]:
    """Enough of the start to show the layout, and whether that is all there is."""
    size = _HEAD_BYTES
    while True:
        head = file.unpacked(size)
        if len(head) < size or head.count(b"\n") >= 8 or size >= 64 * _HEAD_BYTES:
            return head, len(head) < size
        size *= 8


def _has_rows(text: IO[bytes], skip: int) -> bool:
    with lines(text) as every:
        return any(map(str.strip, islice(every, skip, None)))
