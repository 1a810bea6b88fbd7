"""A training request's life: admission, its job if it has one, the fit, and storing the model."""

import asyncio
import hashlib
import logging
import os
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial

import orjson

from app import scratch
from app.errors import ApiError
from app.formats.payload import Payload
from app.schemas.jobs import Job, JobError
from app.schemas.models import Card
from app.schemas.train import TrainOptions
from app.services import fitting
from app.services.fitting import Fitted
from app.services.jobs import Jobs
from app.services.registry import Registry
from app.settings import Settings
from app.store import engines, models
from app.store.database import Database, StoreError
from app.store.jobs import Idempotency, cancelled
from app.store.publishing import Origin
from app.workers.fit_queue import SMALL_BYTES, FitQueue, Ticket
from app.workers.pool import Pool
from core.errors import DataError
from core.results import Watcher

_SAVE_PATIENCE_SECONDS = 60
_SOURCE_GRACE_SECONDS = 5

log = logging.getLogger("logitd.training")


@dataclass(frozen=True)
class Order:
    """A training request. The payload is borrowed: a job that outlives it takes its own copy."""

    payload: Payload
    query: Sequence[tuple[str, str]]
    idempotency_key: str | None


class Training:
    def __init__(
        self,
        settings: Settings,
        database: Database,
        pool: Pool,
        registry: Registry,
        jobs: Jobs,
    ) -> None:
        self._settings = settings
        self._database = database
        self._pool = pool
        self._registry = registry
        self._jobs = jobs
        self._queue = FitQueue(settings, pool, self._fetch)
        self._stopping = False

    def expect(self, size: int, *, as_job: bool, retry: bool) -> None:
        """Before the body is read: refuse it if the queue is full, else get a child ready."""
        large = as_job or size > SMALL_BYTES
        if not retry:
            self._queue.check_room(large)
        if size > SMALL_BYTES:
            self._pool.warm(low_priority=True)

    async def train(self, order: Order) -> Card:
        """Fit and store a model. Cancelling this stops the fit, unless the order has a key.

        A caller that sends a key means to retry, and must not start afresh at every timeout.
        """
        large = order.payload.size > SMALL_BYTES
        if order.idempotency_key is None:
            with self._queue.admit(large) as ticket:
                origin = Origin(await self._database.read(engines.now))
                fitted = await self._fit(ticket, order, lambda _: None)
            return await self._save(fitted, origin)

        while True:
            job, task = await self._start(order, large, detached=False)
            if task:
                outcome = await asyncio.shield(task)
                if isinstance(outcome, Exception):
                    raise outcome
                return outcome
            job = await self._jobs.outcome(job.job_id)
            if job.status == "succeeded" and job.model_id:
                return await self._registry.card(job.model_id)

    async def submit(self, order: Order) -> Job:
        """Start a job that goes on without its caller."""
        job, _ = await self._start(order, large=True, detached=True)
        return job

    async def drain(self, seconds: float) -> None:
        """Let jobs finish, for this long; any left end as failed."""
        if tasks := self._jobs.tasks():
            await asyncio.wait(tasks, timeout=seconds)
        self._stopping = True
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _start(
        self, order: Order, large: bool, detached: bool
    ) -> tuple[Job, asyncio.Task[Card | Exception] | None]:
        """A new job and its task; or, with no task, the job that already holds the order's key."""
        idempotency = await asyncio.to_thread(_digests, order) if order.idempotency_key else None
        began = await self._database.read(engines.now)
        while True:
            if idempotency and (job := await self._jobs.holder_of(idempotency)):
                return job, None
            with ExitStack() as stack:
                ticket = stack.enter_context(self._queue.admit(large))
                own = replace(order, payload=_copy(order.payload, stack))
                if job := await self._jobs.claim(idempotency):
                    origin = Origin(began, job.job_id, detached)
                    task = asyncio.create_task(self._work(job.job_id, own, ticket, origin))
                    task.add_done_callback(partial(_close, stack.pop_all()))
                    self._jobs.hold(job.job_id, task)
                    return job, task

    async def _work(
        self, job_id: str, order: Order, ticket: Ticket, origin: Origin
    ) -> Card | Exception:
        """Failures are returned, because nobody may be waiting to have them raised."""
        watch = partial(self._jobs.advance, job_id)
        try:
            fitted = await self._fit(ticket, order, watch)
            return await self._save(fitted, origin)
        except asyncio.CancelledError:
            await self._jobs.fail(job_id, _SHUT_DOWN if self._stopping else None)
            return cancelled(job_id)
        except Exception as error:
            await self._jobs.fail(job_id, _describe(error))
            return error

    async def _fit(self, ticket: Ticket, order: Order, watch: Watcher) -> Fitted:
        fit = partial(fitting.fit_body, order.payload, order.query, self._settings.limits)
        result = await self._queue.run(ticket, fit, watch, small=order.payload.size <= SMALL_BYTES)
        if not isinstance(result, TrainOptions):
            return result
        fit_source = partial(fitting.fit_source, result, self._settings)
        return await self._queue.run(ticket, fit_source, watch, grace_seconds=_SOURCE_GRACE_SECONDS)

    async def _fetch(self, ref: str, part: models.Part) -> bytes:
        return (await self._database.read(models.fetch, ref, part))[1]

    async def _save(self, fitted: Fitted, origin: Origin) -> Card:
        """A job waits out a short outage of the store, rather than lose a long fit to it."""
        deadline = time.monotonic() + (_SAVE_PATIENCE_SECONDS if origin.detached else 0)
        while True:
            try:
                return await self._registry.publish(
                    fitted.packed, fitted.name, fitted.force, origin
                )
            except StoreError as error:
                if error.code == "store_full" or time.monotonic() >= deadline:
                    raise
            await asyncio.sleep(0.5)


_SHUT_DOWN = JobError(
    503,
    "shutting_down",
    "the service stopped before this job finished, and no model was saved; "
    "send the request again, or raise LOGITD_DRAIN_SECONDS",
)


def _describe(error: Exception) -> JobError:
    if isinstance(error, ApiError):
        return JobError(error.status, error.code, error.message)
    if isinstance(error, DataError):
        return JobError(422, error.code, error.message)
    log.error("a job failed unexpectedly", exc_info=error)
    return JobError(500, "internal_error", "the fit failed unexpectedly; the log has the cause")


def _close(resources: ExitStack, _: object) -> None:
    resources.close()


def _copy(payload: Payload, stack: ExitStack) -> Payload:
    if isinstance(payload.content, bytes):
        return payload
    file = os.fdopen(os.dup(payload.content.fileno()), "rb")
    stack.callback(scratch.discard, file)
    return replace(payload, content=file)


def _digests(order: Order) -> Idempotency:
    content = order.payload.content
    if isinstance(content, bytes):
        digest = hashlib.sha256(content)
    else:
        content.seek(0)
        digest = hashlib.sha256()
        while chunk := content.read(1 << 20):
            digest.update(chunk)
    # Options may come in any order, but the items of a list may not.
    options = sorted(order.query, key=lambda pair: pair[0])
    digest.update(orjson.dumps([order.payload.format, options]))
    key = hashlib.sha256(str(order.idempotency_key).encode())
    return Idempotency(key.hexdigest(), digest.hexdigest())
