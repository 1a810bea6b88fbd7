"""Names: list, history, promotion and rollback, delete."""

from contextlib import suppress
from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Path, Query, Request
from pydantic import ValidationError

from app.edge import bodies, openapi
from app.errors import ApiError
from app.formats.payload import ByteLimit
from app.routers.connection import root, services_of
from app.schemas.names import MAX_VERSION, NAME_PATTERN, Move, NameHistory, NameList

router = APIRouter(tags=["names"])

Name = Annotated[str, Path(openapi_examples={"name": {"value": openapi.EXAMPLE_NAME}})]

_MAX_MOVE_BYTES = 1 << 16
_AS_IN_BODY = "As in the body, which it overrides."
_EXAMPLES = {"roll back to version 1": {"model_id": f"{openapi.EXAMPLE_NAME}:1"}}


@router.get("/names", summary="List names")
async def list_names(
    request: Request,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    after: Annotated[
        str | None, Query(pattern=f"^{NAME_PATTERN}$", description="From `next`.")
    ] = None,
) -> NameList:
    found = await services_of(request).registry.list_names(limit + 1, after)
    path = f"/names?limit={limit}&after={found[limit - 1].name}" if len(found) > limit else None
    return NameList(found[:limit], path and root(request) + path)


@router.get("/names/{name}", summary="A name's versions", responses=openapi.errors(404))
async def get_name(
    request: Request,
    name: Name,
    before: Annotated[int | None, Query(ge=1, le=MAX_VERSION, description="From `next`.")] = None,
) -> NameHistory:
    return _rooted(request, await services_of(request).registry.history(name, before))


@router.put(
    "/names/{name}",
    summary="Promote or roll back",
    responses=openapi.errors(404, 409, 504),
    openapi_extra=openapi.body(Move, examples=_EXAMPLES),
)
async def move_name(
    request: Request,
    name: Name,
    force: Annotated[bool, Query(description="Even if that would break callers.")] = False,
    threshold: Annotated[float | None, Query(ge=0, le=1, description=_AS_IN_BODY)] = None,
    if_version: Annotated[int | None, Query(ge=0, le=MAX_VERSION, description=_AS_IN_BODY)] = None,
) -> NameHistory:
    """Appends a version, creating the name if need be. From the reply on, that version serves."""
    services = services_of(request)
    wanted = await _read_move(request, services.settings.max_predict_bytes)
    in_url = {"force": force or None, "threshold": threshold, "if_version": if_version}
    wanted = wanted.model_copy(update={k: v for k, v in in_url.items() if v is not None})
    return _rooted(request, await services.registry.move_name(name, wanted))


@router.delete(
    "/names/{name}", summary="Delete a name", status_code=204, responses=openapi.errors(404, 504)
)
async def delete_name(request: Request, name: Name) -> None:
    """Its models stay. If the name is used again, its version numbers carry on."""
    await services_of(request).registry.delete_name(name)


def _rooted(request: Request, history: NameHistory) -> NameHistory:
    return replace(history, next=history.next and root(request) + history.next)


async def _read_move(request: Request, limit: int) -> Move:
    payload = await bodies.receive(request, ByteLimit(limit, "max_predict_bytes"), "json")
    bodies.release(payload)
    if isinstance(payload.content, bytes) and payload.size <= _MAX_MOVE_BYTES:
        with suppress(ValidationError):
            return Move.model_validate_json(payload.content)
    message = 'the body must be {"model_id": "<an ID, name or name:version>"}, with nothing else'
    optional = "`threshold` (0 to 1), `if_version` (a whole number) and `force`"
    raise ApiError(422, "invalid_request", f"{message} but the optional {optional}")
