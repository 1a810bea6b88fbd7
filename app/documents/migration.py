"""Model documents of earlier formats, rewritten in this one: at import, and with the store.

A step works on plain JSON, never on today's classes. At import it may be given a hand-written or
faulty document, which is validated afterwards.
"""

from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import from_json, to_json

from app.documents.fit_checks import damaged
from app.migration import Steps, UnknownVersionError, migrate
from app.schemas.document import FORMAT_VERSION
from core.errors import DataError

STEPS: Steps[dict[str, Any]] = {}


class _Versioned(BaseModel):
    model_config = ConfigDict(strict=True)

    format_version: int = 1


def upgrade(content: bytes) -> bytes:
    """The document in the current format. One that gives no `format_version` is of the first."""
    try:
        found = _Versioned.model_validate_json(content).format_version
    except ValidationError:
        return content  # Reading it in full will name the fault.
    if found == FORMAT_VERSION:
        return content
    document = from_json(content)
    try:
        migrate(document, found, FORMAT_VERSION, STEPS)
    except UnknownVersionError:
        message = (
            f"this service reads documents up to `format_version` {FORMAT_VERSION}; "
            "import this one into the release of logitd that exported it, or a later one"
        )
        raise DataError("unsupported_format_version", message) from None
    except (AttributeError, LookupError, TypeError, ValueError):
        raise damaged("the body", f"does not have the layout of format {found}") from None
    return to_json(document | {"format_version": FORMAT_VERSION})
