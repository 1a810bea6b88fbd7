"""What training learnt of each input column, and a table's cells read in that light."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate

import numpy as np

from core.arrays import Floats, Integers, Mask, Sequences
from core.data.levels import BLANK, Levels
from core.data.table import SEQUENTIAL, Categories, Kind, Table, categorise
from core.errors import DataError, quote
from core.terms.binding import Binding, bind

_TALL = 4_000


@dataclass(frozen=True, eq=False)
class Inputs:
    """One entry a column, in the order that vectors have. A `column` is a position in it.

    For a number, `mean` stands in for a missing value (NaN: nothing does), `deviation` is its
    spread in training (0: unknown), `blanks` says whether training had empty cells, and `words`
    lists what it had in place of numbers, such as "<5". For a text, a vector or a list of tags,
    the first three are those of its length.
    """

    names: tuple[str, ...]
    kinds: tuple[Kind, ...]
    used: Mask
    mean: Floats
    deviation: Floats
    blanks: Mask
    levels: dict[int, Levels]
    words: dict[int, tuple[str, ...]] = field(default_factory=dict)

    @cached_property
    def required(self) -> dict[str, Kind]:
        return {self.names[c]: self.kinds[c] for c in np.flatnonzero(self.used).tolist()}

    @cached_property
    def optional(self) -> list[str]:
        """The columns that a record may leave out: prose, unless the model has nothing else."""
        texts = [name for name, kind in self.required.items() if kind == "text"]
        return texts if len(texts) < len(self.required) else []

    @cached_property
    def compulsory(self) -> list[str]:
        """The other columns in use."""
        return [name for name in self.required if name not in self.optional]

    @cached_property
    def sequential(self) -> list[int]:
        """The texts, vectors and lists of tags in use."""
        if SEQUENTIAL.isdisjoint(self.kinds):
            return []
        return [c for c in np.flatnonzero(self.used).tolist() if self.kinds[c] in SEQUENTIAL]

    @cached_property
    def numeric(self) -> Integers:
        """The numeric columns in use."""
        numeric = self.used.copy()
        numeric[[*self.levels, *self.sequential]] = False
        return numeric.nonzero()[0]

    @cached_property
    def categorical(self) -> Integers:
        """The categories in use."""
        return np.array([column for column in sorted(self.levels) if self.used[column]], int)

    @cached_property
    def incomplete(self) -> Integers:
        """The numeric columns in use that had blanks or words in training."""
        incomplete = self.blanks.copy()
        incomplete[list(self.words)] = True
        return self.numeric[incomplete[self.numeric]]

    @cached_property
    def slot_starts(self) -> list[int]:
        """Where each category's slots start when all are numbered in a row; last, their count."""
        return [0, *accumulate(self.levels[column].slots for column in self.categorical.tolist())]

    def bind(self, table: Table) -> Binding:
        """Where the columns in use stand in a table."""
        # A caller sends the same columns again and again, so the last answer is kept.
        last: Binding | None = self.__dict__.get("_binding")
        if last is None or last.header != (table.names, table.kinds, table.named):
            last = self.__dict__["_binding"] = bind(table, self.names, self.kinds, self.used)
        return last

    def read(
        self, table: Table, first_row: int = 0, training: bool = False, keep_sparse: bool = False
    ) -> "Cells":
        """The cells of the columns in use. In `training` they are known to be sound."""
        binding = self.bind(table)
        numbers = table.numbers if binding.numbers is None else table.numbers[:, binding.numbers]
        gaps = None
        if table.sparse:
            numbers = numbers if keep_sparse else numbers.toarray()  # type: ignore[union-attr]
        # A sum of squares is the quickest way to see that every cell is finite.
        elif len(self.incomplete) or not (training or np.vdot(numbers, numbers) < np.inf):
            gaps = np.isnan(numbers)
            numbers = np.where(gaps, self._means, numbers)
            if not training and not np.vdot(numbers, numbers) < np.inf:
                self._refuse_unsound(numbers, first_row)
        if not binding.categories:
            return Cells(self, table, first_row, training, numbers, gaps, [], _NO_SLOTS)
        given = [
            table.categories[index] if index >= 0 else categorise(table.column(~index))
            for index in binding.categories
        ]
        slots = self._slots(given, training)
        return Cells(self, table, first_row, training, numbers, gaps, given, slots)

    @cached_property
    def _means(self) -> Floats:
        return self.mean[self.numeric]

    def _slots(self, given: list[Categories], training: bool) -> Integers:
        # All the columns share one look-up table, so that one row costs few array operations.
        lookup: list[int] = []
        codes, offsets, plan = [], [], self._slot_plan
        for (own, texts), (levels, start, unseen, blank) in zip(given, plan, strict=True):
            if len(texts) > len(own):
                own, texts = _only_present(Categories(own, texts))
            if training:
                unseen = start + len(levels.names)
            codes.append(own)
            lookup.append(blank)
            offsets.append(len(lookup))
            for level in texts:
                slot = levels.find(level)
                lookup.append(start + slot if slot >= 0 else blank if slot == BLANK else unseen)
        if len(codes[0]) == 1:
            row = [lookup[at + code.item()] for at, code in zip(offsets, codes, strict=True)]
            return np.array([row], np.int32)
        slots = np.array(lookup, np.int32)
        if len(codes[0]) < _TALL:
            return slots.take(np.add(np.array(codes).T, offsets, order="C"))  # type: ignore[no-any-return]
        # NumPy loops slowly along short rows, and buffers `out` unless it may clip.
        by_column = np.empty((len(codes), len(codes[0])), np.int32)
        for own, offset, out in zip(codes, offsets, by_column, strict=True):
            slots.take(np.add(own, offset, dtype=np.intp), out=out, mode="clip")
        return np.ascontiguousarray(by_column.T)

    @cached_property
    def _slot_plan(self) -> list[tuple[Levels, int, int, int]]:
        plan = []
        for index, column in enumerate(self.categorical.tolist()):
            levels, start = self.levels[column], self.slot_starts[index]
            spare = self.slot_starts[-1] + 2 * index
            blank = start + levels.slots - 1 if levels.missing else spare + 1
            plan.append((levels, start, spare, blank))
        return plan

    def _refuse_unsound(self, numbers: Floats, first_row: int) -> None:
        if (sound := np.isfinite(numbers)).all():
            return
        row, index = np.argwhere(~sound)[0]
        name, place = quote(self.names[self.numeric[index]]), first_row + row + 1
        if np.isinf(numbers[row, index]):
            raise DataError(
                "not_finite",
                f"column {name} is infinite in row {place}; "
                "send a finite number, or null if it is unknown",
            )
        raise DataError(
            "missing_value",
            f"row {place} has no value in column {name}, and the model was imported with no "
            "`mean` to stand in for one; send a number, or import it again with that `mean`",
        )


