"""Runs the store's queries off the event loop, and turns an outage into a 503."""

import asyncio
import logging
import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Concatenate, ParamSpec, TypeVar

from sqlalchemy import Connection, update
from sqlalchemy.exc import DBAPIError, IntegrityError

from app.errors import ApiError
from app.store import changes, engines, postgres, tables
from app.store.change_signal import ChangeSignal

P = ParamSpec("P")
R = TypeVar("R")

_READERS = 4
_QUERY_SECONDS = 60
_PROBE_SECONDS = 3
_VERSION = tables.store.c.schema_version
_TAKE_TURN = update(tables.store).where(_VERSION == tables.SCHEMA_VERSION).values([_VERSION])

log = logging.getLogger("logitd.store")


class StoreError(ApiError):
    """The store did not do what was asked, through no fault of the caller's."""


class Database:
    """A query is a plain function whose first argument is the connection."""

    def __init__(self, store: str) -> None:
        self._engine = engines.open_engine(store)
        self._remote = engines.is_remote(store)
        self.signal = ChangeSignal(store)
        self._writer = ThreadPoolExecutor(1, "store-write")
        # A database in memory has a single connection.
        shared = store == engines.MEMORY
        self._readers = self._writer if shared else ThreadPoolExecutor(_READERS, "store-read")
        self._prober = ThreadPoolExecutor(1, "store-probe")
        self._deadlines: set[asyncio.Timeout] = set()
        self._silent = False
        self._complaint: str | None = None
        self._failed_at = -math.inf

    @property
    def steady_seconds(self) -> float:
        """How long it is since a query last failed."""
        return time.monotonic() - self._failed_at

    async def read(
        self, query: Callable[Concatenate[Connection, P], R], *args: P.args, **kwargs: P.kwargs
    ) -> R:
        return await self._run(self._readers, lambda c: query(c, *args, **kwargs))

    async def write(
        self, query: Callable[Concatenate[Connection, P], R], *args: P.args, **kwargs: P.kwargs
    ) -> R:
        """Run `query` as the only writer. On return it is durable, and every worker can tell.

        After any error but `outcome_unknown`, it has not been written and never will be.
        """
        # A thread cannot be stopped. Whichever takes this first decides: the thread, to commit,
        # or this call, to give up.
        decision = threading.Lock()

        def transact(connection: Connection) -> R:
            try:
                with connection.begin():
                    self._take_turn(connection)
                    result = query(connection, *args, **kwargs)
                    if not decision.acquire(blocking=False):
                        raise _unavailable()
                return result
            finally:
                if not connection.invalidated and connection.info.pop(changes.RECORDED, False):
                    self.signal.send()

        try:
            return await self._run(self._writer, transact)
        except BaseException as error:
            committing = not decision.acquire(blocking=False)
            if committing and isinstance(error, StoreError) and error.code != "store_full":
                raise _unknown() from None
            raise

    async def probe(self, query: Callable[[Connection], R]) -> R:
        """A small read. While a remote store leaves these unanswered, all else fails at once."""
        if not self._remote:
            return await self.read(query)
        try:
            result = await self._submit(self._prober, query, _PROBE_SECONDS)
        except StoreError as error:
            self._silent = isinstance(error.__context__, TimeoutError)
            for deadline in self._deadlines if self._silent else ():
                if not deadline.expired():
                    deadline.reschedule(0)
            raise
        self._silent = False
        return result

    def close(self) -> None:
        for threads in (self._writer, self._readers, self._prober):
            threads.shutdown(wait=not self._silent, cancel_futures=True)
        self._engine.dispose()
        self.signal.close()

    def _take_turn(self, connection: Connection) -> None:
        if self._remote:
            connection.execute(postgres.LIMIT_TURN)
        if not connection.execute(_TAKE_TURN).rowcount:
            raise OSError("its schema version has changed; restart logitd, at the latest release")

    async def _run(self, threads: ThreadPoolExecutor, work: Callable[[Connection], R]) -> R:
        if self._silent:
            raise _unavailable()
        return await self._submit(threads, work, _QUERY_SECONDS)

    async def _submit(
        self, threads: ThreadPoolExecutor, work: Callable[[Connection], R], seconds: float
    ) -> R:
        def connected() -> R:
            with self._engine.connect() as connection:
                return work(connection)

        deadline = asyncio.timeout(seconds)
        try:
            async with deadline:
                self._deadlines.add(deadline)
                return await asyncio.get_running_loop().run_in_executor(threads, connected)
        except IntegrityError:
            raise
        except (DBAPIError, OSError) as error:
            self._note_failure(
                "it did not answer in time" if deadline.expired() else engines.cause(error)
            )
            raise (_full() if engines.is_full(error) else _unavailable()) from None
        finally:
            self._deadlines.discard(deadline)

    def _note_failure(self, cause: str) -> None:
        # An outage fails several queries a second; one line is enough for each cause.
        if cause != self._complaint or self.steady_seconds > 60:
            log.error("the store failed: %s", cause)
        self._complaint, self._failed_at = cause, time.monotonic()


def _unavailable() -> StoreError:
    message = (
        "the model store cannot be reached or written, so nothing was changed; the service's log "
        "has the cause. Models that are already in use keep answering. Try again shortly"
    )
    return StoreError(503, "store_unavailable", message, retry_after=2)


def _unknown() -> StoreError:
    message = (
        "the model store failed while it was committing this change, which may or may not take "
        "effect. Once /readyz answers 200, look at GET /models or GET /names; a request that has "
        "an Idempotency-Key or `if_version` can safely be sent again"
    )
    return StoreError(504, "outcome_unknown", message)


def _full() -> StoreError:
    message = (
        "the disk that holds the model store is full or takes no writes, so nothing was saved; "
        "free some space on it, then try again"
    )
    return StoreError(503, "store_full", message, retry_after=30)
