"""Which form of reply an Accept header asks for."""

import re
from functools import lru_cache
from typing import Literal

Form = Literal["json", "csv", "parquet"]

MEDIA_TYPES: dict[Form, str] = {
    "json": "application/json",
    "csv": "text/csv",
    "parquet": "application/vnd.apache.parquet",
}
_QUALITY = re.compile(r";\s*q=([01](?:\.[0-9]*)?)")


@lru_cache(maxsize=32)
def preferred(accept: bytes) -> Form:
    """The one of highest quality; among equals, the one named first. If none will do, JSON."""
    ranges: dict[str, tuple[float, int]] = {}
    for place, item in enumerate(accept.decode("latin-1").lower().split(",")):
        quality = _QUALITY.search(item)
        name = item.partition(";")[0].strip()
        ranges.setdefault(name, (float(quality[1]) if quality else 1, place))

    def rank(form: Form) -> tuple[float, int, int]:
        name = MEDIA_TYPES[form]
        for vagueness, pattern in enumerate((name, f"{name.partition('/')[0]}/*", "*/*")):
            quality, place = ranges.get(pattern, (None, 0))
            if quality is not None:
                return quality, -vagueness, -place
        return 0, 0, 0

    best = max(MEDIA_TYPES, key=rank)
    return best if rank(best)[0] else "json"
