"""Model documents of earlier formats, rewritten in this one: at import, and with the store.

A step works on plain JSON, never on today's classes. At import it may be given a hand-written or
faulty document, which is validated afterwards.
"""

from itertools import chain, repeat
from operator import itemgetter
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import from_json, to_json

from app.documents.fit_checks import damaged
from app.migration import Steps, UnknownVersionError, migrate
from app.schemas.document import FORMAT_VERSION
from core.errors import DataError


def _gather_groups(document: dict[str, Any]) -> None:
    """Format 1 kept each number's basis on its feature, and its weights column by column."""
    if "habits" in document:
        document["conventions"] = document.pop("habits")
        document["conventions"].pop("encoding", None)
    features = document.get("features")
    if "groups" in document or not isinstance(features, list):
        return
    columns = [feature if isinstance(feature, dict) else {} for feature in features]
    bases = [(column.pop("centre", 0.0), column.pop("scale", 1.0)) for column in columns]
    degree, weights = document.pop("degree", 1), document.get("weights")
    if weights is None and degree == 1 and all(basis == (0, 1) for basis in bases):
        return
    used = [place for place, column in enumerate(columns) if column.get("used", True)]
    numbers = [place for place in used if "levels" not in columns[place]]
    linear = {"centre": [bases[n][0] for n in numbers], "scale": [bases[n][1] for n in numbers]}
    groups: list[dict[str, Any]] = [
        {"kind": "linear", "columns": numbers, **linear, "degree": degree},
        {"kind": "blanks", "columns": [n for n in numbers if columns[n].get("flags_missing")]},
        {"kind": "indicators", "columns": [place for place in used if "levels" in columns[place]]},
    ]
    document["groups"] = [group for group in groups if group["columns"]]
    if weights is None:
        return
    for place in numbers:
        # A mean of 0 was not written.
        columns[place].setdefault("mean", 0.0)
    # Each weight's rank: the intercept and numbers, then products, blanks and levels.
    ranks = [0]
    for column in map(columns.__getitem__, used):
        if "levels" in column:
            extra = bool(column.get("pooled")) + bool(column.get("missing_level"))
            ranks += [3] * (len(column["levels"]) + extra)
        else:
            ranks += [0, 2] if column.get("flags_missing") else [0]
    for row in weights:
        ranked = zip(chain(ranks, repeat(1)), row, strict=False)
        row[:] = [weight for _, weight in sorted(ranked, key=itemgetter(0))]


STEPS: Steps[dict[str, Any]] = {1: _gather_groups}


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
