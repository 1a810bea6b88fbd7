"""Bytes to UTF-8."""

import codecs
import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO

from core.errors import DataError, quote

_CHUNK = 1 << 18
# Other single-byte encodings cannot be told from these reliably, so they take the option.
_DETECTED = ["utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
_NOT_FOR_FILES = {"idna", "punycode", "unicode-escape", "raw-unicode-escape"}


def stream(content: bytes | IO[bytes]) -> IO[bytes]:
    if isinstance(content, bytes):
        return io.BytesIO(content)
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
    source = stream(content)
    if encoding is None:
        if _is_utf8(source):
            return stream(source)
        encoding = _detect(source)
    try:
        if codecs.lookup(encoding).name in _NOT_FOR_FILES:
            raise LookupError(encoding)
        with lines(source, encoding) as text:
            return io.BytesIO(
                b"".join(part.encode() for part in iter(partial(text.read, _CHUNK), ""))
            )
    except (LookupError, ValueError):
        raise DataError(
            "unreadable_text",
            f"the data cannot be read as {quote(encoding)}; "
            "set `encoding` to the one it was saved in, such as utf-8 or cp1251",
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


def _detect(source: IO[bytes]) -> str:
    from charset_normalizer import from_bytes

    telling = next((c for c in chunks(source) if not c.isascii() or b"\0" in c), b"")
    best = from_bytes(telling, cp_isolation=_DETECTED, enable_fallback=False).best()
    if best is None:
        raise DataError(
            "unreadable_text",
            "the data is not UTF-8, UTF-16 or Windows-1252 text. If it is text, set `encoding`; "
            "save a workbook as CSV; send gzip with Content-Encoding, and Parquet or Arrow "
            "with its own Content-Type",
        )
    return best.encoding
