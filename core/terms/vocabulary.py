"""Terms for the items that a cell holds some of: a text's n-grams, or a list's tags.

Each cell becomes its items' codes, and the rest is done on the whole column at once. One row and
a million take the same steps.
"""

from abc import abstractmethod
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import numpy as np

from core.arrays import Floats, Integers
from core.data import folds
from core.data.labels import Labelled, Piece
from core.matrix.blocks import Block, Ragged
from core.options import Options
from core.terms.group import Storage, require
from core.terms.inputs import Cells, Inputs
from core.terms.items import ItemCodes, code_of, renumbered, tally
from core.terms.sequences import SequenceTerms

LEAST_ROWS = 5

# The commonest items are kept: so many of a column, and fewer if all the weights would be more.
_MOST_ITEMS, _MOST_WEIGHTS = 100_000, 2_000_000
# They are counted on a sample of rows that has about this many characters, or tags.
_COUNTED_LENGTH = 5_000_000
_KEPT_CELLS = 200_000

Coder = Callable[[Any], bytes]


@dataclass(frozen=True, eq=False)
class VocabularyTerms(SequenceTerms):
    """`shares` says how many of the training rows have each item of the `vocabulary`."""

    vocabulary: tuple[str, ...]
    shares: Floats

    @staticmethod
    @abstractmethod
    def coder(codes: ItemCodes) -> Coder:
        """What turns a cell into the `codes` of those of its items that have one, end to end."""

    @abstractmethod
    def values(self, rows: Integers, terms: Integers, counts: Integers) -> Floats:
        """The block's entries, from how often each of `rows` has each of `terms`."""

    @classmethod
    def learn(
        cls, data: Labelled, inputs: Inputs, columns: Integers, options: Options
    ) -> Self | None:
        rate = _COUNTED_LENGTH / (data.rows * max(inputs.mean[columns[0]], 1))
        sample = folds.thin(data, np.full(len(data.classes), rate))
        itemised = sample.pieces.map(partial(_itemise, cls.coder, inputs, int(columns[0])))
        rows = itemised.reduce(_rows_of_items, _add)
        common = sorted(item for item, count in rows.items() if count >= LEAST_ROWS)
        room = min(_MOST_WEIGHTS // (len(data.classes) * len(inputs.sequential)), _MOST_ITEMS)
        if not (items := sorted(sorted(common, key=rows.__getitem__, reverse=True)[:room])):
            return None
        shares = np.array([rows[item] for item in items]) / sample.rows
        means = np.zeros(len(items) + inputs.blanks[columns[0]])
        group = cls(inputs, columns, means, tuple(items), shares)
        return group.with_means(replace(sample, pieces=itemised.map(partial(_recoded, group))))

    def check(self) -> None:
        super().check()
        count = len(self.vocabulary)
        require(len(set(self.vocabulary)) == count, "vocabulary", "repeats an item")
        sound = len(self.shares) == count and ((self.shares > 0) & (self.shares <= 1)).all()
        require(sound, "shares", "must have a number above 0, and at most 1, for each item")

    def encode(self, cells: Cells) -> Block:
        given, coder, kept = cells.sequences(self.column)[1].tolist(), self._coder, self._kept
        coded = [kept.get(cell) or coder(cell) for cell in given]
        if cells.training:
            self.keep(given, coded)
        rows, terms, counts = tally(coded)
        width = self.width + (0 if cells.training else self.spare)
        return Ragged(rows, terms, self.values(rows, terms, counts), (len(coded), width))

    def keep(self, cells: list[Any], coded: list[bytes]) -> None:
        """A fit goes over its rows several times, so their codes are kept while there is room."""
        if len(self._kept) < _KEPT_CELLS:
            self._kept.update(zip(cells, coded, strict=True))

    @property
    def storage(self) -> Storage:
        return "sparse"

    @cached_property
    def entries(self) -> float:
        return max(float(self.shares.sum()), 1)

    @cached_property
    def codes(self) -> ItemCodes:
        return ItemCodes(self.vocabulary)

    @cached_property
    def _kept(self) -> dict[Any, bytes]:
        return {None: code_of(len(self.vocabulary))}

    @cached_property
    def _coder(self) -> Coder:
        return self.coder(self.codes)


class _Itemised(NamedTuple):
    """A piece's distinct `cells`, coded by their places in `items`, and the `rows` of each item."""

    piece: Piece
    cells: list[Any]
    coded: list[bytes]
    items: list[str]
    rows: Integers


def _itemise(
    coder: Callable[[ItemCodes], Coder], inputs: Inputs, column: int, piece: Piece
) -> _Itemised:
    given = inputs.read(piece.table, training=True).sequences(column)[1].tolist()
    repeats, codes = Counter(filter(None, given)), ItemCodes()
    coded = list(map(coder(codes), repeats))
    cells, items, _ = tally(coded)
    rows = np.bincount(items, np.array([*repeats.values()]).take(cells), len(codes.by_item))
    return _Itemised(piece, list(repeats), coded, list(codes.by_item), rows.astype(int))


def _rows_of_items(found: _Itemised) -> dict[str, int]:
    return dict(zip(found.items, found.rows.tolist(), strict=True))


def _add(a: dict[str, int], b: dict[str, int]) -> dict[str, int]:
    return a | b | {item: a[item] + b[item] for item in a.keys() & b.keys()}


def _recoded(group: VocabularyTerms, found: _Itemised) -> Piece:
    """The piece, once `group` keeps its cells' codes, which spares finding their items again."""
    coded = renumbered(found.coded, found.items, group.codes)
    group.keep(found.cells, coded)
    return found.piece
