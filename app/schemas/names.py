"""Names, their versions, and the three spellings of a model's reference."""

import re
from dataclasses import dataclass

from pydantic import BaseModel, ConfigDict, Field

from app.errors import ApiError
from core.errors import quote

NAME_PATTERN = "[A-Za-z0-9][A-Za-z0-9._-]{0,63}"
MAX_VERSION = 999_999_999

_ID = re.compile("[0-9a-f]{32}")
_NAME = re.compile(NAME_PATTERN)
_NAMED_REF = re.compile(f"({NAME_PATTERN})(?::([1-9][0-9]{{0,8}}))?")


def is_model_id(text: str) -> bool:
    return bool(_ID.fullmatch(text))


def is_name(text: str) -> bool:
    return bool(_NAME.fullmatch(text)) and not is_model_id(text)


def check_name(text: str) -> None:
    if not is_name(text):
        raise ApiError(
            422,
            "invalid_name",
            f"{quote(text)} cannot be a name; use up to 64 letters, digits, dots, dashes and "
            "underscores, starting with a letter or digit, and not the 32 hex digits of an ID",
        )


def split_ref(ref: str) -> tuple[str, int | None] | None:
    """The parts of `name` or `name:version`; None for anything else."""
    match = _NAMED_REF.fullmatch(ref)
    return (match[1], int(match[2]) if match[2] else None) if match else None


class Move(BaseModel):
    """The model that a name is to serve from now on."""

    model_config = ConfigDict(extra="forbid", strict=True)

    model_id: str = Field(description="An ID, a name, or `name:version`, as for a rollback.")
    force: bool = Field(False, description="Serve it even if that would break the name's callers.")
    threshold: float | None = Field(
        None, ge=0, le=1, description="Predict y = 1 from this probability up, in this version."
    )
    if_version: int | None = Field(
        None,
        ge=0,
        le=MAX_VERSION,
        description="Answer 409 unless the name is at this version; 0 if it is to be new.",
    )


@dataclass(frozen=True)
class Version:
    """One entry of a name's list, and when it was appended. A null `threshold` is the model's."""

    version: int
    model_id: str
    created_at: str
    threshold: float | None
    serving: bool


@dataclass(frozen=True)
class NameSummary:
    """A name, and the version and model that it serves."""

    name: str
    version: int
    model_id: str
    threshold: float | None


@dataclass(frozen=True)
class NameHistory(NameSummary):
    """With its latest 1,000 versions, oldest first. `next` is the path to any earlier ones."""

    versions: list[Version]
    next: str | None


@dataclass(frozen=True)
class NameList:
    """Names in order. `next` is the path of the following page."""

    names: list[NameSummary]
    next: str | None
