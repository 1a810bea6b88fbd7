"""Where a large CSV file can be cut: at line ends that are provably outside quotes.

Stretches of the file are scanned at once, each both as if it began inside quotes and as if not.
Chaining the scans from the top then tells which was true.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from app.sources.root import File

_NEWLINE = ord("\n")


class Stretch(NamedTuple):
    file: File
    start: int
    stop: int
    delimiter: str
    quote: str


class Cut(NamedTuple):
    offset: int
    lines_before: int


class Scan(NamedTuple):
    """`sound` and `cut` are indexed by whether the stretch begins inside quotes."""

    quotes: int
    lines: int
    sound: list[bool]
    cut: list[Cut | None]


def scan(stretch: Stretch) -> list[Scan]:
    file, start, stop, delimiter, quote = stretch
    # One more byte, to see what comes before a quote at the very start.
    text = file.read(start - 1, stop) if start else b"\n" + file.read(0, stop)
    codes = np.frombuffer(text, np.uint8)
    quotes = np.flatnonzero(codes[1:] == ord(quote))
    ends = np.flatnonzero(codes[1:] == _NEWLINE)
    # Counting quotes tells inside from outside only while none opens in mid-cell, as in 5" nail.
    may_open = np.isin(codes[quotes], list(f"\r\n{delimiter}{quote}".encode()))
    may_open |= (quotes == 3) & text.startswith("\n\ufeff".encode())
    flipped = np.searchsorted(quotes, ends) % 2
    cuts: list[Cut | None] = []
    for inside in (0, 1):
        free = np.flatnonzero(flipped == inside)[:1].tolist()
        cuts.append(Cut(start + int(ends[free[0]]) + 1, free[0] + 1) if free else None)
    sound = [bool(may_open[inside::2].all()) for inside in (0, 1)]
    return [Scan(len(quotes), len(ends), sound, cuts)]


def safe_cuts(scans: Iterable[Scan]) -> Iterator[Cut]:
    """At most one a stretch, from a whole file's scans in order; none after a stray quote."""
    inside = lines = 0
    for found in scans:
        if not found.sound[inside]:
            return
        if cut := found.cut[inside]:
            yield Cut(cut.offset, lines + cut.lines_before)
        inside, lines = (inside + found.quotes) % 2, lines + found.lines
