"""Term groups as the stored document holds them. Each schema follows from its kind's fields."""

from dataclasses import fields
from functools import reduce
from operator import or_
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np
from pydantic import ConfigDict, Field, with_config
from typing_extensions import TypedDict

from core.arrays import Floats, Integers
from core.terms.group import TermGroup
from core.terms.inputs import Inputs
from core.terms.registry import KINDS

_ARRAYS: dict[Any, Any] = {Floats: np.float64, Integers: np.int64}
_LISTS: dict[Any, Any] = {
    Floats: Annotated[list[float], Field(fail_fast=True)],
    Integers: Annotated[list[Annotated[int, Field(gt=-(2**63), lt=2**63)]], Field(fail_fast=True)],
}
_BY_TAG = {kind.kind: kind for kind in KINDS}


def _stored(kind: type[TermGroup]) -> dict[str, Any]:
    return {field.name: field.type for field in fields(kind) if field.name != "inputs"}


def _schema(kind: type[TermGroup]) -> Any:
    members = {name: _LISTS.get(held, held) for name, held in _stored(kind).items()}
    schema = TypedDict(f"{kind.__name__}Group", {"kind": Literal[kind.kind]} | members)  # type: ignore[misc]
    schema.__doc__ = kind.__doc__
    return with_config(ConfigDict(strict=True, allow_inf_nan=False, extra="forbid"))(schema)


if TYPE_CHECKING:
    GroupState = dict[str, Any]
else:
    GroupState = Annotated[reduce(or_, map(_schema, KINDS)), Field(discriminator="kind")]


def state_of(group: TermGroup) -> GroupState:
    state = {"kind": group.kind}
    for name, held in _stored(type(group)).items():
        value = getattr(group, name)
        state[name] = value.tolist() if held in _ARRAYS else value
    return state


def group_of(state: GroupState, inputs: Inputs) -> TermGroup:
    kind = _BY_TAG[state["kind"]]
    values = {
        name: np.array(state[name], _ARRAYS[held]) if held in _ARRAYS else state[name]
        for name, held in _stored(kind).items()
    }
    return kind(inputs, **values)
