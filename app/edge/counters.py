"""Numbers that each worker writes without a lock and any worker can read."""

import fcntl
import hashlib
import mmap
import multiprocessing
import os
import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np

from core.arrays import Floats


class SharedCounters:
    """A row of `cells` for this worker, in a file that holds a row for each of its siblings.

    A row outlives its worker, so that totals never fall when one is replaced. Its last cell is
    the worker's process ID. A lone process needs no file, and the last worker out deletes it.
    """

    def __init__(self, size: int) -> None:
        pages = -(-8 * (size + 1) // mmap.ALLOCATIONGRANULARITY)
        row_bytes = pages * mmap.ALLOCATIONGRANULARITY
        self._path = _family_file(size)
        if self._path is None:
            row = mmap.mmap(-1, row_bytes)
        else:
            self._file = os.open(self._path, os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o600)
            fcntl.flock(self._file, fcntl.LOCK_SH)
            os.write(self._file, bytes(row_bytes))
            end = os.lseek(self._file, 0, os.SEEK_CUR)
            row = mmap.mmap(self._file, row_bytes, offset=end - row_bytes)
        self.cells = memoryview(row).cast("d")
        self.cells[-1] = os.getpid()

    def rows(self) -> Floats:
        """Every worker's cells, past and present."""
        if self._path is None:
            return np.array([self.cells])
        width = len(self.cells)
        cells = np.frombuffer(os.pread(self._file, os.fstat(self._file).st_size, 0))
        return cells[: len(cells) // width * width].reshape(-1, width)

    def live_rows(self) -> Floats:
        rows = self.rows()
        return rows[[_is_running(int(pid)) for pid in rows[:, -1]]]

    def close(self) -> None:
        self.cells[-1] = 0
        if self._path is not None:
            with suppress(BlockingIOError):
                fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                self._path.unlink(missing_ok=True)
            fcntl.flock(self._file, fcntl.LOCK_UN)
            os.close(self._file)


def _family_file(size: int) -> Path | None:
    """uvicorn's workers inherit one random key from their parent, and nothing else knows it."""
    if multiprocessing.parent_process() is None:
        return None
    family = hashlib.blake2s(multiprocessing.current_process().authkey).hexdigest()[:24]
    return Path(tempfile.gettempdir(), f"logitd-metrics-{family}-{size}")


def _is_running(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except OSError:
        return False
    return pid > 0
