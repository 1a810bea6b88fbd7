"""Data in pieces. Everything that core learns from rows is a reduction over `Parts`."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, reduce
from typing import Any, Protocol, TypeVar

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)
R = TypeVar("R")
V = TypeVar("V")


class Parts(Protocol[T_co]):
    """Pieces that stay where they are, in this process or on a cluster.

    Functions must be pure and picklable, since a lost piece may be computed again elsewhere.
    """

    def map(self, function: Callable[[T_co], R]) -> "Parts[R]":
        """New pieces, kept beside the old ones."""

    def map_with(self, function: Callable[[T_co, V], R], values: Sequence[V]) -> "Parts[R]":
        """As `map`, giving each piece a small value of its own."""

    def reduce(self, function: Callable[[T_co], R], merge: Callable[[R, R], R]) -> R:
        """One small result from each piece, merged in the pieces' order."""

    def together(self, function: Callable[["Parts[T_co]"], R]) -> R:
        """Run `function` where all the pieces are at hand: for many passes over few rows."""


class LocalParts(Parts[T]):
    """Pieces in this process, worked on by one thread a core."""

    def __init__(self, pieces: Sequence[T]) -> None:
        self.pieces = pieces

    def map(self, function: Callable[[T], R]) -> Parts[R]:
        return LocalParts(list(self._run(function)))

    def map_with(self, function: Callable[[T, V], R], values: Sequence[V]) -> Parts[R]:
        return LocalParts(list(self._run(function, values)))

    def reduce(self, function: Callable[[T], R], merge: Callable[[R, R], R]) -> R:
        return reduce(merge, self._run(function))

    def together(self, function: Callable[[Parts[T]], R]) -> R:
        return function(self)

    def _run(self, function: Callable[..., R], *more: Sequence[Any]) -> Iterator[R]:
        run = map if len(self.pieces) == 1 else _threads().map
        return run(function, self.pieces, *more)


def cores() -> int:
    """How many threads can run at once: `os.process_cpu_count`, which came with Python 3.13."""
    if (declared := os.environ.get("PYTHON_CPU_COUNT", "")).isdecimal():
        return max(1, int(declared))
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _threads() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(cores(), thread_name_prefix="fit")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_threads.cache_clear)
