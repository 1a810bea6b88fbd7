"""Bringing something that an earlier release stored up to date, one version at a time."""

from collections.abc import Callable, Mapping
from typing import TypeAlias, TypeVar

T = TypeVar("T")

# Keyed by the version that a step starts from. It changes its subject, in place, to the next.
Steps: TypeAlias = Mapping[int, Callable[[T], None]]


class UnknownVersionError(ValueError):
    """No steps lead from this version: a later release wrote it, or none did."""


def migrate(subject: T, found: int, latest: int, steps: Steps[T]) -> None:
    if found != latest and found not in steps:
        raise UnknownVersionError(found)
    for version in range(found, latest):
        steps[version](subject)
