"""When a fit runs, and at what priority.

Large fits run a few at a time, at low priority, behind a bounded queue. A small body starts at
once. Its size does not bound its work, so after a second of processor time it counts as large.
"""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AsyncExitStack, contextmanager, suppress
from typing import TypeAlias, TypeVar

from app.errors import ApiError
from app.settings import Settings
from app.workers.pool import Pool
from core.results import Progress, Watcher

R = TypeVar("R")
# Stands for one admitted request.
Ticket: TypeAlias = object

SMALL_BYTES = 1 << 20
_SMALL_CPU_SECONDS = 1.0
_SMALL_RUNNING = 2
_SMALL_WAITING = 256
_CHECK_SECONDS = 0.02


class _MustWait(Exception):
    """A small fit has turned out large, and no place is free: it will start again."""


class FitQueue:
    def __init__(
        self, settings: Settings, pool: Pool, answer: Callable[..., Awaitable[object]]
    ) -> None:
        """`answer` is for what a fit asks of this process."""
        self._pool = pool
        self._answer = answer
        self._most_large = settings.max_running_fits + settings.max_queued_fits
        self._small: set[Ticket] = set()
        self._large: set[Ticket] = set()
        self._large_turns = asyncio.Semaphore(settings.max_running_fits)
        # Jobs take their turns apart, so that a backlog of them never delays a waiting caller.
        self._small_turns = {False: asyncio.Semaphore(_SMALL_RUNNING), True: asyncio.Semaphore(1)}

    def check_room(self, large: bool) -> None:
        if large and len(self._large) >= self._most_large:
            message = (
                f"{self._most_large} fits are already running or waiting on this worker; try "
                "again shortly, or raise LOGITD_MAX_QUEUED_FITS or LOGITD_MAX_RUNNING_FITS"
            )
            raise ApiError(429, "queue_full", message, retry_after=5)
        if not large and len(self._small) >= _SMALL_WAITING:
            message = f"{_SMALL_WAITING} small fits are waiting on this worker; try again shortly"
            raise ApiError(429, "queue_full", message, retry_after=1)

    @contextmanager
    def admit(self, large: bool) -> Iterator[Ticket]:
        """A place in the queue, or a 429. Every job counts as large, whatever its size."""
        ticket = object()
        self._enter(ticket, large)
        try:
            yield ticket
        finally:
            self._small.discard(ticket)
            self._large.discard(ticket)

    async def run(
        self,
        ticket: Ticket,
        fit: Callable[[], R],
        watch: Watcher,
        *,
        small: bool = False,
        grace_seconds: float = 0,
    ) -> R:
        """Call `fit` in a child, in its turn.

        `watch` hears nothing until it runs as a large fit, so a job never goes back to queued.
        """
        if small and (ticket in self._small or self._large_turns.locked()):
            with suppress(_MustWait):
                return await self._start_small(ticket, fit, watch)
        self._enter(ticket, large=True)
        async with self._large_turns:
            watch(Progress("reading", 0))
            async with self._pool.borrow(low_priority=True, grace_seconds=grace_seconds) as child:
                child.watch, child.answer = watch, self._answer
                return await child.call(fit, late="fit_timed_out")

    def _enter(self, ticket: Ticket, large: bool) -> None:
        if ticket not in self._large:
            self.check_room(large)
            self._small.discard(ticket)
            (self._large if large else self._small).add(ticket)

    async def _start_small(self, ticket: Ticket, fit: Callable[[], R], watch: Watcher) -> R:
        is_job = ticket in self._large
        async with AsyncExitStack() as turn:
            await turn.enter_async_context(self._small_turns[is_job])
            async with self._pool.borrow(low_priority=is_job) as child:
                child.answer = self._answer
                allowance = child.cpu_seconds() + _SMALL_CPU_SECONDS
                call = asyncio.create_task(child.call(fit, late="fit_timed_out"))
                try:
                    while not call.done() and child.cpu_seconds() < allowance:
                        await asyncio.wait([call], timeout=_CHECK_SECONDS)
                    if not call.done():
                        self._pool.lower(child)
                        self._enter(ticket, large=True)
                        if self._large_turns.locked():
                            raise _MustWait
                        await turn.aclose()
                        await turn.enter_async_context(self._large_turns)
                        watch(Progress("reading", 0))
                        child.watch = watch
                    return await call
                finally:
                    if call.cancel():
                        await asyncio.wait([call])
