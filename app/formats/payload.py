"""A request's body, or a file of a `source`, as it is handed to a reader."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from tempfile import SpooledTemporaryFile
from typing import IO, Literal, NamedTuple

from app.errors import ApiError, no_space

Format = Literal["json", "csv", "tsv", "ndjson", "parquet", "arrow", "libsvm", "xlsx", "zip"]


class ByteLimit(NamedTuple):
    """The most bytes that data may have, as sent and as unpacked, and the setting that says so."""

    most: int = sys.maxsize
    setting: str = ""

    def check(self, size: int, what: str) -> None:
        if size > self.most:
            message = (
                f"{what} is over {self.most:,} bytes; "
                f"send less at a time, or raise LOGITD_{self.setting.upper()}"
            )
            raise ApiError(413, "too_large", message)


NO_LIMIT = ByteLimit()


@dataclass(frozen=True, slots=True)
class Payload:
    """Bytes of a known format: in memory if small, else in a file that has no name.

    Having no name, the file is gone once closed, even if the process is killed. `charset` is the
    Content-Type's, and `limit` binds what a zip file or a workbook unpacks to.
    """

    format: Format
    content: bytes | IO[bytes]
    size: int
    charset: str | None = None
    limit: ByteLimit = NO_LIMIT


def stream(content: bytes | IO[bytes]) -> IO[bytes]:
    """`content` from its start."""
    if isinstance(content, bytes):
        return io.BytesIO(content)
    content.seek(0)
    return content


@contextmanager
def filling(what: str) -> Iterator[IO[bytes]]:
    """Room for unpacked or recoded content."""
    try:
        yield (copy := Spooled())
        copy.flush()
    except OSError as error:
        raise no_space(what, error) from None


class Spooled(SpooledTemporaryFile[bytes]):
    """In memory until it is large, and closed once nothing refers to it."""

    def __init__(self) -> None:
        super().__init__(max_size=8 << 20)

    def __del__(self) -> None:
        with suppress(OSError):  # A full disk refuses the last bytes, which nobody wants now.
            self.close()
