"""A run of one file's rows, which any process can read by itself."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from app.formats.sheets import Sheet
from app.sources.root import File
from core.errors import DataError

# Large enough to dwarf the cost of scheduling it, and small beside a worker's memory.
PARTITION_BYTES = 32 << 20


@dataclass(frozen=True)
class Partition(ABC):
    """`place` names it in errors, and `size` is roughly its bytes in memory."""

    file: File
    place: str
    size: int

    @abstractmethod
    def sheet(self, verbatim: Collection[str] = ()) -> Sheet:
        """Its columns. Those named in `verbatim` can be fetched as text, however they load."""


@contextmanager
def located(place: str) -> Iterator[None]:
    """Says where an error in the data is."""
    try:
        yield
    except DataError as error:
        raise DataError(error.code, f"in {place}: {error.message}") from None


def place_of(file: File, unit: str, before: int) -> str:
    return file.quoted + (f", counting from {unit} {before + 1:,}" if before else "")
