"""A training request that is tracked in the store, so that any worker can report on it."""

from dataclasses import dataclass
from typing import Literal

from app.errors import ErrorCode
from core.results import Progress

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
ACTIVE = ("queued", "running")


@dataclass(frozen=True)
class JobError:
    """The refusal, with its HTTP status, that a waiting caller would have been sent."""

    status: int
    code: ErrorCode
    message: str


@dataclass(frozen=True)
class Job:
    """`progress` is null until the job starts; `model_id`, until its model is stored."""

    job_id: str
    created_at: str
    status: Status
    progress: Progress | None
    model_id: str | None
    error: JobError | None
