"""Queries on names. A name is a list of versions, and serves its last."""

from dataclasses import replace

from sqlalchemy import Connection, and_, delete, insert, select, update

from app.documents import signatures
from app.errors import ApiError
from app.schemas.models import Identity, timestamp
from app.schemas.names import NameHistory, NameSummary, Version, is_name
from app.store import changes, models, tables
from app.store.tables import names, versions
from core.errors import quote

_VERSIONS_A_PAGE = 1000


def objection(connection: Connection, name: str, model_id: str) -> ApiError | None:
    """The 409 that is due if serving this model would break the name's callers."""
    served = models.find(connection, name)
    if served is None:
        return None
    old, new = (models.content(connection, i, "signature") for i in (served.model_id, model_id))
    reason = signatures.breakage(old, new)
    if reason is None:
        return None
    return ApiError(
        409,
        "breaking_change",
        f"model {model_id} would break the callers of {name}:{served.version}: {reason}. "
        f"It is stored, but not served; to serve it anyway, "
        f'PUT /names/{name}?force=true with {{"model_id": "{model_id}"}}',
    )


def append(connection: Connection, name: str, model: Identity) -> Identity:
    """Make the model this name's next version."""
    last = connection.scalar(select(names.c.last_version).where(names.c.name == name))
    version = (last or 0) + 1
    if last is None:
        connection.execute(insert(names), {"name": name, "last_version": version})
    else:
        connection.execute(update(names).where(names.c.name == name), {"last_version": version})
    named = {"name": name, "version": version}
    connection.execute(
        insert(versions), {**named, "model_id": model.model_id, "created_at": timestamp()}
    )
    # Asked for by ID, a model shows the first version that it became.
    own = tables.models.c
    unversioned = and_(own.model_id == model.model_id, own.version.is_(None))
    connection.execute(update(tables.models).where(unversioned), named)
    changes.record(connection, name)
    return replace(model, name=name, version=version)


def move(connection: Connection, name: str, ref: str, force: bool) -> NameHistory:
    model = models.locate(connection, ref)
    if not force and (refusal := objection(connection, name, model.model_id)):
        raise refusal
    append(connection, name, model)
    return history(connection, name, None)


def history(connection: Connection, name: str, before: int | None) -> NameHistory:
    served = _served(connection, name)
    query = select(versions.c.version, versions.c.model_id, versions.c.created_at).where(
        versions.c.name == name, versions.c.version < (before or served.version + 1)
    )
    query = query.order_by(versions.c.version.desc()).limit(_VERSIONS_A_PAGE + 1)
    rows = connection.execute(query).all()
    found = [Version(*row) for row in reversed(rows[:_VERSIONS_A_PAGE])]
    older = f"/names/{name}?before={found[0].version}" if len(rows) > len(found) else None
    return NameHistory(name, served.version, served.model_id, found, older)


def page(connection: Connection, limit: int, after: str | None) -> list[NameSummary]:
    serving = and_(versions.c.name == names.c.name, versions.c.version == names.c.last_version)
    query = select(names.c.name, versions.c.version, versions.c.model_id)
    query = query.join_from(names, versions, serving)
    if after is not None:
        query = query.where(names.c.name > after)
    rows = connection.execute(query.order_by(names.c.name).limit(limit))
    return [NameSummary(*row) for row in rows]


def remove(connection: Connection, name: str) -> None:
    _served(connection, name)
    connection.execute(delete(versions).where(versions.c.name == name))
    named = update(tables.models).where(tables.models.c.name == name)
    connection.execute(named.values(name=None, version=None))
    changes.record(connection, name)


def _served(connection: Connection, name: str) -> NameSummary:
    model = models.find(connection, name) if is_name(name) else None
    if model is None or model.version is None:
        message = f"there is no name {quote(name)}; GET /names lists them"
        raise ApiError(404, "name_not_found", message)
    return NameSummary(name, model.version, model.model_id)
