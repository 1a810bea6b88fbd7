"""What an operator's tools ask: is it alive, is it ready, how is it doing."""

import asyncio

from fastapi import APIRouter, Request
from fastapi.responses import PlainTextResponse, Response

from app.edge import openapi
from app.errors import ApiError
from app.routers.connection import services_of
from app.schemas.health import Health

router = APIRouter(tags=["operations"])


@router.get("/healthz", summary="Whether the process is alive")
async def alive() -> Health:
    return Health(status="ok")


@router.get("/readyz", summary="Whether the store answers", responses=openapi.errors(503))
async def ready(request: Request) -> Health:
    if not await services_of(request).ready():
        message = "the store does not answer; check the database or disk behind LOGITD_STORE"
        raise ApiError(503, "store_unavailable", message, retry_after=1)
    return Health(status="ok")


@router.get("/metrics", summary="Prometheus metrics", response_class=PlainTextResponse)
async def metrics(request: Request) -> Response:
    """Totals over all of this instance's workers. A predict key may read them."""
    state = request.app.state
    text = await asyncio.to_thread(
        state.metrics.render, await services_of(request).monitor.totals()
    )
    return Response(text, media_type="text/plain; version=0.0.4")
