"""The one door: each request gets an ID, is checked, answered, counted and logged here."""

import asyncio
import logging
import re
import secrets
from collections.abc import Awaitable
from functools import partial
from itertools import count
from time import perf_counter

from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.edge import bodies
from app.edge.access import Access, Need, need_of
from app.edge.logs import RequestLog
from app.edge.metrics import UNROUTED, Metrics
from app.edge.refusals import refusal
from app.edge.routes import Routes
from app.errors import ApiError
from app.schemas.query import refuse_unknown
from app.services import audit

_CALLERS_ID = re.compile(rb"[\w.:/+=-]{1,128}")


class Gateway:
    """Pure ASGI, in front of FastAPI's router, `inner`. Whatever a route raises is answered here.

    Direct routes are called from here, since the stack and the router cost more than a
    prediction does.
    """

    def __init__(
        self, inner: ASGIApp, routes: Routes, access: Access, metrics: Metrics, log: RequestLog
    ) -> None:
        self._inner = inner
        self._routes = routes
        self._access = access
        self._metrics = metrics
        self._log = log
        self._id_prefix = secrets.token_hex(8)
        self._id_numbers = count(1)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._inner(scope, receive, partial(_without_traceback, send))
            return
        began = perf_counter()
        headers = dict(scope["headers"])
        method = scope["method"]
        path = scope["path"].removeprefix(scope.get("root_path", ""))
        need = need_of(method, path)
        offered = headers.get(b"x-request-id")
        if offered and _CALLERS_ID.fullmatch(offered):
            request_id = offered.decode()
        else:
            request_id = f"{self._id_prefix}-{next(self._id_numbers)}"
        status = 0

        # Not a coroutine: handing back the server's own saves a frame on each message.
        def send_with_id(message: Message) -> Awaitable[None]:
            nonlocal status
            if not status:
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", request_id.encode())]
            return send(message)

        self._metrics.begin()
        try:
            if method == "HEAD":  # The server, whose own scope still says so, drops the body.
                scope = {**scope, "method": "GET"}
            found = self._routes.find(scope, path)
            key = self._access.check(need, path, scope, headers)
            if need is Need.FULL:
                audit.caller.set((request_id, key))
            if found is None:
                self._routes.refuse_method(path)
            elif scope["query_string"]:  # Before a long upload, and before it becomes a job.
                refuse_unknown(found.query_names, dict(bodies.query(Request(scope))))
            if found and found.direct:
                response = await found.route.endpoint(Request(scope, receive))
                await response(scope, receive, send_with_id)
            else:
                await self._inner(scope, receive, send_with_id)
        except Exception as error:
            if status:
                raise
            await refusal(error, method, path, request_id)(scope, receive, send_with_id)
        except asyncio.CancelledError:
            if status:
                raise
            stopping = ApiError(503, "shutting_down", "the service is stopping; send this again")
            await refusal(stopping, method, path, request_id)(scope, receive, send_with_id)
        finally:
            seconds = perf_counter() - began
            operation = (scope["method"], scope["route"].path) if "route" in scope else UNROUTED
            self._metrics.end(operation, status, seconds)
            level = _level(status, need is Need.NOTHING or path == "/metrics")
            self._log.write(level, request_id, method, operation[1], status, seconds)


def _level(status: int, routine: bool) -> int:
    if status < 400:
        return logging.DEBUG if routine else logging.INFO
    return logging.WARNING if status < 500 else logging.ERROR


async def _without_traceback(send: Send, message: Message) -> None:
    """The lifespan has already logged why it could not start, in one line."""
    failed = message["type"] == "lifespan.startup.failed"
    await send({"type": message["type"]} if failed else message)
