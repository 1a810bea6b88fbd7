"""JSON Lines: one record, or one vector, a line."""

from codecs import BOM_UTF8
from typing import IO, Any

from app.formats.json_text import loads


def read_rows(source: IO[bytes]) -> list[Any]:
    return [
        loads(line.removeprefix(BOM_UTF8).rstrip(), number)
        for number, line in enumerate(source, 1)
        if not line.isspace()
    ]
