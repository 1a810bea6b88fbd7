"""How a worker tells the others on its machine that a name moved or a model went."""

import fcntl
import hashlib
import mmap
import os
import tempfile
from pathlib import Path

from app.store import engines

_SIZE = 8


class ChangeSignal:
    """Eight shared bytes that change at each `send`. Looking at them takes no system call.

    They are random, not a count, so two workers can send at once without a lock.
    """

    def __init__(self, store: str) -> None:
        self._path = _place(store)
        self._descriptor = _join(self._path) if self._path else _private_file()
        if os.fstat(self._descriptor).st_size < _SIZE:
            self.send()
        self._shared = mmap.mmap(self._descriptor, _SIZE, access=mmap.ACCESS_READ)
        self._temporary = engines.is_remote(store)

    def peek(self) -> bytes:
        return self._shared[:]

    def send(self) -> None:
        # Not through the mapping, where a full disk would be a SIGBUS.
        os.pwrite(self._descriptor, os.urandom(_SIZE), 0)

    def close(self) -> None:
        self._shared.close()
        try:
            if self._path and self._temporary:
                fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                self._path.unlink(missing_ok=True)
        except BlockingIOError:
            pass  # Another worker still holds it, and the last one removes it.
        finally:
            os.close(self._descriptor)


def _place(store: str) -> Path | None:
    if store == engines.MEMORY:
        return None
    if not engines.is_remote(store):
        return Path(store, "logitd.signal")
    folder = Path("/dev/shm") if os.access("/dev/shm", os.W_OK) else Path(tempfile.gettempdir())
    # Slow to compute, because other users can list the folder and the URL may hold a password.
    digest = hashlib.pbkdf2_hmac("sha256", store.encode(), b"logitd %d" % os.getuid(), 20_000)
    return folder / f"logitd-{digest[:8].hex()}.signal"


def _join(path: Path) -> int:
    while True:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
        fcntl.flock(descriptor, fcntl.LOCK_SH)
        if os.fstat(descriptor).st_nlink:
            return descriptor
        os.close(descriptor)  # Its last holder removed it while this worker waited.


def _private_file() -> int:
    with tempfile.TemporaryFile() as file:
        return os.dup(file.fileno())
