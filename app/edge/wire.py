"""uvicorn's HTTP protocol, with small writes put off to the end of the event loop's turn.

A reply's head and body then leave in one system call, and a turn's replies leave together, so a
busy client is woken once for them all. Each wake-up costs as much as a one-row prediction.
"""

import asyncio
from typing import Any, cast

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

_SMALL_BYTES = 4096
_H2C = b"\r\nUpgrade: h2c\r\n"


class BatchingProtocol(HttpToolsProtocol):
    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.transport = cast(asyncio.Transport, _BatchingTransport(transport, self.loop))

    def data_received(self, data: bytes) -> None:
        # Java's HttpClient and `curl --http2` offer HTTP/2 this way, and the parser would then
        # drop the request's body. Renaming the header declines the offer, and keeps every length.
        if self.cycle is None or self.cycle.response_complete:
            at = data.find(_H2C, 0, _SMALL_BYTES)
            if at >= 0 and data.find(b"\r\n\r\n", 0, at + 2) < 0:
                data = data.replace(_H2C, b"\r\nIgnored: h2c\r\n", 1)
        super().data_received(data)


class _BatchingTransport:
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
