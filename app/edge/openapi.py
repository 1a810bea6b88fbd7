"""Describing routes that read their own bodies and queries, which FastAPI cannot see into.

    openapi_extra=body(TrainRequest, files=True) | parameters(TrainOptions), responses=errors(404)

These only leave references; `complete` builds the schemas when the document is first asked for,
which keeps that work out of start-up.
"""

import re
from collections.abc import Mapping

from fastapi.routing import APIRoute
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from app.edge.access import Need, is_report, need_of
from app.edge.plain_schemas import Json, as_parameter, plain
from app.edge.refusals import speaks_protocol
from app.formats.media import MEDIA_TYPES
from app.schemas.errors import ErrorReply, ProtocolErrorReply
from app.schemas.rows import TextOptions

# The name that /train's example gives its model, for the other examples. No user would choose it.
EXAMPLE_NAME = "logitd-docs-example"

_REFERENCE = "#/components/schemas/{model}"
_OPTIONS = "x-query-options"
_BINARY = {"type": "string", "format": "binary"}
_PASSWORD = "For a report in a browser: the key as the password, with any user name."
_MEANINGS = {
    400: "The request cannot be read.",
    401: "No valid key.",
    403: "The key, host name or origin is not allowed to do this.",
    404: "No such thing.",
    408: "The body stopped arriving.",
    409: "It conflicts with what is stored.",
    413: "Past a limit; the message names the setting.",
    415: "An unknown Content-Type or Content-Encoding.",
    422: "The data or options are wrong.",
    429: "Too much work is waiting; see Retry-After.",
    503: "Not available just now; see Retry-After.",
    504: "The store failed during a commit, which may have taken effect.",
}

_PATH_PARAMETERS = {
    "ref": {"description": "A model's ID, a name, or `name:version`.", "example": EXAMPLE_NAME},
    "version": {"description": "A version of the name.", "example": "1"},
}

_referenced: dict[str, type[BaseModel]] = {}


def body(
    model: type[BaseModel], files: bool = False, examples: Mapping[str, object] | None = None
) -> Json:
    """A JSON body, or with `files` also a file or an upload. `examples` maps titles to bodies."""
    content: Json = {"application/json": {"schema": reference(model)}}
    if examples:
        content["application/json"]["examples"] = {k: {"value": v} for k, v in examples.items()}
    if files:
        form = {"type": "object", "properties": {"file": _BINARY}, "required": ["file"]}
        content["multipart/form-data"] = {"schema": form}
        content |= {name: {"schema": _BINARY} for name in MEDIA_TYPES if name not in content}
    return {"requestBody": {"required": True, "content": content}}


def parameters(model: type[BaseModel]) -> Json:
    """Each field of `model` as a query parameter, after any that the route declares itself."""
    _referenced[model.__name__] = model
    return {_OPTIONS: model.__name__}


def query_names(route: APIRoute) -> frozenset[str]:
    """The query parameters that a route declares, in its signature or with `parameters`."""
    model = (route.openapi_extra or {}).get(_OPTIONS)
    declared = (parameter.alias for parameter in route.dependant.query_params)
    return frozenset(declared).union(_referenced[model].model_fields if model else ())


def errors(*statuses: int) -> dict[int | str, Json]:
    """A route's own refusals. Those of keys, bodies and the store are added to every route."""
    return {status: {"description": _MEANINGS[status]} for status in statuses}


def replies(model: type[BaseModel], *others: str) -> dict[int | str, Json]:
    """The success of a route that writes its own JSON, or any of the `others` media types."""
    content = {"application/json": {"schema": reference(model)}}
    return {200: {"content": content | {name: {"schema": _BINARY} for name in others}}}


def reference(model: type[BaseModel]) -> Json:
    _referenced[model.__name__] = model
    return {"$ref": _REFERENCE.format(model=model.__name__)}


def complete(document: Json) -> Json:
    """FastAPI's document with the referenced schemas, the key and the real error format."""
    models: list[type[BaseModel]] = [*_referenced.values(), ErrorReply, ProtocolErrorReply]
    _, built = models_json_schema([(m, "validation") for m in models], ref_template=_REFERENCE)
    components = document.setdefault("components", {})
    schemas = built["$defs"] | components.get("schemas", {})
    components["securitySchemes"] = {
        "key": {"type": "http", "scheme": "bearer"},
        "password": {"type": "http", "scheme": "basic", "description": _PASSWORD},
    }

    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            declared = operation.get("parameters", [])
            if _OPTIONS in operation:
                fields = schemas[operation.pop(_OPTIONS)]["properties"]
                names = sorted(fields, key=TextOptions.model_fields.__contains__)  # Rarest last.
                declared += [{"name": n, "in": "query", "schema": fields[n]} for n in names]
            # Headers are for few callers, so they follow the options.
            declared.sort(key=lambda parameter: parameter["in"] == "header")
            operation["parameters"] = [_plain_parameter(parameter) for parameter in declared]
            _add_path_parameters(operation, path)
            guarded = need_of(method.upper(), path) >= Need.PREDICT
            if guarded:
                schemes = ["key", "password"] if is_report(path) else ["key"]
                operation["security"] = [*({scheme: []} for scheme in schemes), {}]
            _add_refusals(operation, guarded, speaks_protocol(path))
    used = _references(document["paths"], schemas, set())
    components["schemas"] = {name: plain(schemas[name]) for name in sorted(used)}
    return document


def _references(part: Json, schemas: Json, found: set[str]) -> set[str]:
    """`found`, with the names of the schemas that `part` refers to, directly or not."""
    for name in re.findall(_REFERENCE.format(model=r"([\w-]+)"), str(part)):
        if name not in found:
            found.add(name)
            _references(schemas[name], schemas, found)
    return found


def _plain_parameter(parameter: Json) -> Json:
    schema = plain(parameter["schema"])
    described = {"description": schema["description"]} if "description" in schema else {}
    return parameter | described | {"schema": as_parameter(schema)}


def _add_path_parameters(operation: Json, path: str) -> None:
    declared = operation.setdefault("parameters", [])
    for name in reversed(re.findall(r"{(\w+)}", path)):
        parameter = next((p for p in declared if (p["in"], p["name"]) == ("path", name)), None)
        if parameter is None:
            parameter = {"name": name, "in": "path", "required": True, "schema": {"type": "string"}}
            declared.insert(0, parameter)
        for key, value in _PATH_PARAMETERS.get(name, {}).items():
            parameter.setdefault(key, value)


def _add_refusals(operation: Json, guarded: bool, protocol: bool) -> None:
    responses = operation["responses"]
    statuses = {int(status) for status in responses if status.isdigit()} & _MEANINGS.keys()
    statuses.add(422)  # An unknown query parameter.
    if guarded:
        statuses |= {401, 403, 503}
    if "requestBody" in operation:
        statuses |= {400, 408, 413, 415}
    if protocol:
        statuses = statuses - {422} | {400}
        responses.pop("422", None)
    schema = reference(ProtocolErrorReply if protocol else ErrorReply)
    for status in statuses:
        content = {"application/json": {"schema": schema}}
        responses[str(status)] = {"description": _MEANINGS[status], "content": content}
    operation["responses"] = dict(sorted(responses.items()))
