"""Counting the rows that have notices, as a CSV reply streams past."""

from app.cli.files import Write


class NoticedRows:
    """`notices` is the last column, so a row with none ends in a comma."""

    def __init__(self) -> None:
        self.rows = -1  # The first line is the header.
        self._quiet = 0
        self._in_quotes = False
        self._last = b""

    @property
    def count(self) -> int:
        return max(self.rows - self._quiet, 0)

    def counting(self, write: Write) -> Write:
        def count_and_write(chunk: bytes) -> None:
            self.feed(chunk)
            write(chunk)

        return count_and_write

    def feed(self, chunk: bytes) -> None:
        pieces = chunk.split(b'"')
        # A quoted cell may hold commas and line ends, so only one of its quotes is left.
        outside = b'"'.join(pieces[self._in_quotes :: 2]).replace(b"\r", b"")
        text = self._last + b'"' * self._in_quotes + outside
        self._in_quotes ^= len(pieces) % 2 == 0
        self.rows += outside.count(b"\n")
        self._quiet += text.count(b",\n")
        self._last = text[-1:]
