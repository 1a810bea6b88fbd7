"""A prediction's way through HTTP, which is the same for every protocol."""

import asyncio
import os
from typing import IO

from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from app.edge import bodies
from app.formats.payload import Format, Payload
from app.routers.connection import while_connected
from app.services.prediction import Answer, Reader

_CHUNK_BYTES = 1 << 20


async def receive(request: Request, format: Format | None = None) -> Payload:
    limit = request.app.state.settings.max_predict_bytes
    return await bodies.receive(request, limit, "max_predict_bytes", format)


async def answer(request: Request, read: Reader, payload: Payload) -> Response:
    state = request.app.state
    try:
        work = state.predictor.predict(read, payload)
        spooled = not isinstance(payload.content, bytes)
        result: Answer = await (while_connected(request, work) if spooled else work)
    finally:
        bodies.release(payload)
    state.metrics.count_rows(result.rows)
    body, media_type, extra = result.reply
    headers = dict(extra)
    headers["x-model-id"] = result.model_id
    if isinstance(body, bytes):
        return Response(body, 200, headers, media_type)
    return _SpooledResponse(body, headers, media_type)


class _SpooledResponse(Response):
    """Sends a nameless file in pieces, and closes it whatever happens."""

    def __init__(self, file: IO[bytes], headers: dict[str, str], media_type: str) -> None:
        self._file = file
        self._size = os.fstat(file.fileno()).st_size
        super().__init__(None, 200, headers | {"content-length": str(self._size)}, media_type)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with self._file as file:
            await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
            for start in range(0, self._size, _CHUNK_BYTES):
                chunk = await asyncio.to_thread(os.pread, file.fileno(), _CHUNK_BYTES, start)
                await send({"type": "http.response.body", "body": chunk, "more_body": True})
            await send({"type": "http.response.body"})
