"""uvicorn's HTTP protocol, with bounds on what a connection may hold, and with batched writes."""

import asyncio
from http import HTTPStatus
from typing import Any, cast

import orjson
from httptools import HttpParserError, HttpParserUpgrade, HttpRequestParser
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from app.errors import ErrorCode

_HEAD_BYTES = 64 << 10
_DISCARDED_BYTES = 1 << 20
_SMALL_BYTES = 4096


class Connection(HttpToolsProtocol):
    """uvicorn alone keeps headers of any size, waits for ever on a caller that goes quiet, and
    drops the body of a request that offers another protocol."""

    def __init__(self, *, stall_seconds: float, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._stall_seconds = stall_seconds
        self._stall: asyncio.TimerHandle | None = None
        # Bytes received since the last whole head or piece of a body.
        self._unparsed = 0
        self._refused = False

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.transport = cast(asyncio.Transport, _BatchingTransport(transport, self.loop))
        self._close_if_left_idle()

    def connection_lost(self, exc: Exception | None) -> None:
        for timer in (self.timeout_keep_alive_task, self._stall):
            if timer:
                timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._unparsed += len(data)
        if self._refused:
            if self._unparsed > _DISCARDED_BYTES:
                self.transport.close()
            return
        if self.timeout_keep_alive_task:
            self.timeout_keep_alive_task.cancel()
        try:
            self._parse(data)
        except HttpParserError:
            if not self._refused:
                message = "the request is not valid HTTP/1.1; use http://, and percent-encode URLs"
                self._refuse(400, "bad_request", message)
        if self._unparsed > _HEAD_BYTES and not self._refused:
            self._refuse_long_head()
        if self.cycle is None or self.cycle.response_complete:
            self._close_if_left_idle()

    def on_headers_complete(self) -> None:
        if self._unparsed > _HEAD_BYTES and len(self._head()) > _HEAD_BYTES:
            self._refuse_long_head()
            raise HttpParserError
        if not self.parser.should_upgrade():
            self._unparsed = 0
            super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._unparsed = 0  # What follows may be trailers, which the parser keeps as headers.
        super().on_body(body)

    def on_message_complete(self) -> None:
        if not self.parser.should_upgrade():
            super().on_message_complete()

    def _parse(self, data: bytes) -> None:
        """Java's HttpClient and `curl --http2` offer an upgrade, and the parser stops at the
        head's end. The offer is declined by starting again without it."""
        while True:
            try:
                return self.parser.feed_data(data)
            except HttpParserUpgrade as stop:
                if self.parser.get_method() == b"CONNECT":
                    raise HttpParserError from None
                data = self._head() + data[stop.args[0] :]
                self.parser = HttpRequestParser(self)

    def _head(self) -> bytes:
        """The request line and headers just read, but for `Upgrade`."""
        version = self.parser.get_http_version().encode()
        first = b"%s %s HTTP/%s" % (self.parser.get_method(), self.url, version)
        lines = (b"%s: %s" % header for header in self.headers if header[0] != b"upgrade")
        return b"\r\n".join([first, *lines, b"\r\n"])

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

    def _refuse_long_head(self) -> None:
        message = f"the URL and headers are over {_HEAD_BYTES:,} bytes; put data in the body"
        self._refuse(431, "headers_too_large", message)

    def _refuse(self, status: int, code: ErrorCode, message: str) -> None:
        self._refused = True
        body = orjson.dumps({"error": {"code": code, "message": message}})
        head = (
            f"HTTP/1.1 {status} {HTTPStatus(status).phrase}\r\ncontent-type: application/json\r\n"
            f"content-length: {len(body)}\r\nconnection: close\r\n\r\n"
        )
        self.transport.write(head.encode() + body)
        if self.cycle is None or self.cycle.response_complete:
            # Closing while the request still arrives would reset the connection, reply and all.
            self.transport.write_eof()
        else:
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

    def write_eof(self) -> None:
        self._flush()
        self._transport.write_eof()

    def close(self) -> None:
        self._flush()
        self._transport.close()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def _flush(self) -> None:
        pending, self._pending = self._pending, []
        if pending and not self.is_closing():
            self._transport.writelines(pending)
