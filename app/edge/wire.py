"""uvicorn's HTTP protocol, with bounds on what a connection may hold, and with batched writes."""

import asyncio
from typing import Any, cast

import orjson
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from app.errors import ErrorCode

_HEAD_BYTES = 64 << 10
_SMALL_BYTES = 4096
_H2C = b"\r\nUpgrade: h2c\r\n"


class Connection(HttpToolsProtocol):
    """uvicorn alone keeps headers of any size, and waits for ever on a caller that goes quiet."""

    def __init__(self, *, stall_seconds: float, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._stall_seconds = stall_seconds
        self._stall: asyncio.TimerHandle | None = None
        self._head_bytes = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.transport = cast(asyncio.Transport, _BatchingTransport(transport, self.loop))
        self._close_if_left_idle()

    def connection_lost(self, exc: Exception | None) -> None:
        self._unset_keepalive_if_required()
        if self._stall:
            self._stall.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        # Java's HttpClient and `curl --http2` offer HTTP/2 this way, and the parser would then
        # drop the request's body. Renaming the header declines the offer, and keeps every length.
        if self.cycle is None or self.cycle.response_complete:
            at = data.find(_H2C, 0, _SMALL_BYTES)
            if at >= 0 and data.find(b"\r\n\r\n", 0, at + 2) < 0:
                data = data.replace(_H2C, b"\r\nIgnored: h2c\r\n", 1)
        self._head_bytes += len(data)
        super().data_received(data)
        if self._head_bytes > _HEAD_BYTES:
            message = f"the URL and headers are over {_HEAD_BYTES:,} bytes; put data in the body"
            self._refuse(431, "headers_too_large", message)
        elif self.cycle is None or self.cycle.response_complete:
            self._close_if_left_idle()

    def on_headers_complete(self) -> None:
        self._head_bytes = 0
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0  # What follows may be trailers, which the parser keeps as headers.
        super().on_body(body)

    def send_400_response(self, msg: str) -> None:
        message = "the request is not valid HTTP/1.1; use http://, and percent-encode the URL"
        self._refuse(400, "bad_request", message)

    def pause_writing(self) -> None:
        super().pause_writing()
        self._watch_reader(None)

    def resume_writing(self) -> None:
        super().resume_writing()
        if self._stall:
            self._stall.cancel()

    def _watch_reader(self, unsent_before: int | None) -> None:
        unsent = self.transport.get_write_buffer_size()
        if unsent == unsent_before:
            self.transport.abort()
        else:
            self._stall = self.loop.call_later(self._stall_seconds, self._watch_reader, unsent)

    def _close_if_left_idle(self) -> None:
        self.timeout_keep_alive_task = self.loop.call_later(
            self.timeout_keep_alive, self.timeout_keep_alive_handler
        )

    def _refuse(self, status: int, code: ErrorCode, message: str) -> None:
        body = orjson.dumps({"error": {"code": code, "message": message}})
        head = b"content-type: application/json\r\ncontent-length: %d\r\nconnection: close\r\n\r\n"
        self.transport.write(STATUS_LINE[status] + head % len(body) + body)
        self.transport.close()


class _BatchingTransport:
    """Puts off small writes to the end of the event loop's turn.

    A reply's head and body then leave in one system call, and a turn's replies leave together, so
    a busy client is woken once for them all. Each wake-up costs as much as a one-row prediction.
    """

    def __init__(self, transport: asyncio.Transport, loop: asyncio.AbstractEventLoop) -> None:
        self._transport = transport
        self._call_soon = loop.call_soon
        self._pending: list[bytes] = []
        self.is_closing = transport.is_closing

    def write(self, data: bytes) -> None:
        if not self._pending:
            self._call_soon(self._flush)
        self._pending.append(data)
        if len(data) > _SMALL_BYTES:  # Flow control only sees what the real transport holds.
            self._flush()

    def close(self) -> None:
        self._flush()
        self._transport.close()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def _flush(self) -> None:
        pending, self._pending = self._pending, []
        if pending and not self.is_closing():
            self._transport.writelines(pending)
