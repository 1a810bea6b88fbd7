"""Numbering the items of many cells, and counting them, with no Python step for each item.

An item's code is its number as four bytes. A cell's codes are joined, not listed, so that they can
be kept for a whole word, and so that NumPy reads those of a column at once.
"""

import struct
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import count, pairwise, repeat

import numpy as np

from core.arrays import Integers

code_of = struct.Struct("i").pack


class ItemCodes:
    """The items of a `vocabulary` in order or, without one, every item that comes."""

    def __init__(self, vocabulary: Sequence[str] | None = None) -> None:
        numbers = map(code_of, count())
        self._growing = vocabulary is None
        self.by_item: dict[str, bytes] = (
            defaultdict(numbers.__next__)
            if vocabulary is None
            else dict(zip(vocabulary, numbers, strict=False))
        )

    def __call__(self, items: Iterable[str]) -> bytes:
        """The codes of those that have one, end to end."""
        if self._growing:
            return b"".join(map(self.by_item.__getitem__, items))
        return b"".join(map(self.by_item.get, items, repeat(b"")))


def renumbered(coded: list[bytes], items: list[str], codes: ItemCodes) -> list[bytes]:
    """Cells that are coded by places in `items`, as `codes` would have coded them."""
    table = np.frombuffer(b"".join(map(codes.by_item.get, items, repeat(code_of(-1)))), np.int32)
    numbers = table.take(np.frombuffer(b"".join(coded), np.int32))
    known = np.flatnonzero(numbers >= 0)
    ends = 4 * known.searchsorted(np.cumsum([0, *map(len, coded)]) // 4)
    joined = numbers.take(known).tobytes()
    return [joined[start:stop] for start, stop in pairwise(ends.tolist())]


def tally(coded: list[bytes]) -> tuple[Integers, Integers, Integers]:
    """Each row and code that go together, in order, and how many times they do."""
    keys = np.frombuffer(b"".join(coded), np.int32).astype(np.int64)
    if len(coded) > 1:
        keys += (np.arange(len(coded)) << 32).repeat([len(codes) >> 2 for codes in coded])
    keys.sort()
    changes = np.empty(len(keys) + 1, bool)
    changes[0] = changes[-1] = True
    np.not_equal(keys[1:], keys[:-1], changes[1:-1])
    ends = changes.nonzero()[0]
    keys = keys[ends[:-1]]
    return keys >> 32, keys.astype(np.int32), ends[1:] - ends[:-1]
