"""Queries on names. A name is a list of versions, and serves its last."""

from collections.abc import Iterable
from dataclasses import replace

from sqlalchemy import Connection, and_, delete, exists, insert, select, update

from app.documents import signatures
from app.documents.signatures import Callers, Signature
from app.errors import ApiError
from app.schemas.models import Identity, timestamp
from app.schemas.names import Move, NameHistory, NameSummary, Version, is_name
from app.store import changes, models, tables
from app.store.engines import now
from app.store.tables import names, versions
from core.errors import DataError, quote

_VERSIONS_A_PAGE = 1000
_SERVING = select(
    names.c.name, versions.c.version, versions.c.model_id, versions.c.threshold
).join_from(
    names,
    versions,
    and_(versions.c.name == names.c.name, versions.c.version == names.c.last_version),
)


def signature(connection: Connection, name: str) -> Signature | None:
    """That of the served model; None if there is none, or it is damaged and so serves nobody."""
    try:
        return signatures.read(models.fetch(connection, name, "signature")[1])
    except ApiError:
        return None


def objection(
    connection: Connection, name: str, model_id: str, old: Signature, new: Signature
) -> ApiError | None:
    """The 409 that is due if serving this model would break the name's callers.

    A rollback passes if the served model gave that version's callers no cause to change.
    """
    query = select(names.c.last_version, names.c.callers).where(names.c.name == name)
    version, callers = connection.execute(query).one()
    reason = signatures.breakage(old, new, Callers(callers))
    earlier = exists().where(versions.c.name == name, versions.c.model_id == model_id)
    if reason is None or (
        connection.scalar(select(earlier)) and not signatures.breakage(new, old, Callers(callers))
    ):
        return None
    return ApiError(
        409,
        "breaking_change",
        f"model {model_id} would break the callers of {name}:{version}: {reason}. "
        f"It is stored, but not served; to serve it anyway, "
        f'PUT /names/{name}?force=true with {{"model_id": "{model_id}"}}',
    )


def note_callers(connection: Connection, seen: Iterable[tuple[str, Callers]]) -> None:
    for name, callers in seen:
        merged = names.c.callers.bitwise_or(int(callers))
        connection.execute(update(names).where(names.c.name == name).values(callers=merged))


def last_changes(connection: Connection, name: str) -> tuple[float, float]:
    """When the name was last moved by hand, and when the request began that last trained it."""
    query = select(names.c.moved_at, names.c.trained_at).where(names.c.name == name)
    row = connection.execute(query).first()
    return (row.moved_at, row.trained_at) if row else (0, 0)


def append(
    connection: Connection, name: str, model: Identity, force: bool, began: float | None = None
) -> Identity:
    """Make the model this name's next version. `began` is when its training was asked for."""
    last = connection.scalar(select(names.c.last_version).where(names.c.name == name))
    version = (last or 0) + 1
    row = {"name": name, "last_version": version}
    row |= {"moved_at": now(connection)} if began is None else {"trained_at": began}
    if force:  # Its callers may have had to change.
        row["callers"] = 0
    connection.execute(update(names).where(names.c.name == name) if last else insert(names), row)
    named = {"name": name, "version": version}
    entry = {"model_id": model.model_id, "created_at": timestamp(), "threshold": model.threshold}
    connection.execute(insert(versions), named | entry)
    # Asked for by ID, a model shows the first version that it became.
    own = tables.models.c
    unversioned = and_(own.model_id == model.model_id, own.version.is_(None))
    connection.execute(update(tables.models).where(unversioned), named | {"withheld": None})
    changes.record(connection, name)
    return replace(model, name=name, version=version, withheld=None)


def move(connection: Connection, name: str, wanted: Move) -> NameHistory:
    served = models.find(connection, name)
    version = served.version if served else 0
    if wanted.if_version not in (None, version):
        raise ApiError(
            409,
            "name_moved",
            f"the name {quote(name)} is at version {version}, not {wanted.if_version}, so it was "
            f"left as it is; see GET /names/{name}, and decide again",
        )
    model, stored = models.fetch(connection, wanted.model_id, "signature")
    models.content(connection, model.model_id, "document")  # A damaged one is not to be served.
    new = signatures.read(stored)
    if wanted.threshold is not None:
        if len(new.classes) > 2:
            message = f"`threshold` is for two classes, not {len(new.classes):,}; leave it out"
            raise DataError("invalid_option", message)
        model = replace(model, threshold=wanted.threshold)
    old = None if wanted.force else signature(connection, name)
    if old and (refusal := objection(connection, name, model.model_id, old, new)):
        raise refusal
    append(connection, name, model, wanted.force)
    return history(connection, name, None)


def history(connection: Connection, name: str, before: int | None) -> NameHistory:
    served = _served(connection, name)
    entry = versions.c
    query = select(entry.version, entry.model_id, entry.created_at, entry.threshold).where(
        entry.name == name, entry.version < (before or served.version + 1)
    )
    query = query.order_by(entry.version.desc()).limit(_VERSIONS_A_PAGE + 1)
    rows = connection.execute(query).all()
    found = [
        Version(**row._asdict(), serving=row.version == served.version)
        for row in reversed(rows[:_VERSIONS_A_PAGE])
    ]
    older = f"/names/{name}?before={found[0].version}" if len(rows) > len(found) else None
    return NameHistory(**vars(served), versions=found, next=older)


def page(connection: Connection, limit: int, after: str | None) -> list[NameSummary]:
    query = _SERVING if after is None else _SERVING.where(names.c.name > after)
    rows = connection.execute(query.order_by(names.c.name).limit(limit))
    return [NameSummary(*row) for row in rows]


def serving(connection: Connection, model_ids: list[str]) -> dict[str, list[str]]:
    """For each model, the versions that it is now served as."""
    found: dict[str, list[str]] = {model_id: [] for model_id in model_ids}
    query = _SERVING.where(versions.c.model_id.in_(model_ids)).order_by(names.c.name)
    for row in connection.execute(query):
        found[row.model_id].append(f"{row.name}:{row.version}")
    return found


def remove(connection: Connection, name: str) -> NameSummary:
    """Returns what it served."""
    served = _served(connection, name)
    connection.execute(delete(versions).where(versions.c.name == name))
    own = update(names).where(names.c.name == name)
    connection.execute(own.values(moved_at=now(connection), callers=0))
    named = update(tables.models).where(tables.models.c.name == name)
    connection.execute(named.values(name=None, version=None, withheld=None))
    changes.record(connection, name)
    return served


def _served(connection: Connection, name: str) -> NameSummary:
    query = _SERVING.where(names.c.name == name)
    row = connection.execute(query).first() if is_name(name) else None
    if row is None:
        message = f"there is no name {quote(name)}; GET /names lists them"
        raise ApiError(404, "name_not_found", message)
    return NameSummary(*row)
