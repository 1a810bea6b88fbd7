"""JSON schemas in the plain form that client generators and Swagger UI get right.

The rules go by a schema's shape, so they hold for any option or form of rows that is added.
"""

import json
from typing import Any

Json = dict[str, Any]

_NULL = {"type": "null"}
_TEXT = {"type": "string"}


def plain(schema: Json) -> Json:
    """`schema` and those inside it, with no default or title, and at most one array in a union.

    openapi-typescript makes a field with a default required, and other generators send defaults
    as if the caller had chosen them. openapi-python-client takes any list for a union's first,
    and drops a schema whose title another has.
    """
    schema = {key: value for key, value in schema.items() if key != "title"}
    if (default := schema.pop("default", None)) not in (None, "", [], {}):
        shown = default if isinstance(default, str) else json.dumps(default)
        schema["description"] = f"{schema.get('description', '')} Default: `{shown}`.".strip()
    if "anyOf" in schema:
        schema |= _union(schema.pop("anyOf"))
    for key in ("anyOf", "oneOf", "prefixItems"):
        if key in schema:
            schema[key] = [plain(branch) for branch in schema[key]]
    for key in ("items", "additionalProperties"):
        if isinstance(schema.get(key), dict):
            schema[key] = plain(schema[key])
    if "properties" in schema:
        schema["properties"] = {name: plain(part) for name, part in schema["properties"].items()}
    return schema


def as_parameter(schema: Json) -> Json:
    """A plain schema as a URL or a header can give it: never null, and text if of several types."""
    branches = [branch for branch in schema.get("anyOf", [schema]) if branch != _NULL]
    kinds = {branch.get("type") for branch in branches}
    if kinds == {"array"}:
        return {"type": "array", "items": as_parameter(branches[0]["items"])}
    if kinds == {"object"}:  # A map repeats key=value.
        return {"type": "array", "items": _TEXT}
    if len(branches) > 1:
        return _TEXT
    return {k: v for k, v in branches[0].items() if k not in ("description", "examples")}


def _union(branches: list[Json]) -> Json:
    flat = [inner for branch in branches for inner in branch.get("anyOf", [branch])]
    if len(arrays := [branch for branch in flat if branch.get("type") == "array"]) > 1:
        merged = {"type": "array", "items": _union([array.get("items", {}) for array in arrays])}
        flat = [merged, *(branch for branch in flat if branch not in arrays)]
    distinct = [branch for at, branch in enumerate(flat) if branch not in flat[:at]]
    return {"anyOf": distinct} if len(distinct) > 1 else distinct[0]
