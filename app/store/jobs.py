"""Queries on jobs. A job's worker keeps touching its row; a row left untouched is an orphan."""

import uuid
from collections.abc import Mapping
from dataclasses import dataclass

from pydantic import TypeAdapter
from sqlalchemy import ColumnElement, Connection, delete, insert, select, update

from app.errors import ApiError
from app.schemas.jobs import ACTIVE, Job, JobError, Status
from app.schemas.models import timestamp
from app.schemas.names import is_model_id
from app.store.engines import clock, now
from app.store.tables import jobs
from core.errors import quote
from core.results import Progress

LEASE_SECONDS = 10
_KEPT_DAYS = 7

_PROGRESS = TypeAdapter(Progress)
_ERROR = TypeAdapter(JobError)


@dataclass(frozen=True)
class Idempotency:
    """Digests of a request's Idempotency-Key, and of everything else in it."""

    key: str
    fingerprint: str


def claim(connection: Connection, idempotency: Idempotency | None) -> Job | None:
    """A new job; None if another holds the key."""
    expired = jobs.c.touched < now(connection) - _KEPT_DAYS * 86400
    connection.execute(delete(jobs).where(expired))
    if idempotency and holder_of(connection, idempotency):
        return None
    job = Job(uuid.uuid4().hex, timestamp(), "queued", None, None, None)
    row = insert(jobs).values(
        job_id=job.job_id, created_at=job.created_at, status=job.status, touched=clock(connection)
    )
    if idempotency:
        row = row.values(idempotency_key=idempotency.key, fingerprint=idempotency.fingerprint)
    connection.execute(row)
    return job


def holder_of(connection: Connection, idempotency: Idempotency) -> str | None:
    query = select(jobs.c.job_id, jobs.c.fingerprint)
    row = connection.execute(query.where(jobs.c.idempotency_key == idempotency.key)).first()
    if row and row.fingerprint != idempotency.fingerprint:
        raise ApiError(
            422,
            "idempotency_key_reused",
            "this Idempotency-Key was first sent with other data or options; "
            "repeat that request exactly, or use a new key",
        )
    return row.job_id if row else None


def get(connection: Connection, job_id: str) -> tuple[Job, bool]:
    """The job, and whether it is an orphan."""
    query = select(jobs, _lapsed(connection).label("lapsed")).where(jobs.c.job_id == job_id)
    row = connection.execute(query).first() if is_model_id(job_id) else None
    if row is None:
        message = f"there is no job {quote(job_id)}; a finished job is kept for {_KEPT_DAYS} days"
        raise ApiError(404, "job_not_found", message)
    progress = _PROGRESS.validate_json(row.progress) if row.progress else None
    error = _ERROR.validate_json(row.error) if row.error else None
    job = Job(row.job_id, row.created_at, row.status, progress, row.model_id, error)
    return job, job.status in ACTIVE and bool(row.lapsed)


def touch(connection: Connection, held: Mapping[str, Progress | None]) -> set[str]:
    """Renew these jobs, of which those with progress are running. Returns any to be stopped."""
    stopped = set()
    for job_id, progress in held.items():
        row = update(jobs).where(_active(job_id)).values(touched=clock(connection))
        if progress:
            row = row.values(status="running", progress=_PROGRESS.dump_json(progress))
        # A job that has a model ended by its own hand, a moment ago.
        model = select(jobs.c.model_id).where(jobs.c.job_id == job_id)
        if not connection.execute(row).rowcount and not connection.scalar(model):
            stopped.add(job_id)
    return stopped


def end(
    connection: Connection,
    job_id: str,
    status: Status,
    error: JobError | None = None,
    model_id: str | None = None,
    progress: Progress | None = None,
) -> bool:
    """End the job, unless it has ended already. Only success keeps hold of its key."""
    row = update(jobs).where(_active(job_id))
    row = row.values(status=status, model_id=model_id, touched=clock(connection))
    if status != "succeeded":
        row = row.values(idempotency_key=None, error=_ERROR.dump_json(error) if error else None)
    if progress:
        row = row.values(progress=_PROGRESS.dump_json(progress))
    return bool(connection.execute(row).rowcount)


def end_orphan(connection: Connection, job_id: str) -> Job:
    if get(connection, job_id)[1]:
        message = (
            f"the process that held this job has been silent for {LEASE_SECONDS} s: it crashed, "
            "was killed or lost the store. No model was saved; send the request again"
        )
        end(connection, job_id, "failed", JobError(503, "job_orphaned", message))
    return get(connection, job_id)[0]


def cancelled(job_id: str) -> ApiError:
    message = f"job {job_id} was ended before its fit finished; send the request again"
    return ApiError(409, "job_cancelled", message)


def _active(job_id: str) -> ColumnElement[bool]:
    return (jobs.c.job_id == job_id) & jobs.c.status.in_(ACTIVE)


def _lapsed(connection: Connection) -> ColumnElement[bool]:
    return jobs.c.touched < clock(connection) - LEASE_SECONDS
