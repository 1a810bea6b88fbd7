"""Child processes, for work that could stall, exhaust or crash the process that serves."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import TypeVar

from app.errors import ApiError
from app.services.child import Child
from core.data.parts import cores

R = TypeVar("R")

_IDLE_SECONDS = 15
_BLOAT_BYTES = 200 << 20
_FOR_ANY_WORK = ("app.services.fitting", "app.formats.training", "core.train")
_FOR_LARGE_WORK = (*_FOR_ANY_WORK, "app.formats.delimited")


class Children:
    """Starts children on demand, and keeps them between calls so that imports are paid once."""

    def __init__(self) -> None:
        self._pools = {low_priority: _Pool(low_priority) for low_priority in (False, True)}
        self._turns = asyncio.Semaphore(max(2, cores()))

    async def run(self, function: Callable[..., R], *arguments: object) -> R:
        """Call a module-level function in a low-priority child; cancelling this kills the child.

        Arguments and the result must pickle, except open files, as in a `Payload`.
        `ApiError` and `DataError` pass through.
        """
        async with self._turns, self.borrow(low_priority=True) as child:
            return await child.call(function, *arguments, watch=None)

    @asynccontextmanager
    async def borrow(self, *, low_priority: bool, grace_seconds: float = 0) -> AsyncIterator[Child]:
        """A child left in mid-call is killed, after SIGTERM and `grace_seconds` if any."""
        child = await self._pools[low_priority].take()
        try:
            yield child
        finally:
            pool = self._pools[child.low_priority]
            if child.busy:
                pool.discard(child, grace_seconds)
            else:
                pool.put(child)

    def warm(self, *, low_priority: bool) -> None:
        """Have a child load its libraries now, say while a request's body is still arriving."""
        self._pools[low_priority].warm()

    async def close(self) -> None:
        for pool in self._pools.values():
            await pool.close()


class _Pool:
    """The children of one priority. A caller gets whichever is free first, old or new."""

    def __init__(self, low_priority: bool) -> None:
        self._low_priority = low_priority
        self._idle: dict[Child, asyncio.TimerHandle] = {}
        self._waiting: deque[asyncio.Future[Child]] = deque()
        self._starting: dict[Child, asyncio.Task[None]] = {}
        self._stopping: set[asyncio.Task[None]] = set()

    async def take(self) -> Child:
        while self._idle:
            child, timer = self._idle.popitem()
            timer.cancel()
            if child.alive:
                return child
            self.discard(child)
        if len(self._starting) <= len(self._waiting):
            self._spawn()
        turn: asyncio.Future[Child] = asyncio.get_running_loop().create_future()
        self._waiting.append(turn)
        try:
            return await turn
        except asyncio.CancelledError:
            if turn in self._waiting:
                self._waiting.remove(turn)
            elif not turn.cancelled() and not turn.exception():
                self.put(turn.result())
            raise

    def put(self, child: Child) -> None:
        if turn := self._next_turn():
            turn.set_result(child)
        else:
            loop = asyncio.get_running_loop()
            self._idle[child] = loop.call_later(_IDLE_SECONDS, self._tidy, child)

    def warm(self) -> None:
        if not self._idle and not self._starting:
            with suppress(ApiError):
                self._spawn()

    def discard(self, child: Child, grace_seconds: float = 0) -> None:
        task = asyncio.create_task(child.stop(grace_seconds))
        self._stopping.add(task)
        task.add_done_callback(self._stopping.discard)

    async def close(self) -> None:
        for timer in self._idle.values():
            timer.cancel()
        for task in self._starting.values():
            task.cancel()
        for child in (*self._idle, *self._starting):
            self.discard(child)
        await asyncio.gather(*self._stopping)

    def _next_turn(self) -> asyncio.Future[Child] | None:
        while self._waiting:
            if not (turn := self._waiting.popleft()).cancelled():
                return turn
        return None

    def _spawn(self) -> None:
        try:
            child = Child(_FOR_LARGE_WORK if self._low_priority else _FOR_ANY_WORK)
        except OSError as error:
            message = f"the service could not start a process ({error.strerror}); try again shortly"
            raise ApiError(503, "overloaded", message, retry_after=5) from None
        if self._low_priority:
            child.lower_priority()
        self._starting[child] = asyncio.create_task(self._welcome(child))

    async def _welcome(self, child: Child) -> None:
        try:
            await child.started()
            self.put(child)
        except ApiError as error:
            self.discard(child)
            if turn := self._next_turn():
                turn.set_exception(error)
        finally:
            del self._starting[child]

    def _tidy(self, child: Child) -> None:
        """Keep one idle child, and not one that holds a large fit's memory."""
        if len(self._idle) > 1 or child.memory_bytes() > _BLOAT_BYTES:
            del self._idle[child]
            self.discard(child)
            self.warm()
