"""The parent's handle on one child process."""

import asyncio
import io
import os
import pickle
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Awaitable, Callable, Container
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import psutil

from app.errors import ApiError, ErrorCode
from app.settings import Settings
from app.workers import kept_models, memory
from app.workers.child_main import HEADER, Tag, received_file
from core.model import Model

R = TypeVar("R")

_NICENESS = 10
_GUARD_SECONDS = 0.02
_MODEST_BYTES = 32 << 20
# -P keeps the current folder off the path, and this package's own folder is put on it.
_PROGRAM = (
    "import sys; sys.path.insert(0, sys.argv[1]); from app.workers.child_main import main; "
    "main(*map(int, sys.argv[2:]))"
)


class Child:
    """One process, which runs one call at a time, within the limits on time and memory."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._channel, theirs = socket.socketpair()
        self._channel.setblocking(False)
        for_models = settings.model_cache_bytes // 4
        with theirs:
            arguments = [Path(__file__).parents[2], theirs.fileno(), os.getpid(), for_models]
            # In a group of its own, all its threads can be reniced at once, and Ctrl-C spares it.
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", _PROGRAM, *map(str, arguments)],
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                process_group=0,
            )
        self._usage = psutil.Process(self._process.pid)
        self._resting_bytes = 0
        self._model_bytes: dict[str, int] = {}
        self._stopped_for: ApiError | None = None
        # Hears the progress of the current call, or of the next.
        self.watch: Callable[[Any], None] | None = None
        # Answers what the current call asks with `child_main.ask`.
        self.answer: Callable[..., Awaitable[object]]
        self.low_priority = False
        self.busy = False

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def lower_priority(self) -> None:
        """For good: only a privileged process could raise it again."""
        self.low_priority = True
        with suppress(ProcessLookupError):
            niceness = os.getpriority(os.PRIO_PROCESS, 0) + _NICENESS
            os.setpriority(os.PRIO_PGRP, self._process.pid, niceness)

    def cpu_seconds(self) -> float:
        with suppress(psutil.Error):
            return float(sum(self._usage.cpu_times()[:2]))
        return 0

    def memory_bytes(self) -> int:
        """Resident memory, beyond what the libraries and the models that it keeps take."""
        with suppress(psutil.Error):
            kept = self._resting_bytes + sum(self._model_bytes.values())
            return int(self._usage.memory_info().rss) - kept
        return 0

    async def start(self, prepare: Callable[[], None]) -> None:
        await self._exchange(prepare, ())
        self._resting_bytes = self.memory_bytes()

    async def call(
        self, function: Callable[..., R], *arguments: object, late: ErrorCode = "timed_out"
    ) -> R:
        """Call a module-level function there. `ApiError` and `DataError` pass through.

        Arguments and the result must pickle. Open files among the arguments, as in a `Payload`,
        travel as descriptors, and arrive rewound. A stored model is sent once, and kept.
        `late` is the code of the error if it takes too long.
        """
        guard = asyncio.create_task(self._guard(late))
        try:
            return await self._exchange(function, arguments)
        finally:
            guard.cancel()
            self.watch = None

    async def stop(self, grace_seconds: float = 0) -> None:
        try:
            if grace_seconds:
                self._process.terminate()
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._exited(), grace_seconds)
        finally:
            self._process.kill()
            self._channel.close()
        await self._exited()

    async def _exchange(self, function: Callable[..., R], arguments: object) -> R:
        self.busy = True
        await self._send(function, arguments)
        tag, value = await self._receive()
        while tag in ("progress", "kept", "asked"):
            if tag == "kept":
                self._model_bytes = value
            elif tag == "asked":
                try:
                    await self._send(await self.answer(*value), None)
                except ApiError as refusal:
                    await self._send(None, refusal)
            elif self.watch:
                self.watch(value)
            tag, value = await self._receive()
        self.busy = self._stopped_for is not None
        if tag == "raised":
            raise _out_of_memory() if isinstance(value, MemoryError) else value
        result: R = value
        return result

    async def _guard(self, late: ErrorCode) -> None:
        deadline = time.monotonic() + self._settings.max_fit_seconds
        while not self._stopped_for:
            await asyncio.sleep(_GUARD_SECONDS)
            self._stopped_for = self._past_a_limit(deadline, late)
        # This ends the call. The pool then stops the child, with time to leave a Dask cluster.
        with suppress(OSError):
            self._channel.shutdown(socket.SHUT_RDWR)

    def _past_a_limit(self, deadline: float, late: ErrorCode) -> ApiError | None:
        if time.monotonic() > deadline:
            message = (
                f"the work was stopped after {self._settings.max_fit_seconds:g} seconds; send "
                "fewer rows, ask for less (max_iter, folds, degree, cv, explain), or raise "
                "LOGITD_MAX_FIT_SECONDS"
            )
            return ApiError(422, late, message)
        held, most = self.memory_bytes(), self._settings.max_fit_memory_bytes
        if most and held > most:
            message = (
                f"the work was stopped for using over {most:,} bytes of memory; send fewer rows "
                "or columns, lower `degree`, or raise LOGITD_MAX_FIT_MEMORY_BYTES"
            )
            return ApiError(413, "out_of_memory", message)
        # Stop before the kernel must, which in a container may take every process at once. The
        # more a child holds, the more it must leave. So the largest goes first, among the
        # children of all workers, with no word passed between them.
        if held > _MODEST_BYTES and memory.spare_bytes() < _MODEST_BYTES + held / 8:
            self._process.kill()
            return _out_of_memory()
        return None

    async def _exited(self) -> None:
        while self.alive:
            await asyncio.sleep(0.01)

    async def _send(self, *message: object) -> None:
        buffer = io.BytesIO()
        pickler = _Pickler(buffer, self._model_bytes)
        pickler.dump(message)
        try:
            socket.send_fds(self._channel, [HEADER.pack(buffer.tell())], pickler.descriptors)
            await asyncio.get_running_loop().sock_sendall(self._channel, buffer.getvalue())
        except ConnectionError:
            raise await self._death() from None

    async def _receive(self) -> tuple[Tag, Any]:
        (size,) = HEADER.unpack(await self._read(HEADER.size))
        message: tuple[Tag, Any] = pickle.loads(await self._read(size))
        return message

    async def _read(self, size: int) -> bytearray:
        buffer = bytearray(size)
        rest = memoryview(buffer)
        while rest:
            try:
                count = await asyncio.get_running_loop().sock_recv_into(self._channel, rest)
            except ConnectionError:
                count = 0
            if not count:
                raise await self._death()
            rest = rest[count:]
        return buffer

    async def _death(self) -> ApiError:
        if self._stopped_for:
            return self._stopped_for
        await self._exited()
        code = self._process.returncode
        if code == -signal.SIGKILL:
            cause = "was killed, most likely because the machine ran out of memory"
        else:
            cause = f"crashed ({signal.strsignal(-code) if code < 0 else f'exit code {code}'})"
        message = (
            f"the process that worked on this request {cause}; nothing else was affected. "
            "Try again, with less data or more memory if it recurs"
        )
        return ApiError(503, "process_died", message, retry_after=5)


class _Pickler(pickle.Pickler):
    def __init__(self, buffer: io.BytesIO, kept: Container[str]) -> None:
        super().__init__(buffer, pickle.HIGHEST_PROTOCOL)
        self._kept = kept
        self.descriptors: list[int] = []

    # Unlike `persistent_id`, this is not called for each of a wide model's names.
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Model) and value in kept_models.shared:
            model_id, pickled = kept_models.shared[value]
            return kept_models.recall, (model_id, None if model_id in self._kept else pickled)
        if not isinstance(value, io.BufferedRandom | io.BufferedReader | io.FileIO):
            return NotImplemented
        value.flush()
        self.descriptors.append(value.fileno())
        return received_file, (len(self.descriptors) - 1,)


def _out_of_memory() -> ApiError:
    message = (
        "this request needs more memory than the machine or container has left; "
        "send fewer rows or columns, lower `degree`, or give the service more memory"
    )
    return ApiError(413, "out_of_memory", message)
