"""Bytes to text, in the encoding that is declared, and otherwise UTF-8."""

import codecs
import io
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO

import numpy as np

from app.formats.payload import filling, stream
from app.formats.unsupported import refuse_by_content
from core.errors import DataError, quote

_CHUNK = 1 << 18
_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32",  # first, since it starts as UTF-16's does
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_NOT_FOR_FILES = {"idna", "punycode", "unicode-escape", "raw-unicode-escape"}


def encoding_of(start: bytes, declared: str | None) -> str:
    """The codec for bytes that `start` so. As in a browser, a byte-order mark comes first."""
    marked = next((name for mark, name in _MARKS.items() if start.startswith(mark)), None)
    try:
        name = codecs.lookup(marked or declared or "utf-8").name
        if name in _NOT_FOR_FILES:
            raise LookupError(name)
        "".encode(name)  # Codecs such as zlib's are not for text.
    except (LookupError, ValueError):
        message = f"there is no encoding {quote(declared)}; set `encoding` to one such as cp1252"
        raise DataError("unreadable_file", message) from None
    if name == "utf-8" and b"\0" in start[:4]:  # ASCII in UTF-16 is valid UTF-8 too
        raise _unreadable(name, "utf-16-le")
    return name


def utf8(content: bytes | IO[bytes], declared: str | None) -> IO[bytes]:
    """`content` as UTF-8, which may start with a byte-order mark.

    What is said to be UTF-8 already is not copied, and is checked only as it is read.
    """
    source = stream(content)
    start = source.read(_CHUNK)
    refuse_by_content(start)
    if (encoding := encoding_of(start, declared)) == "utf-8":
        return stream(source)
    with lines(source, encoding) as text, filling("the text") as copy:
        shutil.copyfileobj(text, codecs.getwriter("utf-8")(copy))
    return copy


@contextmanager
def lines(source: IO[bytes], encoding: str = "utf-8", start: int = 0) -> Iterator[IO[str]]:
    """`source` from byte `start`, as text with its line ends as they are. It stays open."""
    source.seek(start or mark_length(source) * (encoding == "utf-8"))
    text = io.TextIOWrapper(source, encoding, newline="")
    try:
        with decoding(encoding):
            yield text
    finally:
        text.detach()


def mark_length(source: IO[bytes]) -> int:
    """The bytes that a byte-order mark takes at the start of UTF-8 `source`."""
    return 3 * (stream(source).read(3) == codecs.BOM_UTF8)


def chunks(source: IO[bytes]) -> Iterator[bytes]:
    return iter(partial(stream(source).read, _CHUNK), b"")


def count(text: bytes, character: str) -> int:
    """Several times faster than `bytes.count`."""
    codes, code = np.frombuffer(text, np.uint8), ord(character)
    starts = range(0, len(text), _CHUNK)
    return int(sum(np.count_nonzero(codes[at : at + _CHUNK] == code) for at in starts))


@contextmanager
def decoding(encoding: str = "utf-8") -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        raise _unreadable(encoding, "cp1252" if encoding != "cp1252" else "utf-8") from None


def _unreadable(encoding: str, likely: str) -> DataError:
    return DataError(
        "unreadable_file",
        f"the text is not {encoding.upper()}; save it as UTF-8, or set `encoding` to the one that "
        f"it was saved in, as in encoding={likely}",
    )
