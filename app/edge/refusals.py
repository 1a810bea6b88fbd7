"""Every failure as a reply in the service's error format."""

import logging
from collections.abc import Mapping

import orjson
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import Response

from app.edge.access import is_report
from app.errors import ApiError
from core.errors import DataError, quote

# JSON spends at most six bytes on a character, which keeps every refusal under 4 KB.
_MAX_MESSAGE = 660
_BASIC = 'Basic realm="logitd: the key is the password", charset="UTF-8"'

logger = logging.getLogger("logitd")


def speaks_protocol(path: str) -> bool:
    return path[:4] in ("/v1", "/v1/", "/v2", "/v2/")


def refusal(error: Exception, method: str, path: str, request_id: str) -> Response:
    known = _as_api_error(error, method, path, request_id)
    status = known.status
    message = known.message.encode(errors="replace").decode()
    if len(message) > _MAX_MESSAGE:  # The remedy comes last, so the cut is made in the middle.
        message = f"{message[: _MAX_MESSAGE - 205]} ... {message[-200:]}"

    detail: str | Mapping[str, str] = {"code": known.code, "message": message}
    if speaks_protocol(path):
        detail, status = message, 400 if status == 422 else status

    headers = dict(error.headers or {}) if isinstance(error, HTTPException) else {}
    if status in (429, 503):
        headers["retry-after"] = str(known.retry_after or 1)
    elif status == 401:
        headers["www-authenticate"] = _BASIC if is_report(path) else "Bearer"
    elif status == 408:
        headers["connection"] = "close"
    return Response(orjson.dumps({"error": detail}), status, headers, "application/json")


def _as_api_error(error: Exception, method: str, path: str, request_id: str) -> ApiError:
    if isinstance(error, ApiError):
        return error
    if isinstance(error, DataError):
        return ApiError(422, error.code, error.message)
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        return ApiError(422, "invalid_option", f"`{first['loc'][1]}` is not valid: {first['msg']}")
    if isinstance(error, HTTPException):
        if error.status_code == 404:
            return ApiError(404, "no_such_route", f"no route is at {quote(path)}; see /docs")
        if error.status_code == 405:
            message = f"{quote(path)} does not take {method}; see /docs"
            return ApiError(405, "method_not_allowed", message)
        return ApiError(error.status_code, "bad_request", error.detail)
    if isinstance(error, MemoryError):
        message = "the service ran out of memory on this request; send less at a time"
        return ApiError(413, "out_of_memory", message)
    logger.error("unexpected failure", exc_info=error, extra={"request_id": request_id})
    message = f"the service failed; its log has the details under request ID {request_id}"
    return ApiError(500, "internal_error", message)
