"""A run of one file's rows, which any process can read by itself."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass

from app.formats.sheet import Sheet
from app.sources.folders import with_folder_columns
from app.sources.root import File
from core.errors import DataError

# Large enough to dwarf the cost of scheduling it, and small beside a worker's memory.
PIECE_BYTES = 32 << 20


@dataclass(frozen=True)
class FilePiece(ABC):
    """`place` names it in errors, `size` is roughly its bytes in memory, `names` are its file's."""

    file: File
    place: str
    size: int
    names: Sequence[str]

    def open(self) -> Sheet:
        """Its columns, and those that the folders above it stand for."""
        return with_folder_columns(self._open(), self.file.name)

    def located(self) -> AbstractContextManager[None]:
        return located(self.place)

    @abstractmethod
    def _open(self) -> Sheet: ...


@contextmanager
def located(place: str) -> Iterator[None]:
    """Says where an error in the data is."""
    try:
        yield
    except DataError as error:
        raise DataError(error.code, f"in {place}: {error.message}") from None


def place_of(file: File, unit: str, before: int) -> str:
    return file.quoted + (f", counting from {unit} {before + 1:,}" if before else "")
