"""Storing a new model, naming it and ending its job: one transaction, so all or none."""

from sqlalchemy import Connection

from app.documents.packing import Packed
from app.errors import ApiError
from app.schemas.jobs import ACTIVE, JobError, Status
from app.schemas.models import Identity
from app.store import jobs, models, names
from core.results import Progress

_COMPLETE = Progress("assessing", 1.0)


def publish(
    connection: Connection, packed: Packed, name: str | None, force: bool, job_id: str | None = None
) -> tuple[Identity, ApiError | None]:
    """The stored model, and the refusal if its name cannot serve it.

    That refusal is returned, not raised, so that the model is kept: its fit may have taken hours.
    """
    if job_id and jobs.get(connection, job_id)[0].status not in ACTIVE:
        raise jobs.cancelled(job_id)
    identity, refusal = models.add(connection, packed, name), None
    if name and packed.converged:
        refusal = None if force else names.objection(connection, name, identity.model_id)
        if refusal is None:
            identity = names.append(connection, name, identity)
    if job_id:
        error = JobError(refusal.status, refusal.code, refusal.message) if refusal else None
        status: Status = "failed" if error else "succeeded"
        jobs.end(connection, job_id, status, error, identity.model_id, _COMPLETE)
    return identity, refusal
