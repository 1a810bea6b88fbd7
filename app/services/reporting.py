"""A stored document as its report. It runs in a thread, or for a large model in a child."""

from typing import NamedTuple

from app.schemas.document import ModelDocument
from app.schemas.models import Identity
from core.arrays import Integers


class Page(NamedTuple):
    model_id: str
    html: str
    content_policy: str


def draw(
    identity: Identity, document: bytes, url: str, needs_key: bool, traffic: Integers | None
) -> Page:
    from app.report import page  # Jinja is kept out of the service's start-up.

    parsed = ModelDocument.model_validate_json(identity.joined(document))
    return Page(identity.model_id, page.render(parsed, url, needs_key, traffic), page.POLICY)
