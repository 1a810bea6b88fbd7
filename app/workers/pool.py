"""A worker's child processes: started ahead of need, lent for a call, and kept between calls."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import TypeVar

from app.errors import ApiError
from app.settings import Settings
from app.workers.process import Child
from core.data.parts import cores

R = TypeVar("R")

_IDLE_SECONDS = 15
_BLOAT_BYTES = 200 << 20
# A short call is over by then, and has not had to share the processor with a start.
_REPLACE_SECONDS = 1


class Pool:
    """A child starts at normal priority. Low-priority work may take any child, and lowers it.

    A caller gets whichever suitable child is free first, old or new.
    """

    def __init__(self, settings: Settings, prepare: Callable[[], None]) -> None:
        """Each child calls `prepare` before it takes work."""
        self._settings = settings
        self._prepare = prepare
        self._turns = asyncio.Semaphore(max(2, cores()))
        self._idle: dict[Child, asyncio.TimerHandle] = {}
        self._waiting: dict[asyncio.Future[Child], bool] = {}
        self._starting: dict[Child, asyncio.Task[None]] = {}
        self._stopping: set[asyncio.Task[None]] = set()
        self._closed = False

    async def run(self, function: Callable[..., R], *arguments: object) -> R:
        """`Child.call`, in a low-priority child; cancelling this kills the child."""
        async with self._turns, self.borrow(low_priority=True) as child:
            return await child.call(function, *arguments)

    @asynccontextmanager
    async def borrow(self, *, low_priority: bool, grace_seconds: float = 0) -> AsyncIterator[Child]:
        """A child left in mid-call is killed, after SIGTERM and `grace_seconds` if any."""
        child = await self._take(low_priority)
        try:
            if low_priority:
                self.lower(child)
            yield child
        finally:
            if child.busy:
                self._discard(child, grace_seconds)
            else:
                self._put(child)

    def lower(self, child: Child) -> None:
        """Lower a borrowed child's priority, and start another for the small work that it did."""
        if not child.low_priority:
            child.lower_priority()
            asyncio.get_running_loop().call_later(_REPLACE_SECONDS, self.warm)

    def warm(self, low_priority: bool = False) -> None:
        """Have a child ready for such work, say while a request's body is still arriving."""
        if not (self._closed or self._starting or self._find_idle(low_priority)):
            with suppress(ApiError):
                self._spawn()

    async def close(self) -> None:
        self._closed = True
        for timer in self._idle.values():
            timer.cancel()
        for task in self._starting.values():
            task.cancel()
        for child in (*self._idle, *self._starting):
            self._discard(child)
        await asyncio.gather(*self._stopping)

    def _find_idle(self, low_priority: bool) -> Child | None:
        """The last used, of the lowest priority that will do."""
        suitable = (child for child in reversed(self._idle) if child.low_priority <= low_priority)
        return max(suitable, key=lambda child: child.low_priority, default=None)

    async def _take(self, low_priority: bool) -> Child:
        while child := self._find_idle(low_priority):
            self._idle.pop(child).cancel()
            if child.alive:
                return child
            self._discard(child)
        if len(self._starting) <= len(self._waiting):
            self._spawn()
        turn: asyncio.Future[Child] = asyncio.get_running_loop().create_future()
        self._waiting[turn] = low_priority
        try:
            return await turn
        except asyncio.CancelledError:
            self._waiting.pop(turn, None)
            if not turn.cancelled() and not turn.exception():
                self._put(turn.result())
            raise

    def _put(self, child: Child) -> None:
        if turn := self._next_turn(child):
            turn.set_result(child)
        else:
            loop = asyncio.get_running_loop()
            self._idle[child] = loop.call_later(_IDLE_SECONDS, self._tidy, child)

    def _next_turn(self, child: Child) -> asyncio.Future[Child] | None:
        for turn, low_priority in self._waiting.items():
            if child.low_priority <= low_priority and not turn.cancelled():
                del self._waiting[turn]
                return turn
        return None

    def _spawn(self) -> None:
        try:
            child = Child(self._settings)
        except OSError as error:
            message = f"the service could not start a process ({error.strerror}); try again shortly"
            raise ApiError(503, "overloaded", message, retry_after=5) from None
        self._starting[child] = asyncio.create_task(self._welcome(child))

    async def _welcome(self, child: Child) -> None:
        try:
            await child.start(self._prepare)
            self._put(child)
        except Exception as error:
            self._discard(child)
            if turn := self._next_turn(child):
                turn.set_exception(error)
        finally:
            del self._starting[child]

    def _discard(self, child: Child, grace_seconds: float = 0) -> None:
        task = asyncio.create_task(child.stop(grace_seconds))
        self._stopping.add(task)
        task.add_done_callback(self._stopping.discard)

    def _tidy(self, child: Child) -> None:
        """Keep one idle child of each priority, and not one that holds a large call's memory."""
        alike = sum(other.low_priority == child.low_priority for other in self._idle)
        if alike > 1 or child.memory_bytes() > _BLOAT_BYTES:
            del self._idle[child]
            self._discard(child)
            self.warm()
