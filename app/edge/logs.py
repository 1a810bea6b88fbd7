"""The log: one JSON object a line, on standard error, with nothing that a caller sent in it."""

import asyncio
import logging
import sys
import traceback
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import orjson

_JSON_LINE = orjson.OPT_APPEND_NEWLINE | orjson.OPT_UTC_Z
# A write of up to this size reaches a pipe whole, so that workers' lines never interleave.
_ATOMIC_BYTES = 4096
_FLUSH_SECONDS = 0.05
_LEVEL_NAMES = {10: "debug", 20: "info", 30: "warning", 40: "error"}


def configure(level: str) -> None:
    """Send this process's log records, uvicorn's among them, through `JsonFormatter`."""
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter(with_messages=level == "debug"))
    logging.basicConfig(handlers=[handler])
    for name in ("logitd", "app"):
        logging.getLogger(name).setLevel(level.upper())
    for name in ("uvicorn", "uvicorn.error", "uvicorn.access"):
        logger = logging.getLogger(name)
        logger.handlers.clear()
        # uvicorn's own request lines hold query strings; `RequestLog` replaces them.
        logger.propagate = name != "uvicorn.access"


class JsonFormatter(logging.Formatter):
    """An exception's text may quote a caller's data, so it is written only `with_messages`."""

    def __init__(self, with_messages: bool) -> None:
        super().__init__()
        self._with_messages = with_messages

    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, Any] = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "message": record.getMessage().strip().encode(errors="replace").decode(),
        }
        if hasattr(record, "request_id"):
            line["request_id"] = record.request_id
        line |= getattr(record, "fields", {})
        if record.exc_info and (error := record.exc_info[1]):
            frames = traceback.extract_tb(error.__traceback__)[-12:]
            line["exception"] = type(error).__name__
            line["stack"] = [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames]
            if self._with_messages:
                line["traceback"] = ascii("".join(traceback.format_exception(error)))
        return orjson.dumps(line, option=orjson.OPT_UTC_Z).decode()


class RequestLog:
    """A line for each request, written in batches: `logging` would cost more than a prediction."""

    def __init__(self, level: str) -> None:
        self._least = logging.getLevelNamesMapping()[level.upper()]
        self._pending = bytearray()
        self._flush_is_due = False

    def write(
        self, level: int, request_id: str, method: str, route: str, status: int, seconds: float
    ) -> None:
        if level < self._least:
            return
        fields = {
            "time": datetime.now(UTC),
            "level": _LEVEL_NAMES[level],
            "message": "request",
            "request_id": request_id,
            "method": method,
            "route": route,
            "status": status,
            "ms": int(seconds * 1e6) / 1000,
        }
        line = orjson.dumps(fields, option=_JSON_LINE)
        if len(self._pending) + len(line) > _ATOMIC_BYTES:
            self.flush()
        self._pending += line
        if not self._flush_is_due:
            self._flush_is_due = True
            asyncio.get_running_loop().call_later(_FLUSH_SECONDS, self._flush_on_time)

    def flush(self) -> None:
        # A full disk or a closed pipe loses log lines, not requests.
        with suppress(OSError):
            sys.stderr.write(self._pending.decode())
            sys.stderr.flush()
        self._pending.clear()

    def _flush_on_time(self) -> None:
        self._flush_is_due = False
        self.flush()
