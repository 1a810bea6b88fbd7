"""CSV and TSV files: how each is laid out, and runs of its lines."""

import gzip
import io
import zlib
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice, pairwise
from typing import IO, Any

from app.errors import ApiError
from app.formats.delimited import sheet_of_text
from app.formats.dialect import Dialect, detect
from app.formats.media import format_for_filename
from app.formats.sheets import Sheet
from app.formats.text import decoded, lines, utf8
from app.schemas.rows import TextOptions
from app.sources.cuts import Cut, Stretch
from app.sources.partition import Partition, located, place_of
from app.sources.root import File
from core.errors import DataError

_HEAD_BYTES = 1 << 20
_USUAL_PACKING = 5


@dataclass(frozen=True)
class Lines(Partition):
    """Bytes `start` to `stop`. A file that is not `divisible` has to be decoded from its top."""

    start: int
    stop: int
    dialect: Dialect
    encoding: str | None
    divisible: bool
    max_bytes: int

    def sheet(self, verbatim: Collection[str] = ()) -> Sheet:
        if self.divisible:
            self._check_length(self.stop - self.start)
            content = self.file.read(self.start, self.stop)
        else:
            content = _unpacked(self.file, self.max_bytes + 1)
            self._check_length(len(content))
        numeric = {
            at: style._replace(bare=False) if self.dialect.names[at] in verbatim else style
            for at, style in self.dialect.numeric.items()
        }
        return sheet_of_text(utf8(content, self.encoding), replace(self.dialect, numeric=numeric))

    def spelt_as(self, first: Dialect) -> "Lines":
        """In one file, the first lines show how numbers are written; so here the first file's."""
        styles = {first.names[at]: s for at, s in first.numeric.items() if at < len(first.names)}
        numeric = {at: styles[name] for at, name in enumerate(self.dialect.names) if name in styles}
        return replace(
            self, dialect=replace(self.dialect, numeric=numeric, spelling=first.spelling)
        )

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
    options: TextOptions, expected: Sequence[str], max_bytes: int, file: File
) -> list[Lines]:
    """The file as one partition; none if it has no rows."""
    if format_for_filename(file.name) == "tsv" and not options.delimiter:
        options = options.model_copy(update={"delimiter": "\t"})
    with located(file.quoted):
        head, whole = _head(file)
        # In UTF-16 and UTF-32, a byte that looks like a line end may be part of any character.
        wide = b"\0" in head
        if not whole:
            head = head[: _HEAD_BYTES if wide else head.rfind(b"\n") + 1 or len(head)]
        text, found = decoded(head, options.encoding)
        if whole and not _has_rows(text, 0):
            return []
        dialect = detect(text, options, expected)
    dialect = replace(dialect, spelling=replace(dialect.spelling, encoding=found))
    if whole and not _has_rows(text, dialect.skip_lines):
        return []
    encoding, packed = options.encoding, _is_packed(file)
    divisible = not (wide or packed) and b'\n"'.decode(encoding or "ascii", "replace") == '\n"'
    size = file.size * (_USUAL_PACKING if packed else 1)
    return [Lines(file, file.quoted, size, 0, file.size, dialect, encoding, divisible, max_bytes)]


def _head(file: File) -> tuple[bytes, bool]:
    """Enough of the start to show the layout, and whether that is all there is."""
    size = _HEAD_BYTES
    while True:
        head = _unpacked(file, size)
        if len(head) < size or head.count(b"\n") >= 8 or size >= 64 * _HEAD_BYTES:
            return head, len(head) < size
        size *= 8


def _has_rows(text: IO[bytes], skip: int) -> bool:
    with lines(text) as every:
        return any(map(str.strip, islice(every, skip, None)))


def _is_packed(file: File) -> bool:
    return file.name.lower().endswith(".gz")


def _unpacked(file: File, most: int) -> bytes:
    """Up to `most` bytes from the start."""
    unpacked = io.BytesIO()
    with file.open() as content:
        source: Any = content
        if _is_packed(file):
            # Unbuffered, each of gzip's small reads would be a request to a remote store.
            source = gzip.GzipFile(fileobj=io.BufferedReader(source, _HEAD_BYTES))
        try:
            while chunk := source.read(min(most - unpacked.tell(), 1 << 24)):
                unpacked.write(chunk)
        except (gzip.BadGzipFile, EOFError, zlib.error):
            raise DataError(
                "unreadable_file", "the file is cut short, or is not gzip; replace or rename it"
            ) from None
    return unpacked.getvalue()
