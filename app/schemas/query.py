"""Options from a query string and a JSON body, checked by their Pydantic model."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any, TypeAlias, TypeVar

from pydantic import BaseModel, ValidationError

from core.errors import DataError, near_miss, quote

Query: TypeAlias = Sequence[tuple[str, str]]
M = TypeVar("M", bound=BaseModel)


def from_query(
    model: type[M], query: Query, body: Mapping[str, Any] | None = None, also: Sequence[str] = ()
) -> M:
    """The options in `query`, where a list repeats its key, together with those in `body`.

    `also` names the body's other members, which a misspelling may have been meant for.
    """
    given = dict(body or ())
    refuse_unknown(_names(model), given, also=also)
    if query:
        from_pairs = _grouped(model, query)
        both = from_pairs.keys() & given.keys()
        merged = validated(model, given | from_pairs)
        if both and validated(model, from_pairs | given) != merged:
            raise DataError(
                "conflicting_options",
                f"the body and the query string disagree on {', '.join(sorted(both))}; "
                "give each option once",
            )
        return merged
    return validated(model, given)


def validated(model: type[M], given: Mapping[str, Any], within: str = "") -> M:
    """`given` as a `model`, or a short refusal that never echoes a value."""
    refuse_unknown(_names(model), given, within)
    try:
        return model.model_validate(given)
    except ValidationError as error:
        faults = error.errors(include_url=False, include_input=False, include_context=False)
        name, *path = faults[0]["loc"]
        place = "".join(f"[{step}]" for step in path if isinstance(step, int))
        reasons = dict.fromkeys(
            fault["msg"].removeprefix("Value error, ")
            for fault in faults[:3]
            if fault["loc"][0] == name
        )
        message = f"`{within}{name}{place}` is not valid: {', or: '.join(reasons)}"
        if faults[0]["type"] == "missing":
            message = f"`{within}{name}` is required; add it to the request"
        raise DataError("invalid_option", message) from None


def nearest(name: str, known: Iterable[str]) -> str:
    """The remedy for a name that is not among `known`."""
    names = list(known)
    if meant := near_miss(name, names):
        return f"did you mean {quote(meant)}?"
    return f"choose from {', '.join(names)}" if names else "remove it"


def refuse_unknown(
    known: frozenset[str], given: Iterable[str], within: str = "", also: Sequence[str] = ()
) -> None:
    if known.issuperset(given):
        return
    unknown = next(name for name in given if name not in known)
    remedy = nearest(unknown, sorted([*known, *also]))
    raise DataError("unknown_option", f"{quote(within + unknown)} is not an option here; {remedy}")


def _grouped(model: type[BaseModel], query: Query) -> dict[str, Any]:
    lists = _lists(model)
    grouped: dict[str, Any] = {}
    for name, value in query:
        if name in lists:
            grouped.setdefault(name, []).append(value)
        elif grouped.setdefault(name, value) != value:
            raise DataError("conflicting_options", f"{quote(name)} is given twice; give it once")
    return grouped


@cache
def _names(model: type[BaseModel]) -> frozenset[str]:
    return frozenset(model.model_fields)


@cache
def _lists(model: type[BaseModel]) -> frozenset[str]:
    return frozenset(
        name
        for name, schema in model.model_json_schema()["properties"].items()
        if any(form.get("type") in ("array", "object") for form in schema.get("anyOf", [schema]))
    )
