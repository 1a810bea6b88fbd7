"""Core's options as Pydantic models, so that each is defined once, in `core.options`."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from functools import reduce
from operator import or_
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from pydantic import BaseModel, Field, create_model

from app.schemas.rows import NUMERIC, LabelValue, Names
from core.options import Label


def model_of(options: Any) -> type[BaseModel]:
    """A model with the fields, defaults, descriptions and bounds of a dataclass of options."""
    definitions: dict[str, Any] = {
        option.name: (
            _checked(option.type, option.metadata["bounds"]),
            Field(
                [] if option.default == () else option.default,
                description=option.metadata["description"],
            ),
        )
        for option in fields(options)
    }
    return create_model(options.__name__, **definitions)


def _checked(kind: Any, bounds: Mapping[str, Any]) -> Any:
    """A plain type, as a request may spell it."""
    if kind == Label | None:
        return LabelValue | None
    if kind == Sequence[str]:
        return Names
    if kind in (int, float):
        return Annotated[kind, Field(**bounds), NUMERIC]
    if kind is str:
        return Annotated[str, Field(**bounds)]
    if get_origin(kind) is Sequence:
        item: Any = _checked(get_args(kind)[0], bounds)
        return Annotated[list[item], Field(fail_fast=True)]
    if get_origin(kind) in (Union, UnionType):
        return reduce(or_, (_checked(each, bounds) for each in get_args(kind)))
    return kind
