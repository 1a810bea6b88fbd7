"""A standard protocol's JSON, checked by its Pydantic model."""

from typing import TypeVar

from pydantic import BaseModel, ValidationError

from app.formats.json_text import loads
from app.formats.payload import Payload
from core.errors import DataError

M = TypeVar("M", bound=BaseModel)


def content_of(payload: Payload) -> bytes:
    return payload.content if isinstance(payload.content, bytes) else payload.content.read()


def read_message(model: type[M], text: bytes) -> M:
    try:
        return model.model_validate(loads(text))
    except ValidationError as error:
        fault = error.errors(include_url=False, include_input=False, include_context=False)[0]
        steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in fault["loc"])
        place = "".join(steps).lstrip(".") or "the body"
        raise DataError("invalid_request", f"{place}: {fault['msg']}") from None
