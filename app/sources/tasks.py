"""What runs on a Dask worker. The scheduler imports this too, so it stays light."""

import ctypes
import functools
import io
import pickle
import platform
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

_MAX_VIEWS = 16
_VIEW_SHARE = 0.75
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


class Pickled:
    """A value as bytes, which Dask can weigh, and can neither rewrite nor print in its logs.

    Every task opens a copy of its own, so a merge may add in place and still be run twice.
    """

    def __init__(self, value: object) -> None:
        self.data = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)

    def open(self) -> Any:
        return pickle.loads(self.data)

    def __sizeof__(self) -> int:
        return len(self.data)


class Batch:
    """Consecutive pieces that Dask holds, and spills, as one.

    `views` are pieces made from these that mostly share their memory. They go when these are
    spilled, since they would keep that memory in use, and are made again when needed.
    """

    def __init__(self, pieces: list[Any]) -> None:
        self.pieces = pieces
        self.views: dict[str, list[Any]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Batch, (self.pieces,)

    def __sizeof__(self) -> int:
        return _Inventory(self.pieces).size


# Steps come flat, three items each: a unique name, a function, and any values for the pieces.
def keep(batch: Batch, *steps: Any) -> Batch:
    return Batch(_apply(_view(batch, steps[:-3]), *steps[-2:]))


def is_view(batch: Batch, *steps: Any) -> Pickled:
    """Whether the last step gives little but new names for memory that is held already."""
    before = _view(batch, steps[:-3])
    held = {id(_owner(array)) for array in _Inventory(before).arrays.values()}
    after = _Inventory(_apply(before, *steps[-2:]))
    shared = sum(array.nbytes for array in after.arrays.values() if id(_owner(array)) in held)
    return Pickled(shared >= _VIEW_SHARE * after.size)


def view(batch: Batch, *steps: Any) -> Batch:
    return Batch(_view(batch, steps))


def run_together(function: Pickled, *batches: Batch) -> Pickled:
    from core.data.parts import LocalParts

    pieces = [piece for batch in batches for piece in batch.pieces]
    return Pickled(_apply([LocalParts(pieces)], function, None)[0])


def summarise(function: Pickled, merge: Pickled, batch: Batch, *steps: Any) -> Pickled:
    return Pickled(functools.reduce(merge.open(), _apply(_view(batch, steps), function, None)))


def combine(merge: Pickled, *results: Pickled) -> Pickled:
    return Pickled(functools.reduce(merge.open(), map(Pickled.open, results)))


def _view(batch: Batch, steps: Sequence[Any]) -> list[Any]:
    if not steps:
        return batch.pieces
    name, function, values = steps[-3:]
    pieces = batch.views.pop(name, None) or _apply(_view(batch, steps[:-3]), function, values)
    batch.views[name] = pieces
    for stale in list(batch.views)[:-_MAX_VIEWS]:
        batch.views.pop(stale, None)
    return pieces


def _apply(pieces: list[Any], function: Pickled, values: Pickled | None) -> list[Any]:
    _prepare_process()
    return list(map(function.open(), pieces, *([values.open()] if values else [])))


@functools.cache
def _prepare_process() -> None:
    # The worker's threads go over pieces. SciPy has a BLAS of its own, so it is loaded first.
    import scipy.linalg  # noqa: F401

    threadpool_limits(1, "blas")
    # As Dask sets up glibc, every scratch array is fetched from the kernel anew, page by page.
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, 8 << 20)
        ctypes.CDLL(None).mallopt(_M_TRIM_THRESHOLD, 64 << 20)


class _Inventory(pickle.Pickler):
    """Every array in a value, and its rough size. Dask itself does not look inside objects."""

    def __init__(self, value: object) -> None:
        super().__init__(io.BytesIO(), pickle.HIGHEST_PROTOCOL)
        self.arrays: dict[int, np.ndarray] = {}
        self.size = 0
        self.dump(value)
        self.size += sum(array.nbytes for array in self.arrays.values())

    def persistent_id(self, value: object) -> int | None:
        if isinstance(value, np.ndarray):
            self.arrays[id(value)] = value
        elif isinstance(value, str):
            self.size += sys.getsizeof(value)
        else:
            return None
        return 0


def _owner(array: np.ndarray) -> np.ndarray:
    return _owner(array.base) if isinstance(array.base, np.ndarray) else array
