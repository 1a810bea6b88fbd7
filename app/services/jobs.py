"""Jobs: reporting on any, and keeping the store informed of those that this worker holds."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, replace

from app.errors import ApiError
from app.schemas.jobs import ACTIVE, Job, JobError
from app.services import audit
from app.store import jobs
from app.store.database import Database, StoreError
from app.store.jobs import Idempotency
from core.results import Progress

_POLL_SECONDS = 0.1


@dataclass
class _Held:
    """A job of this worker's. `progress` is None while it is queued."""

    task: asyncio.Task[object]
    progress: Progress | None = None

    def stop(self) -> None:
        if not self.task.cancelling():
            self.task.cancel()


class Jobs:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._held: dict[str, _Held] = {}
        # Endings that the store has yet to hear of; a cancelled job has no error.
        self._unrecorded: dict[str, JobError | None] = {}

    async def get(self, job_id: str) -> Job:
        job, orphaned = await self._database.read(jobs.get, job_id)
        if job.status not in ACTIVE:
            return job
        if job_id in self._unrecorded:
            error = self._unrecorded[job_id]
            return replace(job, status="failed" if error else "cancelled", error=error)
        if held := self._held.get(job_id):
            return replace(job, status="running", progress=held.progress) if held.progress else job
        # After an outage every job looks abandoned, until its worker has had time to get through.
        if orphaned and self._database.steady_seconds > jobs.LEASE_SECONDS:
            return await self._database.write(jobs.end_orphan, job_id)
        return job

    async def outcome(self, job_id: str) -> Job:
        """The job, once it has ended."""
        while (job := await self.get(job_id)).status in ACTIVE:
            await asyncio.sleep(_POLL_SECONDS)
        return job

    async def cancel(self, job_id: str) -> Job:
        """Another worker's job stops when that worker next touches it."""
        job = await self.get(job_id)
        if job.status in ACTIVE:
            if await self._database.write(jobs.end, job_id, "cancelled"):
                audit.record("cancel_job", job_id=job_id)
            job = await self.get(job_id)
        if job.status != "cancelled":
            message = f"job {job_id} has already {job.status}, so there is nothing to cancel"
            raise ApiError(409, "job_finished", message)
        if held := self._held.get(job_id):
            held.stop()
        return job

    async def holder_of(self, idempotency: Idempotency) -> Job | None:
        """The job that this key was first sent with, unless that has failed or been cancelled."""
        job_id = await self._database.read(jobs.holder_of, idempotency)
        job = await self.get(job_id) if job_id else None
        return job if job and job.status not in ("failed", "cancelled") else None

    async def claim(self, idempotency: Idempotency | None) -> Job | None:
        """A new job, to be passed to `hold`; None if another request has just taken the key."""
        await self._record_endings()
        return await self._database.write(jobs.claim, idempotency)

    def hold(self, job_id: str, task: asyncio.Task[object]) -> None:
        """Answer for the job until its task is done."""
        self._held[job_id] = _Held(task)
        task.add_done_callback(lambda _: self._held.pop(job_id))

    def advance(self, job_id: str, progress: Progress) -> None:
        self._held[job_id].progress = progress

    def tasks(self) -> list[asyncio.Task[object]]:
        return [held.task for held in self._held.values()]

    async def fail(self, job_id: str, error: JobError | None) -> None:
        """End a job without a model, now or as soon as the store is back."""
        self._unrecorded[job_id] = error
        with suppress(StoreError):
            await self._record_endings()

    async def keep_in_touch(self) -> None:
        """Publish progress, which also shows that this worker lives, and obey cancels."""
        await self._record_endings()
        if self._held:
            progress = {job_id: held.progress for job_id, held in self._held.items()}
            for job_id in await self._database.write(jobs.touch, progress):
                if held := self._held.get(job_id):
                    held.stop()

    async def _record_endings(self) -> None:
        for job_id, error in list(self._unrecorded.items()):
            await self._database.write(jobs.end, job_id, "failed" if error else "cancelled", error)
            self._unrecorded.pop(job_id, None)
