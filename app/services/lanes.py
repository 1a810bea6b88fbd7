"""Where and when a fit runs, and the limits on its time and memory.

A small body is tried in the quick lane, at normal priority. Its size does not bound its work, so
after a second of processor time it moves to the slow lane, where large bodies start: a few fits
at low priority, behind a bounded queue.
"""

import asyncio
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AsyncExitStack, contextmanager
from typing import Generic, Self, TypeVar

from app.errors import ApiError
from app.formats.payload import Payload
from app.schemas.train import TrainOptions
from app.services import fitting
from app.services.child import Child
from app.services.children import Children
from app.services.fitting import Fitted
from app.settings import Settings
from core.results import Progress, Watcher

R = TypeVar("R")

SMALL_BYTES = 1 << 20
_QUICK_CPU_SECONDS = 1.0
_QUICK_FITS = 2
_QUICK_QUEUE = 256
_CHECK_SECONDS = 0.02
_SOURCE_GRACE_SECONDS = 5


class Ticket:
    """One request's right to wait for the slow lane, once it has asked for it."""

    slow = False


class Lanes:
    def __init__(self, settings: Settings, children: Children) -> None:
        self._settings = settings
        self._children = children
        self._quick = asyncio.Semaphore(_QUICK_FITS)
        self._quick_jobs = asyncio.Semaphore(1)
        self._slow = asyncio.Semaphore(settings.max_running_fits)
        self._admitted = 0
        self._admitted_slow = 0

    def check_room(self, slow: bool) -> None:
        most = self._settings.max_running_fits + self._settings.max_queued_fits
        if slow and self._admitted_slow >= most:
            message = (
                f"{most} fits are already running or waiting on this worker; try again shortly, "
                "or raise LOGITD_MAX_QUEUED_FITS or LOGITD_MAX_RUNNING_FITS"
            )
            raise ApiError(429, "queue_full", message, retry_after=5)
        if not slow and self._admitted - self._admitted_slow >= _QUICK_QUEUE:
            message = f"{_QUICK_QUEUE} small fits are waiting on this worker; try again shortly"
            raise ApiError(429, "queue_full", message, retry_after=1)

    @contextmanager
    def admit(self, slow: bool) -> Iterator[Ticket]:
        self.check_room(slow)
        ticket = Ticket()
        if slow:
            self._queue(ticket)
        self._admitted += 1
        try:
            yield ticket
        finally:
            self._admitted -= 1
            self._admitted_slow -= ticket.slow

    async def fit(
        self, ticket: Ticket, payload: Payload, query: Sequence[tuple[str, str]], watch: Watcher
    ) -> Fitted:
        """`watch` hears nothing before the slow lane, so that a job never goes back to queued."""
        arguments = (payload, query, self._settings.limits)
        result = None
        if payload.size <= SMALL_BYTES and (not ticket.slow or self._slow.locked()):
            result = await self._try_quickly(ticket, arguments, watch)
        if result is None:
            result = await self._run_slowly(ticket, fitting.fit_body, arguments, watch)
        if isinstance(result, TrainOptions):
            source = (result, self._settings)
            grace = _SOURCE_GRACE_SECONDS
            return await self._run_slowly(ticket, fitting.fit_source, source, watch, grace)
        return result

    def _queue(self, ticket: Ticket) -> None:
        if not ticket.slow:
            self.check_room(slow=True)
            ticket.slow = True
            self._admitted_slow += 1

    async def _try_quickly(
        self, ticket: Ticket, arguments: tuple[object, ...], watch: Watcher
    ) -> Fitted | TrainOptions | None:
        """None if the fit has to start again when its turn in the slow lane comes."""
        promoted = False

        def relay(progress: Progress) -> None:
            if promoted:
                watch(progress)

        # Jobs take their turns apart, so that a backlog of them never delays a waiting caller.
        background = ticket.slow
        async with AsyncExitStack() as lane:
            await lane.enter_async_context(self._quick_jobs if background else self._quick)
            async with self._children.borrow(low_priority=background) as child:
                allowance = child.cpu_seconds() + _QUICK_CPU_SECONDS
                async with _Call(self._settings, child, fitting.fit_body, arguments, relay) as call:
                    if await call.wait(until=lambda: child.cpu_seconds() > allowance):
                        return call.result()
                    self._children.warm(low_priority=background)
                    self._queue(ticket)
                    if self._slow.locked():
                        return None
                    await lane.aclose()
                    await lane.enter_async_context(self._slow)
                    child.lower_priority()
                    promoted = True
                    watch(Progress("reading", 0))
                    await call.wait()
                    return call.result()

    async def _run_slowly(
        self,
        ticket: Ticket,
        function: Callable[..., R],
        arguments: tuple[object, ...],
        watch: Watcher,
        grace_seconds: float = 0,
    ) -> R:
        self._queue(ticket)
        async with self._slow:
            watch(Progress("reading", 0))
            async with (
                self._children.borrow(low_priority=True, grace_seconds=grace_seconds) as child,
                _Call(self._settings, child, function, arguments, watch) as call,
            ):
                await call.wait()
                return call.result()


class _Call(Generic[R]):
    """A function running in a child, within the limits on a fit's time and memory."""

    def __init__(
        self,
        settings: Settings,
        child: Child,
        function: Callable[..., R],
        arguments: tuple[object, ...],
        watch: Watcher,
    ) -> None:
        self._settings = settings
        self._child = child
        self._deadline = time.monotonic() + settings.max_fit_seconds
        self._task = asyncio.create_task(child.call(function, *arguments, watch=watch))
        self.result = self._task.result

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._task.cancel():
            await asyncio.wait([self._task])

    async def wait(self, until: Callable[[], bool] = lambda: False) -> bool:
        """Whether the call ended before `until` came true."""
        while True:
            await asyncio.wait([self._task], timeout=_CHECK_SECONDS)
            if self._task.done():
                return True
            self._check_limits()
            if until():
                return False

    def _check_limits(self) -> None:
        if time.monotonic() > self._deadline:
            message = (
                f"the fit was stopped after {self._settings.max_fit_seconds:g} seconds; ask for "
                "less (max_iter, folds, degree, cv), or raise LOGITD_MAX_FIT_SECONDS"
            )
            raise ApiError(422, "fit_timed_out", message)
        most = self._settings.max_fit_memory_bytes
        if most and self._child.memory_bytes() > most:
            message = (
                f"the fit was stopped for using over {most:,} bytes of memory; send fewer rows "
                "or columns, lower `degree`, or raise LOGITD_MAX_FIT_MEMORY_BYTES"
            )
            raise ApiError(413, "out_of_memory", message)
