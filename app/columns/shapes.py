"""Cells grouped by shape, which is their text with every digit a 9: $9,999.99 or 99/99/9999.

A million amounts or timestamps have a handful of shapes. So the grammars of numbers and dates run
once a shape, in Python, and say where the digits are; arrays then do the rest.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from app.columns.numerals import numeral
from core.arrays import Floats, Integers

if TYPE_CHECKING:
    import polars as pl

Bytes = NDArray[np.uint8]

# Below this many values, Python costs less than the calls into Polars and Arrow.
LONG = 200

_NINES = bytes.maketrans(b"012345678", b"9" * 9)
_NINES_BUT_ZERO = bytes.maketrans(b"12345678", b"9" * 8)
_INNER_ZERO = re.compile(rb"0(?<=[09.,]0)")
_ZERO = ord("0")


@dataclass(frozen=True)
class Shape:
    """The values `at` these places share a shape, whose `text` keeps a number's leading 0."""

    text: str
    at: Integers
    utf8: Callable[[], Bytes]  # a row a value

    @classmethod
    def joined(cls, alike: Sequence["Shape"]) -> "Shape":
        """Shapes of one length that have their digits in the same places, as one."""
        if len(alike) == 1:
            return alike[0]
        at = np.concatenate([shape.at for shape in alike])
        return cls(alike[0].text, at, lambda: np.concatenate([shape.utf8() for shape in alike]))

    def reader(self) -> Callable[[slice], Integers]:
        """Reads the number in a span of characters from each value."""
        cells = self.utf8()
        offsets: Sequence[int] = range(len(self.text))
        if not self.text.isascii():
            offsets = [0, *accumulate(len(character.encode()) for character in self.text)]

        def number(span: slice) -> Integers:
            total = np.zeros(len(cells), np.int32)
            for offset in offsets[span]:
                total *= 10
                total += cells[:, offset] - np.uint8(_ZERO)
            return total

        return number

    def floats(self, plain: str) -> Floats:
        """The values of `plain`, a number as `float` takes it, with each value's digits in turn."""
        cells = np.empty((len(self.at), len(plain)), np.uint8)
        cells[:] = np.frombuffer(plain.encode(), np.uint8)
        utf8 = self.utf8()
        for source, target in zip(_digits(self.text), _digits(plain), strict=False):
            cells[:, target] = utf8[:, source]
        if len(cells) < 100 * LONG:
            with np.errstate(over="ignore"):
                return cells.view(f"S{len(plain)}")[:, 0].astype(np.float64)
        import pyarrow as pa

        offsets = np.arange(0, cells.size + 1, len(plain))
        texts = pa.LargeStringArray.from_buffers(len(cells), *map(pa.py_buffer, (offsets, cells)))
        return texts.cast(pa.float64()).to_numpy()  # type: ignore[no-any-return]


def shape_of(text: str) -> str:
    return text.encode().translate(_NINES).decode()


def distinct_shapes(texts: Iterable[str]) -> set[str]:
    """In one pass over all of them. A 0 stays where it starts a number."""
    joined = "\0".join(texts).encode().translate(_NINES_BUT_ZERO)
    return set(_INNER_ZERO.sub(b"9", joined).decode().split("\0"))


def shapes_of_list(values: list[Any]) -> list[Shape]:
    """The shapes of the strings among `values`."""
    places: dict[str, list[int]] = {}
    for at, value in enumerate(values):
        if type(value) is str:
            shape = shape_of(value)
            if value[(first := shape.find("9")) : first + 1] == "0" and numeral(shape):
                shape = shape.replace("9", "0", 1)
            places.setdefault(shape, []).append(at)

    def utf8(at: list[int]) -> Bytes:
        joined = "".join([values[index] for index in at]).encode()
        return np.frombuffer(joined, np.uint8).reshape(len(at), -1)

    return [Shape(text, np.array(at), partial(utf8, at)) for text, at in places.items()]


def shapes_of_series(values: "pl.Series", grammar: str) -> list[Shape]:
    """The shapes of at least those values that match `grammar`. Prose and IDs have too many."""
    import polars as pl

    regex = rf"(?i)^\s*(?:{re.sub(r'[(][?]P<[a-z_]+>', '(?:', grammar)})\s*$"
    places = np.arange(len(values))
    if values.gather_every(len(values) // 100 + 1).str.contains(regex).not_().sum() > 10:
        places = values.str.contains(regex).arg_true().to_numpy()
        values = values.gather(places)
    if not len(values):
        return []
    import pyarrow as pa

    array = values.to_arrow(compat_level=pl.CompatLevel.oldest())
    _, offsets, content = array.buffers()
    nines = pa.py_buffer(content.to_pybytes().translate(_NINES))
    shaped = pa.LargeStringArray.from_buffers(len(array), offsets, nines, offset=array.offset)
    shaped = shaped.dictionary_encode()
    texts, codes = shaped.dictionary.to_pylist(), shaped.indices.to_numpy()
    data = np.frombuffer(content, np.uint8)
    starts = np.frombuffer(offsets, np.int64)[array.offset :][: len(array)]
    first = np.array([text.encode().find(b"9") if numeral(text) else -1 for text in texts])[codes]
    zero = (first >= 0) & (data.take(starts + first, mode="clip") == _ZERO) if len(data) else 0
    keys = (codes * 2 + zero).astype(np.min_scalar_type(2 * len(texts)))
    order = keys.argsort(kind="stable")
    bounds = np.searchsorted(keys[order], np.arange(2 * len(texts) + 1, dtype=keys.dtype))

    def utf8(at: Integers, width: int) -> Bytes:
        windows = np.ndarray(len(data) - width + 1, f"V{width}", data, strides=(1,))
        return windows[starts[at]].view(np.uint8).reshape(len(at), width)

    shapes = []
    for key, (start, stop) in enumerate(pairwise(bounds.tolist())):
        if start < stop:
            text, at = texts[key // 2].replace("9", "0", key % 2), order[start:stop]
            shapes.append(Shape(text, places[at], partial(utf8, at, len(text.encode()))))
    return shapes


def _digits(text: str) -> list[int]:
    return [at for at, byte in enumerate(text.encode()) if byte in b"09"]
