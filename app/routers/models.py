"""Stored models: list, card, delete, export and import."""

from typing import Annotated

import orjson
from fastapi import APIRouter, Query, Request, Response

from app.edge import bodies, openapi
from app.routers.connection import card_reply, large_body, root, services_of, while_connected
from app.schemas.document import PortableModel
from app.schemas.export import ExportOptions
from app.schemas.models import ModelCard, ModelList
from app.schemas.query import from_query
from app.services import exporting
from core.errors import DataError

router = APIRouter(tags=["models"])

_SQL = "application/sql"
_EXAMPLES = {
    "coefficients fitted elsewhere": {
        "classes": [0, 1],
        "features": ["exam1", "exam2"],
        "coefficients": [[-25.161, 0.206, 0.201]],
    }
}


@router.get("/models", summary="List models, newest first", response_model=ModelList)
async def list_models(
    request: Request,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    cursor: Annotated[int | None, Query(ge=0, le=10**15, description="From `next`.")] = None,
) -> Response:
    summaries, following = await services_of(request).registry.summaries(limit, cursor)
    path = None if following is None else f"{root(request)}/models?limit={limit}&cursor={following}"
    body = orjson.dumps({"models": list(map(orjson.Fragment, summaries)), "next": path})
    return Response(body, media_type="application/json")


@router.post(
    "/models",
    summary="Import a model",
    status_code=201,
    response_model=ModelCard,
    responses=openapi.errors(409, 504),
    openapi_extra=openapi.body(PortableModel, examples=_EXAMPLES),
)
async def import_model(
    request: Request,
    name: Annotated[str | None, Query(description="Make it the next version of this name.")] = None,
    force: Annotated[bool, Query(description="Even if that would break callers.")] = False,
) -> Response:
    """Takes an exported document, or a hand-written one. The model gets a new ID."""
    async with large_body(request) as payload:
        work = services_of(request).registry.import_model(payload, name, force)
        return card_reply(request, await while_connected(request, work), 201)


@router.get(
    "/models/{ref}",
    summary="A model's card",
    response_model=ModelCard,
    responses=openapi.errors(404),
)
async def get_model(request: Request, ref: str) -> Response:
    return card_reply(request, await services_of(request).registry.card(ref))


@router.delete(
    "/models/{ref}",
    summary="Delete a model",
    status_code=204,
    responses=openapi.errors(404, 409, 504),
)
async def delete_model(
    request: Request,
    ref: str,
    force: Annotated[bool, Query(description="Also delete the older versions that it is.")] = False,
) -> None:
    """A model that a name serves is never deleted: move or delete the name first."""
    await services_of(request).registry.delete(ref, force)


@router.get(
    "/models/{ref}/export",
    summary="A model as a JSON document, or as SQL",
    openapi_extra=openapi.parameters(ExportOptions),
    responses=openapi.replies(PortableModel, _SQL) | openapi.errors(404),
    response_class=Response,
)
async def export_model(request: Request, ref: str) -> Response:
    """The SQL gives `probability`, or past two classes one a class, and `prediction`."""
    services = services_of(request)
    options = from_query(ExportOptions, bodies.query(request))
    if options.format == "json" and (stray := options.model_fields_set - {"format"}):
        raise DataError("conflicting_options", f"`{min(stray)}` is for SQL; add `format=sql`")
    identity, content = await services.registry.export(ref)
    headers = {"content-disposition": f'inline; filename="{identity.model_id}.{options.format}"'}
    if options.format == "json":
        return Response(content, headers=headers, media_type="application/json")
    content = await services.pool.run(exporting.as_sql, content, options)
    return Response(content, headers=headers, media_type=f"{_SQL}; charset=utf-8")
