"""The outline of a region, by marching squares."""

from collections.abc import Iterator
from typing import TypeAlias

import numpy as np

from core.arrays import Floats

Node: TypeAlias = tuple[int, int]
Crossing: TypeAlias = tuple[Node, Node]  # neighbours: one inside the region, one outside

_FAR = 1e200


def outlines(field: Floats) -> Iterator[Floats]:
    """Closed loops around where `field` ≥ 0, as points × 2 arrays of fractional indices."""
    # A border that is far outside closes every loop, along the field's own edge.
    padded = np.pad(np.nan_to_num(field, nan=-_FAR).clip(-_FAR, _FAR), 1, constant_values=-1e300)
    inside = padded >= 0
    corners_inside = inside[:-1, :-1] * 1 + inside[1:, :-1] + inside[1:, 1:] + inside[:-1, 1:]

    following: dict[Crossing, Crossing] = {}
    for i, j in np.argwhere(corners_inside % 4).tolist():
        corners = [(i, j), (i + 1, j), (i + 1, j + 1), (i, j + 1)]
        sides = list(zip(corners, corners[1:] + corners[:1], strict=True))
        entries = [(b, a) for a, b in sides if inside[b] and not inside[a]]
        exits = [(a, b) for a, b in sides if inside[a] and not inside[b]]
        following.update(zip(entries, exits, strict=True))

    while following:
        loop = [next(iter(following))]
        while (crossing := following.pop(loop[-1])) != loop[0]:
            loop.append(crossing)
        inner, outer = np.array(loop).transpose(1, 0, 2)
        above, below = padded[tuple(inner.T)], padded[tuple(outer.T)]
        yield inner + (outer - inner) * (above / (above - below))[:, None] - 1
