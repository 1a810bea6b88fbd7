"""A request's body as a `Payload`: counted as it arrives, unpacked, and spooled if large."""

import asyncio
import os
import tempfile
import zlib
from collections.abc import AsyncGenerator
from contextlib import ExitStack, aclosing
from typing import IO
from urllib.parse import parse_qsl

from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import Request
from starlette.types import Message

from app import scratch
from app.errors import ApiError, no_space
from app.formats.media import format_for, format_for_filename, parse
from app.formats.payload import ByteLimit, Format, Payload
from core.errors import quote

IN_MEMORY_BYTES = 2 << 20
_STEP_BYTES = 1 << 20
_FORM_FIELDS = "logitd.form_fields"
_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32

Chunks = AsyncGenerator[bytes, None]


async def receive(request: Request, limit: ByteLimit, format: Format | None = None) -> Payload:
    """The body, within the `limit` as sent and as unpacked.

    A given `format` overrules the Content-Type. Pass the result to `release` when done.
    """
    headers = dict(request.scope["headers"])
    content_type = headers.get(b"content-type", b"").decode("latin-1")
    format, charset = format or format_for(content_type), parse(content_type)[1]
    limit.check(int(headers.get(b"content-length", 0)), "the body")
    packed = b"content-encoding" in headers and _is_packed(headers[b"content-encoding"])

    stalls = request.app.state.stalls
    first, more = _chunk_of(await stalls.next_message(request.receive))
    if not first and not more and b"upgrade" in headers:
        message = (
            "no body came through, as under plain uvicorn when a request has an Upgrade header; "
            "have the client use HTTP/1.1, or run `logitd serve` or `uvicorn --http h11`"
        )
        raise ApiError(400, "bad_request", message)
    if format and not more and not packed and len(first) <= limit.most:
        return Payload(format, first, len(first), charset, limit)

    chunks = _arriving(request, first, more, limit)
    if packed:
        chunks = _unpacked(chunks, limit)
    try:
        if format is None:
            async with aclosing(_gathered(chunks)) as gathered:
                return await _upload(request, gathered, limit)
        return Payload(format, *await _spool(chunks), charset, limit)
    except OSError as error:
        raise no_space("the body", error) from error


def query(request: Request) -> list[tuple[str, str]]:
    """The query string's pairs and then, once an upload is received, its other form fields."""
    scope = request.scope
    raw = scope["query_string"]
    pairs = parse_qsl(raw.decode(errors="replace"), keep_blank_values=True) if raw else []
    return pairs + scope[_FORM_FIELDS] if _FORM_FIELDS in scope else pairs


def release(payload: Payload) -> None:
    """Give back the disk that a large body took."""
    if not isinstance(payload.content, bytes):
        scratch.discard(payload.content)


def _chunk_of(message: Message) -> tuple[bytes, bool]:
    if message["type"] != "http.request":
        raise ApiError(400, "disconnected", "the connection closed before the body was complete")
    return message.get("body", b""), message.get("more_body", False)


async def _arriving(request: Request, chunk: bytes, more: bool, limit: ByteLimit) -> Chunks:
    size = 0
    while True:
        limit.check(size := size + len(chunk), "the body")
        yield chunk
        if not more:
            return
        chunk, more = _chunk_of(await request.app.state.stalls.next_message(request.receive))


def _is_packed(header: bytes) -> bool:
    coding = header.decode("latin-1").lower()
    if coding not in ("gzip", "x-gzip", "deflate", "identity", ""):
        message = f"Content-Encoding {quote(coding)} is not supported; use gzip, or none"
        raise ApiError(415, "unsupported_encoding", message)
    return coding not in ("identity", "")


async def _unpacked(chunks: Chunks, limit: ByteLimit) -> Chunks:
    """Inflate in bounded steps, so that a small body cannot fill memory before it is counted."""
    inflater = zlib.decompressobj(_GZIP_OR_ZLIB)
    size = 0
    async with aclosing(chunks):
        async for pending in chunks:
            while pending:
                if inflater.eof:  # Files joined by cat, and bgzip's, have several members.
                    inflater = zlib.decompressobj(_GZIP_OR_ZLIB)
                try:
                    chunk = await asyncio.to_thread(inflater.decompress, pending, _STEP_BYTES)
                except zlib.error:
                    message = "the data is not valid gzip; compress it, or do not mark it as gzip"
                    raise ApiError(400, "bad_gzip", message) from None
                limit.check(size := size + len(chunk), "once unpacked, the body")
                yield chunk
                pending = inflater.unused_data if inflater.eof else inflater.unconsumed_tail
    if not inflater.eof:
        raise ApiError(400, "bad_gzip", "the gzip data is cut short; send the whole file")


async def _gathered(chunks: Chunks) -> Chunks:
    """Only the last fits in `IN_MEMORY_BYTES`. Each write to a file costs a turn in a thread."""
    held: list[bytes] = []
    size = 0
    async with aclosing(chunks):
        async for chunk in chunks:
            held.append(chunk)
            if (size := size + len(chunk)) > IN_MEMORY_BYTES:
                yield b"".join(held)
                held, size = [], 0
    yield b"".join(held)


async def _spool(chunks: Chunks) -> tuple[bytes | IO[bytes], int]:
    async with aclosing(_gathered(chunks)) as gathered:
        if len(first := await anext(gathered)) <= IN_MEMORY_BYTES:
            return first, len(first)
        with ExitStack() as on_failure:
            on_failure.callback(scratch.discard, file := tempfile.TemporaryFile())  # noqa: SIM115
            size = await asyncio.to_thread(file.write, first)
            async for chunk in gathered:
                size += await asyncio.to_thread(file.write, chunk)
            file.seek(0)
            on_failure.pop_all()
    return file, size


async def _upload(request: Request, chunks: Chunks, limit: ByteLimit) -> Payload:
    remedy = "send one file, as in curl -F file=@data.csv"
    try:
        form = await MultiPartParser(request.headers, chunks, max_files=1).parse()
    except MultiPartException as error:
        message = f"the upload cannot be read ({error.message.rstrip('.')}); {remedy}"
        raise ApiError(400, "bad_upload", message) from None
    parts = form.multi_items()
    upload = next((part for _, part in parts if isinstance(part, UploadFile)), None)
    if upload is None:
        raise ApiError(400, "bad_upload", f"the form holds no file; {remedy}")
    # A browser sends the fields that were left blank too.
    request.scope[_FORM_FIELDS] = [(k, v) for k, v in parts if isinstance(v, str) and v]
    try:
        return await _uploaded(upload, limit)
    finally:
        scratch.discard(upload.file)


async def _uploaded(upload: UploadFile, limit: ByteLimit) -> Payload:
    if upload.file.tell():  # The parser rewinds a file only on meeting its closing boundary.
        raise ApiError(400, "bad_upload", "the upload is cut short; send it again")
    name = (upload.filename or "").lower()
    media_type, charset = parse(upload.content_type or "")
    format, size = format_for_filename(name, media_type), upload.size or 0
    if name.endswith(".gz"):
        content, size = await _spool(_unpacked(_stored(upload), limit))
    elif size <= IN_MEMORY_BYTES:
        content = await upload.read()
    else:
        content = os.fdopen(os.dup(upload.file.fileno()), "rb")
    return Payload(format, content, size, charset, limit)


async def _stored(upload: UploadFile) -> Chunks:
    while chunk := await upload.read(_STEP_BYTES):
        yield chunk
