"""JSON Lines: one record, or one vector, a line."""

from codecs import BOM_UTF8
from typing import Any

from app.formats.json_text import loads
from app.formats.payload import Payload
from app.formats.text import utf8


def read_rows(payload: Payload, encoding: str | None) -> list[Any]:
    return [
        loads(line.removeprefix(BOM_UTF8).rstrip(), number)
        for number, line in enumerate(utf8(payload.content, encoding), 1)
        if not line.isspace()
    ]
