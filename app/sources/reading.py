"""Partitions to tables, typed as they would be if all were one file.

Each partition is first typed by itself, and gives up specimens of its columns. Those settle every
column's kind, and only a partition that had come to another conclusion is read again.
"""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from app.formats.cells import Cells, Raw, Role, distinct, typed
from app.formats.sheets import Loaded, Sheet
from app.formats.spelling import Seen, Spelling
from app.formats.tables import assemble, roles_to_learn
from app.schemas.conventions import Habits
from app.schemas.train import TrainOptions
from app.sources import specimens
from app.sources.partition import Partition, located
from app.sources.specimens import Specimens
from core.data.parts import Parts
from core.data.table import Examples, Kind, Label, Numbers, Table, level_text
from core.errors import DataError
from core.options import Limits


class _Survey(NamedTuple):
    """`roles` has every column in order, and `columns` those whose kind is open."""

    roles: dict[str, Role]
    spelling: Spelling
    columns: dict[str, Specimens]


class _Draft(NamedTuple):
    partition: Partition
    table: Table | None
    survey: _Survey


class _Verdict(NamedTuple):
    """`company` has cells from the whole column, which show its decimal mark or date order."""

    kind: Kind
    company: list[Label]


def read_examples(
    partitions: Parts[Partition], options: TrainOptions, limits: Limits
) -> tuple[Parts[Examples], Habits]:
    drafts = partitions.map(partial(_draft, options, limits))
    roles, spelling, columns = drafts.reduce(_survey_of, _merge)
    spelling = replace(spelling, seen=Seen())

    def kind_of(name: str) -> Kind | None:
        return specimens.kind_of(columns[name], roles[name], name, spelling)

    kinds = {name: kind_of(name) for name in columns}
    if unsettled := [name for name, kind in kinds.items() if kind is None]:
        columns |= partitions.reduce(partial(_as_text, options, limits, unsettled), _merge).columns
        kinds |= {name: kind_of(name) for name in unsettled}
    verdicts = {
        name: _Verdict(kind, [value for sort in columns[name].values() for value in sort.values])
        for name, kind in kinds.items()
        if kind
    }
    return drafts.map(partial(_conform, options, limits, tuple(roles), verdicts)), spelling.learnt()


def _load(
    partition: Partition, options: TrainOptions, limits: Limits, verbatim: Collection[str] = ()
) -> tuple[Sheet, Mapping[int, Role], Loaded]:
    sheet = partition.sheet(options, _unrenamed(verbatim, options)).renamed(options.feature_names)
    roles = roles_to_learn(sheet, options)
    return sheet, roles, sheet.load(roles, limits)


def _unrenamed(names: Collection[str], options: TrainOptions) -> Collection[str]:
    if options.feature_names is None:
        return set(names)
    return {f"x{at}" for at, name in enumerate(options.feature_names, 1) if name in names}


def _draft(options: TrainOptions, limits: Limits, partition: Partition) -> _Draft:
    with located(partition.place):
        sheet, roles, loaded = _load(partition, options, limits)
        raws = {at: loaded.fetch(at, role) for at, role in roles.items() if role != "skip"}
    table = None
    # What is unclear or wrong within this partition may not be so in the whole.
    with suppress(DataError):
        table = assemble(sheet, roles, loaded._replace(fetch=lambda at, _: raws[at]), limits)
    columns = {
        sheet.names[at]: specimens.collect(raws[at], loaded.spelling, partition.place)
        for at, role in roles.items()
        if role in ("guess", "label")
    }
    named = {sheet.names[at]: role for at, role in roles.items()}
    return _Draft(partition, table, _Survey(named, loaded.spelling, columns))


def _as_text(
    options: TrainOptions, limits: Limits, names: list[str], partition: Partition
) -> _Survey:
    sheet, _, loaded = _load(partition, options, limits, names)
    raws = {name: loaded.fetch(sheet.names.index(name), "category") for name in names}
    collect = partial(specimens.collect, spelling=loaded.spelling, place=partition.place)
    return _Survey({}, loaded.spelling, {name: collect(raw) for name, raw in raws.items()})


def _survey_of(draft: _Draft) -> _Survey:
    return draft.survey


def _merge(a: _Survey, b: _Survey) -> _Survey:
    return a._replace(columns={n: specimens.merge(s, b.columns[n]) for n, s in a.columns.items()})


def _conform(
    options: TrainOptions,
    limits: Limits,
    names: tuple[str, ...],
    verdicts: dict[str, _Verdict],
    draft: _Draft,
) -> Examples:
    """A draft with the right kinds has the right values: more rows never change a reading."""
    if (table := draft.table) and table.names == names:
        kinds = dict(zip(names, table.kinds, strict=True))
        if all(kinds[name] == verdict.kind for name, verdict in verdicts.items()):
            return Examples(table)
    texts = [name for name, verdict in verdicts.items() if verdict.kind == "category"]
    with located(draft.partition.place):
        sheet, roles, loaded = _load(draft.partition, options, limits, texts)

        def fetch(at: int, role: Role) -> Raw:
            if (name := sheet.names[at]) not in verdicts:
                return loaded.fetch(at, role)
            return _settled(loaded, at, roles[at], name, verdicts[name])

        position = {name: at for at, name in enumerate(sheet.names)}
        fixed: dict[int, Role] = {
            position[name]: verdicts[name].kind if name in verdicts else roles[position[name]]
            for name in names
        }
        return Examples(assemble(sheet, fixed, loaded._replace(fetch=fetch), limits))


def _settled(loaded: Loaded, at: int, role: Role, name: str, verdict: _Verdict) -> Raw:
    spelling = loaded.spelling
    raw = loaded.fetch(at, "category" if verdict.kind == "category" else role)
    if isinstance(raw, Numbers) or (verdict.kind == "category" and role != "label"):
        return raw
    codes, values = raw if isinstance(raw, Cells) else distinct(raw, "a column")
    if verdict.kind == "category":
        # Labels that come marked as text stay text, even where all of them are digits.
        values, spelling = list(map(level_text, values)), replace(spelling, origin="typed file")
    else:
        values = [*values, *verdict.company]
    column = typed(Cells(codes, values), "date" if verdict.kind == "date" else role, name, spelling)
    return column if isinstance(column, Numbers) else Cells(column.codes, list(column.levels))
