"""Parquet files, cut between row groups."""

from dataclasses import dataclass

from app.formats import parquet
from app.formats.sheet import Sheet
from app.sources.piece import FilePiece, place_of
from app.sources.root import File


@dataclass(frozen=True)
class RowGroups(FilePiece):
    groups: range
    rows: int

    def _open(self) -> Sheet:
        return parquet.read_sheet(self.file.open, self.groups)


def cut(size: int, file: File) -> list[RowGroups]:
    """Pieces of about `size` bytes; none if the file has no rows."""
    names, heights = parquet.read_sheet(file.open).names, parquet.group_heights(file.open)
    pieces = []
    first = before = rows = 0
    for stop, height in enumerate(heights, 1):
        rows += height
        if rows and (8 * rows * len(names) >= size or stop == len(heights)):
            place, groups = place_of(file, "row", before), range(first, stop)
            pieces.append(RowGroups(file, place, 8 * rows * len(names), names, groups, rows))
            first, before, rows = stop, before + rows, 0
    return pieces
