"""One log line for each change to the store: what it was, and who asked for it."""

import logging
from contextvars import ContextVar
from typing import Literal

from app.schemas.models import Identity
from app.schemas.names import NameSummary

Action = Literal["train", "import", "move_name", "delete_name", "delete_model", "cancel_job"]

# The request's ID, and its key's place in LOGITD_API_KEYS. A job's task inherits its request's.
caller: ContextVar[tuple[str, int | None]] = ContextVar("caller")

_log = logging.getLogger("logitd.audit")


def record(action: Action, subject: Identity | NameSummary | None = None, **more: object) -> None:
    request_id, key = caller.get()
    named = {field: getattr(subject, field, None) for field in ("name", "version", "model_id")}
    fields = {"action": action, **named, **more, "key": key}
    _log.info("write", extra={"request_id": request_id, "fields": fields})
