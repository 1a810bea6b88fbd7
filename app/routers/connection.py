"""Tying long work to the connection that asked for it."""

import asyncio
from collections.abc import Coroutine
from typing import Any, TypeVar

from fastapi import Request

from app.errors import ApiError

R = TypeVar("R")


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
