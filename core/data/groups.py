"""Rows that belong together, such as one patient's visits, numbered alike in every piece."""

from dataclasses import replace
from functools import partial
from hashlib import blake2b
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from core.arrays import Integers
from core.data.labels import Groups, Labelled, Piece, unknown_column
from core.data.table import categorise, level_text
from core.errors import DataError, quote


class _Census(NamedTuple):
    """One piece's groups, in the order of its column's codes."""

    keys: NDArray[np.uint64]  # Hashes of their names, so that no text travels.
    rows: Integers
    rarest: Integers  # The rarest class among the group's rows; 0 is the rarest of all.
    blanks: int


def number_groups(data: Labelled, column: str) -> Labelled:
    """The same rows, with `Piece.groups` set from `column`.

    Groups are numbered by their rarest class, and then from the largest down. So dealing them out
    in turn gives folds of about equal sizes and class shares, however the rows are cut into pieces.
    """
    if column not in data.names:
        raise unknown_column("group", column, data.names)
    place = data.names.index(column)
    rarity = data.counts.sum(axis=0).argsort(kind="stable").argsort()
    censuses = data.pieces.reduce(partial(_count, place, rarity), list.__add__)
    if blanks := sum(census.blanks for census in censuses):
        raise DataError(
            "missing_value",
            f"the group column {quote(column)} is blank in {blanks:,} of the rows; "
            "give every row a group, or leave those rows out",
        )
    keys, own_rows, own_rarest = (np.concatenate([c[at] for c in censuses]) for at in range(3))
    distinct, index = np.unique(keys, return_inverse=True)
    if len(distinct) < 2:
        raise DataError(
            "invalid_option",
            f"the group column {quote(column)} has one value only; name a column that tells "
            "groups of rows apart, or leave the option out",
        )
    rows, rarest = np.bincount(index, own_rows), np.full(len(distinct), len(rarity))
    np.minimum.at(rarest, index, own_rarest)
    numbers = np.lexsort((-rows, rarest)).argsort()[index]
    ends = np.cumsum([len(census.keys) for census in censuses])[:-1]
    lookups, partial_here = np.split(numbers, ends), np.split(own_rows < rows[index], ends)
    return replace(
        data,
        pieces=data.pieces.map_with(partial(_number, place), lookups),
        groups=Groups(
            len(distinct), [own[cut] for own, cut in zip(lookups, partial_here, strict=True)]
        ),
    )


def _count(place: int, rarity: Integers, piece: Piece) -> list[_Census]:
    codes, levels = categorise(piece.table.column(place))
    present, index, rows = np.unique(codes, return_inverse=True, return_counts=True)
    names = [level_text(levels[code]).strip() if code >= 0 else "" for code in present.tolist()]
    digests = (blake2b(name.encode(errors="replace"), digest_size=8).digest() for name in names)
    rarest = np.full(len(present), len(rarity))
    np.minimum.at(rarest, index, rarity[piece.labels])
    blanks = int(rows[[not name for name in names]].sum())
    return [_Census(np.frombuffer(b"".join(digests), "<u8"), rows, rarest, blanks)]


def _number(place: int, piece: Piece, lookup: Integers) -> Piece:
    codes = categorise(piece.table.column(place)).codes
    return piece._replace(groups=lookup[np.unique(codes, return_inverse=True)[1]])
