"""Bytes to UTF-8."""

import codecs
import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO

from core.errors import DataError, quote

_CHUNK = 1 << 18
_WIDE = ["utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_COMMON = [
    *("cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874"),
    *("mac-roman", "cp850", "cp932", "cp949", "gb18030", "big5"),
]
_NOT_FOR_FILES = {"idna", "punycode", "unicode-escape", "raw-unicode-escape"}
_NOT_TEXT = (
    "save a workbook as CSV; send gzip with Content-Encoding, and Parquet or Arrow with its own "
    "Content-Type"
)


def stream(content: bytes | IO[bytes]) -> IO[bytes]:
    """`content` from its start, also for Polars, which reads a file through its descriptor."""
    if isinstance(content, bytes):
        return io.BytesIO(content)
    # A seek that lands inside Python's buffer leaves the descriptor where it was.
    content.seek(0, io.SEEK_END)
    content.seek(0)
    return content


def chunks(source: IO[bytes]) -> Iterator[bytes]:
    return iter(partial(stream(source).read, _CHUNK), b"")


@contextmanager
def lines(source: IO[bytes], encoding: str = "utf-8-sig") -> Iterator[io.TextIOWrapper]:
    """`source` as text with its line ends as they are. It stays open afterwards."""
    text = io.TextIOWrapper(stream(source), encoding, newline="")
    try:
        yield text
    finally:
        text.detach()


def utf8(content: bytes | IO[bytes], encoding: str | None) -> IO[bytes]:
    """`content` as valid UTF-8, uncopied if it is that already. It may start with a BOM."""
    return decoded(content, encoding)[0]


def decoded(
    content: bytes | IO[bytes], encoding: str | None, usual: str | None = None
) -> tuple[IO[bytes], str | None]:
    """`utf8`, and the encoding that it was in unless that is Unicode: the next file's `usual`."""
    source = stream(content)
    if encoding is None:
        if _is_utf8(source):
            return stream(source), None
        telling = next((c for c in chunks(source) if not c.isascii() or b"\0" in c), b"")
        encoding = usual if usual and b"\0" not in telling else _detect(telling)
    try:
        if (name := codecs.lookup(encoding).name) in _NOT_FOR_FILES:
            raise LookupError(encoding)
        with lines(source, encoding) as text:
            parts = [part.encode() for part in iter(partial(text.read, _CHUNK), "")]
        return io.BytesIO(b"".join(parts)), None if name.startswith("utf") else name
    except (LookupError, ValueError):
        raise DataError(
            "unreadable_text",
            f"the data cannot be read as {quote(encoding)}; set `encoding` to the one it was "
            f"saved in, such as utf-8 or cp1251. If it is not text: {_NOT_TEXT}",
        ) from None


def _is_utf8(source: IO[bytes]) -> bool:
    if b"\0" in stream(source).read(4):  # ASCII in UTF-16 is valid UTF-8 too
        return False
    decoder = codecs.getincrementaldecoder("utf-8")()
    try:
        for chunk in chunks(source):
            decoder.decode(chunk)
        decoder.decode(b"", final=True)
    except UnicodeDecodeError:
        return False
    return True


def _detect(sample: bytes) -> str:
    """A table has too few words to tell legacy encodings apart, so only the commonest is taken."""
    import chardet

    guess = chardet.detect(sample, max_bytes=_CHUNK, include_encodings=_WIDE + _COMMON)["encoding"]
    if guess is None:
        message = f"the data is not text: {_NOT_TEXT}. If it is, set `encoding`"
        raise DataError("unreadable_text", message)
    if guess.lower() in _WIDE:
        return guess
    if sample.decode(guess, "replace") == sample.decode("cp1252", "replace"):
        return "cp1252"
    raise DataError(
        "unreadable_text",
        f"the text is not UTF-8, and may be {guess} or Windows-1252, among others; "
        "save it as UTF-8, or set `encoding` to the one it was saved in",
    )
