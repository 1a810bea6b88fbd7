"""Storing a new model, naming it and ending its job: one transaction, so all or none."""

from dataclasses import dataclass

from sqlalchemy import Connection

from app.documents import signatures
from app.documents.packing import Packed
from app.errors import ApiError
from app.schemas.jobs import ACTIVE, JobError, Status
from app.schemas.models import Identity
from app.store import jobs, models, names
from app.store.engines import now
from core.results import Progress

_COMPLETE = Progress("assessing", 1.0)
# Requests that overlap for less than this are simultaneous, and either may come last.
_BRIEF_SECONDS = 10


@dataclass(frozen=True)
class Origin:
    """The training request behind a model. `began` is by the store's clock.

    A `detached` request is one that no caller waits for.
    """

    began: float
    job_id: str | None = None
    detached: bool = False


def publish(
    connection: Connection,
    packed: Packed,
    name: str | None,
    force: bool,
    origin: Origin | None = None,
) -> tuple[Identity, ApiError | None]:
    """The stored model, and the refusal if it would break its name's callers.

    That refusal is returned, not raised, so that the model is kept: its fit may have taken hours.
    """
    began, job_id = (origin.began, origin.job_id) if origin else (None, None)
    if job_id and jobs.get(connection, job_id)[0].status not in ACTIVE:
        raise jobs.cancelled(job_id)
    identity, refusal = models.add(connection, packed, name), None
    if name:
        reason = None if packed.converged else "its fit did not converge"
        reason = reason or _overtaken(connection, name, origin)
        if not (reason or force) and (old := names.signature(connection, name)):
            new = signatures.read(packed.signature)
            refusal = names.objection(connection, name, identity.model_id, old, new)
            reason = (
                "it would break the name's callers" if refusal else signatures.lost_skill(old, new)
            )
        if reason:
            identity = models.withhold(connection, identity, reason)
        else:
            identity = names.append(connection, name, identity, force, began)
    if job_id:
        error = JobError(refusal.status, refusal.code, refusal.message) if refusal else None
        status: Status = "failed" if error else "succeeded"
        jobs.end(connection, job_id, status, error, identity.model_id, _COMPLETE)
    return identity, refusal


def _overtaken(connection: Connection, name: str, origin: Origin | None) -> str | None:
    if origin is None:
        return None
    moved, trained = names.last_changes(connection, name)
    if moved > origin.began:
        return "the name was moved while it was being fitted"
    slow = origin.detached or now(connection) > origin.began + _BRIEF_SECONDS
    if trained > origin.began and slow:
        return "a later request trained the name while it was being fitted"
    return None
