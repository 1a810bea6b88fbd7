"""A prediction's way through HTTP, which is the same for every protocol."""

import asyncio
import os
from collections.abc import Awaitable

from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from app import scratch
from app.edge import bodies
from app.formats.payload import ByteLimit, Format, Payload
from app.routers.connection import while_connected
from app.services.prediction import Answer, Reader

_CHUNK_BYTES = 1 << 20


def receive(request: Request, format: Format | None = None) -> Awaitable[Payload]:
    limit = ByteLimit(request.app.state.settings.max_predict_bytes, "max_predict_bytes")
    return bodies.receive(request, limit, format)


async def answer(request: Request, read: Reader, payload: Payload, texts: int = 0) -> Response:
    state = request.app.state
    try:
        work = state.predictor.predict(read, payload, texts)
        spooled = not isinstance(payload.content, bytes)
        result: Answer = await (while_connected(request, work) if spooled else work)
    finally:
        bodies.release(payload)
    state.metrics.count_rows(result.rows)
    return _AnswerResponse(result)


class _AnswerResponse(Response):
    """Built without Starlette's general header handling, which a one-row request would feel."""

    status_code = 200
    background = None

    def __init__(self, answer: Answer) -> None:
        content, media_type, extra = answer.reply
        self._content = content
        self._size = len(content) if isinstance(content, bytes) else content.seek(0, os.SEEK_END)
        self.raw_headers = [
            (b"content-length", b"%d" % self._size),
            (b"content-type", media_type),
            (b"x-model-id", answer.model_id.encode()),
            *extra,
        ]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        start = {"type": "http.response.start", "status": 200, "headers": self.raw_headers}
        if isinstance(self._content, bytes):
            await send(start)
            await send({"type": "http.response.body", "body": self._content})
            return
        file = self._content
        try:
            await send(start)
            for offset in range(0, self._size, _CHUNK_BYTES):
                chunk = await asyncio.to_thread(os.pread, file.fileno(), _CHUNK_BYTES, offset)
                await send({"type": "http.response.body", "body": chunk, "more_body": True})
            await send({"type": "http.response.body"})
        finally:
            scratch.discard(file)
