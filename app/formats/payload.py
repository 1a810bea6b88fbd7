"""A request's body, as it is handed to a reader."""

from dataclasses import dataclass
from typing import IO, Literal

Format = Literal["json", "csv", "tsv", "ndjson", "parquet", "arrow", "libsvm"]


@dataclass(frozen=True, slots=True)
class Payload:
    """Unpacked bytes of a known format: in memory if small, else in a file that has no name.

    Having no name, the file is gone once closed, even if the process is killed.
    """

    format: Format
    content: bytes | IO[bytes]
    size: int
