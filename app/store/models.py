"""Queries on models. A model never changes once it is written."""

import re
import uuid
import zlib
from dataclasses import replace
from typing import Literal, get_args

from sqlalchemy import Connection, LargeBinary, bindparam, cast, delete, insert, select, update

from app.documents.packing import Packed
from app.errors import ApiError
from app.schemas.models import Identity, SummaryBody, timestamp
from app.schemas.names import is_model_id, split_ref
from app.store import changes
from app.store.tables import contents, histograms, jobs, models, versions
from core.errors import quote, some

Part = Literal["signature", "card", "document"]

_IDENTITY = (
    models.c.model_id,
    models.c.created_at,
    models.c.name,
    models.c.version,
    models.c.withheld,
)
_BY_ID = select(*_IDENTITY).where(models.c.model_id == bindparam("model_id"))
_OF_NAME = (
    select(*_IDENTITY[:2], versions.c.name, versions.c.version, versions.c.threshold)
    .join_from(versions, models, versions.c.model_id == models.c.model_id)
    .where(versions.c.name == bindparam("name"))
)
_SERVED = _OF_NAME.order_by(versions.c.version.desc()).limit(1)
_NUMBERED = _OF_NAME.where(versions.c.version == bindparam("version"))
_INSERT_MODEL, _INSERT_CONTENTS = insert(models), insert(contents)
# No string can hold these bytes, since its quotes are escaped; and each part's own comes first.
_THRESHOLD = re.compile(rb'(?<=,"threshold":)[^,]+')


def add(connection: Connection, packed: Packed, name: str | None) -> Identity:
    identity = Identity(uuid.uuid4().hex, timestamp(), name, None)
    connection.execute(_INSERT_MODEL, {**identity.fields(), "summary": packed.summary})
    connection.execute(_INSERT_CONTENTS, {"model_id": identity.model_id, **_parts(packed)})
    return identity


def rewrite(connection: Connection, model_id: str, packed: Packed) -> None:
    """Put the same model in a later format."""
    for table, values in ((models, {"summary": packed.summary}), (contents, _parts(packed))):
        connection.execute(update(table).where(table.c.model_id == model_id), values)


def withhold(connection: Connection, identity: Identity, reason: str) -> Identity:
    """Record why the model's name was not moved to it."""
    own = models.c.model_id == identity.model_id
    connection.execute(update(models).where(own), {"withheld": reason})
    return replace(identity, withheld=reason)


def find(connection: Connection, ref: str) -> Identity | None:
    """What an ID, a name or name:version stands for now."""
    if is_model_id(ref):
        row = connection.execute(_BY_ID, {"model_id": ref}).first()
    elif parts := split_ref(ref):
        name, version = parts
        query = _SERVED if version is None else _NUMBERED
        row = connection.execute(query, {"name": name, "version": version}).first()
    else:
        return None
    return Identity(**row._asdict()) if row else None


def locate(connection: Connection, ref: str) -> Identity:
    if identity := find(connection, ref):
        return identity
    raise _not_found(ref)


def content(connection: Connection, model_id: str, part: Part) -> bytes:
    # SQLite lets a column hold any type.
    query = select(cast(contents.c[part], LargeBinary), contents.c[f"{part}_crc"])
    row = connection.execute(query.where(contents.c.model_id == model_id)).first()
    if row is None or zlib.crc32(row[0]) != row[1]:
        raise _damaged(locate(connection, model_id).model_id, part)
    return bytes(row[0])


def fetch(connection: Connection, ref: str, part: Part) -> tuple[Identity, bytes]:
    """The part as it stands for `ref`: with the version's threshold, if that has one."""
    identity = locate(connection, ref)
    stored = content(connection, identity.model_id, part)
    if identity.threshold is not None:
        stored = _THRESHOLD.sub(repr(identity.threshold).encode(), stored, count=1)
    return identity, stored


def page(
    connection: Connection, limit: int, before: int | None
) -> tuple[list[tuple[Identity, bytes]], int | None]:
    """Summaries, newest first, and the position at which the next page starts."""
    query = select(*_IDENTITY, models.c.summary, models.c.position)
    if before is not None:
        query = query.where(models.c.position < before)
    rows = connection.execute(query.order_by(models.c.position.desc()).limit(limit + 1)).all()
    found = [
        (Identity(*row[: len(_IDENTITY)]), _summary(row.model_id, row.summary))
        for row in rows[:limit]
    ]
    return found, rows[limit - 1].position if len(rows) > limit else None


def remove(connection: Connection, ref: str, force: bool) -> Identity:
    identity = locate(connection, ref)
    model_id = identity.model_id
    query = select(versions.c.name, versions.c.version).where(versions.c.model_id == model_id)
    holders = connection.execute(query).all()
    for name in {holder.name for holder in holders}:
        if locate(connection, name).model_id == model_id:
            raise ApiError(
                409,
                "model_in_use",
                f"the name {quote(name)} serves this model, so even force=true does not delete it; "
                f"first move the name with PUT /names/{name}, or delete the name",
            )
    if holders and not force:
        listed = some((f"{name}:{version}" for name, version in holders), len(holders))
        raise ApiError(
            409,
            "model_in_use",
            f"this model is kept as {listed}; add force=true to delete it and those versions",
        )
    for table in (versions, histograms, contents, models):
        connection.execute(delete(table).where(table.c.model_id == model_id))
    # A retry can no longer be given this model, so it may train a new one.
    connection.execute(update(jobs).where(jobs.c.model_id == model_id).values(idempotency_key=None))
    changes.record(connection, model_id)
    return identity


def _parts(packed: Packed) -> dict[str, bytes | int]:
    parts = {part: getattr(packed, part) for part in get_args(Part)}
    return parts | {f"{part}_crc": zlib.crc32(data) for part, data in parts.items()}


def _summary(model_id: str, stored: bytes) -> bytes:
    try:
        SummaryBody.model_validate_json(stored)
    except ValueError:
        raise _damaged(model_id, "summary") from None
    return stored


def _damaged(model_id: str, part: str) -> ApiError:
    message = (
        f"model {model_id} is damaged: its stored {part} is not what was written. Import its "
        "export or train it again, move any name off it and delete it; or restore the store"
    )
    return ApiError(503, "model_damaged", message, retry_after=60)


def _not_found(ref: str) -> ApiError:
    return ApiError(
        404,
        "model_not_found",
        f"there is no model {quote(ref)}; give an ID from GET /models, "
        "or a name or name:version from GET /names",
    )
