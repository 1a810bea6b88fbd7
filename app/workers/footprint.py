"""How much memory an object holds, whatever it is made of."""

import sys
from collections.abc import Collection, Iterable
from itertools import chain, islice
from types import FunctionType, ModuleType
from typing import Generic, TypeVar

import numpy as np

T = TypeVar("T")

_SAMPLE = 64
_ALIGNMENT = 16


class Footprint(Generic[T]):
    """A model grows in use, as it builds its lookups, so it is measured again when it has."""

    def __init__(self, value: T) -> None:
        self.value = value
        self._attributes: list[dict[str, object]] = []
        self._counted = -1
        self._bytes = 0

    def bytes(self) -> int:
        """Quick at any size: of a long collection, only evenly spaced items are looked at."""
        if self._counted != sum(map(len, self._attributes)):
            self._attributes = []
            self._bytes = round(self._measure(self.value, set()))
            self._counted = sum(map(len, self._attributes))
        return self._bytes

    def _measure(self, value: object, seen: set[int]) -> float:
        if id(value) in seen or isinstance(value, type | FunctionType | ModuleType):
            return 0
        seen.add(id(value))
        parts: Iterable[object]
        share = 1.0
        if isinstance(value, np.ndarray) and value.dtype != object:
            parts = [value.base]
        elif isinstance(value, memoryview):
            parts = [value.obj]
        elif isinstance(value, dict):
            keys, share = _sample(value)
            parts = chain(keys, map(value.get, keys))
        elif isinstance(value, list | tuple | set | frozenset | np.ndarray):
            parts, share = _sample(value.ravel() if isinstance(value, np.ndarray) else value)
        elif hasattr(value, "__dict__"):
            self._attributes.append(vars(value))
            parts = vars(value).values()
        else:
            parts = [getattr(value, name, None) for name in getattr(value, "__slots__", ())]
        own = -(-sys.getsizeof(value) // _ALIGNMENT) * _ALIGNMENT
        return own + sum(self._measure(part, seen) for part in parts) / share


def _sample(items: Collection[T]) -> tuple[list[T], float]:
    """Some of the items, and their share of all."""
    some = list(islice(items, 0, None, 1 + len(items) // _SAMPLE))
    return some, len(some) / len(items) if some else 1