_NO_SLOTS = np.empty((0, 0), np.int32)


@dataclass(slots=True)
class Cells:
    """Some rows of a table, as a model's inputs. `first_row` is their place in the whole table.

    `numbers` is (rows × inputs.numeric), with the mean wherever `gaps` is true (None: nowhere).
    `slots` is (rows × inputs.categorical), numbered as in `inputs.slot_starts`. In training an
    unknown level is a pooled one. Otherwise each category has two spare slots after all the real
    ones: for a level that the model does not know, and for a blank where training had none.
    """

    inputs: Inputs
    table: Table
    first_row: int
    training: bool
    numbers: Floats
    gaps: Mask | None
    categories: list[Categories]
    slots: Integers

    @property
    def rows(self) -> int:
        return self.numbers.shape[0]  # type: ignore[no-any-return]

    def values(self, column: int) -> Floats:
        """A numeric column, (rows,), with NaN for a gap."""
        index = self.inputs.numeric.searchsorted(column)
        values: Floats = self.numbers[:, index]
        return values if self.gaps is None else np.where(self.gaps[:, index], np.nan, values)

    def codes(self, column: int) -> Integers:
        """A category, (rows,), as slots of its own `Levels`; the two spare ones follow those."""
        index, starts = int(self.inputs.categorical.searchsorted(column)), self.inputs.slot_starts
        slots, spare = self.slots[:, index], starts[-1] + 2 * index
        codes: Integers = slots - starts[index]
        if not self.training:
            codes[slots >= spare] -= spare - starts[index + 1]
        return codes

    def words(self, column: int) -> Integers:
        """Each row's place among a numeric column's `words`, or -1."""
        table, known = self.table, self.inputs.words[column]
        position = table.names.index(self.inputs.names[column]) if table.named else column
        if (given := table.words.get(position)) is None:
            return np.full(self.rows, -1)
        places = [known.index(word) if word in known else -1 for word in given.levels]
        return np.array([*places, -1]).take(given.codes)

    def sequences(self, column: int) -> tuple[Floats, Sequences]:
        """A text, a vector or a list of tags: its lengths, NaN for a blank, and its cells."""
        position, index = self.inputs.bind(self.table).sequences[column]
        return self.table.numbers[:, index], self.table.sequences[position]

    def blanks(self) -> Mask | None:
        """The `gaps` that hold no word that the model knows."""
        if self.gaps is None or not self.table.words:
            return self.gaps
        blanks = self.gaps.copy()
        for column in self.inputs.words:
            if self.inputs.used[column]:
                blanks[:, self.inputs.numeric.searchsorted(column)] &= self.words(column) < 0
        return blanks


def _only_present(column: Categories) -> Categories:
    """A run of rows without the levels that only other rows have."""
    present, codes = np.unique(column.codes, return_inverse=True)
    return Categories(codes, [column.levels[c] if c >= 0 else "" for c in present.tolist()])
