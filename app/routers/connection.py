"""What routes share: services, large bodies, long work, and replies that lead to other routes."""

import asyncio
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager
from typing import Any, TypeVar

from fastapi import Request, Response

from app.edge import bodies
from app.errors import ApiError
from app.formats.payload import ByteLimit, Payload
from app.schemas.models import Card
from app.services.lifespan import Services

R = TypeVar("R")


def services_of(request: Request) -> Services:
    services: Services = request.app.state.services
    return services


def root(request: Request) -> str:
    """The prefix of every path that a reply gives: behind a proxy, it may not be empty."""
    prefix: str = request.scope.get("root_path", "")
    return prefix


def card_reply(request: Request, card: Card, status: int = 200) -> Response:
    links = card.identity.links(root(request))
    headers = {"location": links.card} if status == 201 else None
    return Response(
        card.identity.joined(card.body, links=links), status, headers, "application/json"
    )


@asynccontextmanager
async def large_body(request: Request) -> AsyncIterator[Payload]:
    """A body of up to LOGITD_MAX_TRAIN_BYTES."""
    limit = ByteLimit(request.app.state.settings.max_train_bytes, "max_train_bytes")
    payload = await bodies.receive(request, limit)
    try:
        yield payload
    finally:
        bodies.release(payload)


async def while_connected(request: Request, work: Coroutine[Any, Any, R]) -> R:
    """Do the work, but cancel it if the client hangs up."""
    # The body has been read, so the only message still to come is the disconnect.
    task, hang_up = asyncio.create_task(work), asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([task, hang_up], return_when=asyncio.FIRST_COMPLETED)
    finally:
        hang_up.cancel()
        if task.cancel():
            await asyncio.wait([task])
    if task.cancelled():
        raise ApiError(400, "disconnected", "the connection closed, so the work was stopped")
    return task.result()
