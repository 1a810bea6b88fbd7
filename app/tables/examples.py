"""Sheets to learn from, typed as they would be if all were one. An upload is the only one.

Each sheet is profiled, and at once converted as its own profiles suggest. The merged profiles then
decide, and only a sheet that had come to another conclusion is read again.
"""

from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Protocol

from app.columns import conventions
from app.columns.cells import Column, column_of
from app.columns.converters import ColumnType, Unused
from app.columns.decision import Candidate, Decision, Role, decide_all
from app.columns.profile import Profile, profile_of
from app.columns.remarks import notices_of
from app.columns.sequences import LISTS, has_lists, lists_of
from app.columns.spelling import Spelling
from app.formats.sheet import Form, Rows, Sheet, check_size
from app.schemas.conventions import NO_CONVENTIONS, Conventions
from app.schemas.train import TrainOptions
from app.tables.plan import assemble, each_column, parsed_form, spelling_of
from core.data.labels import unknown_column
from core.data.parts import Parts
from core.data.table import Examples, Kind, Table
from core.errors import DataError
from core.formula.formula import read_formula
from core.notices import Notice
from core.options import Limits, Options

_PROFILED: tuple[Role, ...] = ("guess", "include", "number", "weight", "label")


class Piece(Protocol):
    """Some of the rows, which can be read again."""

    def open(self) -> Sheet: ...

    def located(self) -> AbstractContextManager[None]:
        """Says where an error in these rows is."""


@dataclass(frozen=True)
class Findings:
    """What reading the data decided, for core to obey and the model to keep."""

    conventions: Conventions = NO_CONVENTIONS
    left_out: Sequence[str] = ()
    notices: Sequence[Notice] = ()

    def options(self, options: TrainOptions) -> Options:
        return replace(options.for_core(), exclude=[*options.exclude, *self.left_out])


class _Survey(NamedTuple):
    """Of one piece, or several. Only the first kind may have its `decisions` already."""

    columns: list[Candidate]
    spelling: Spelling
    notices: list[Notice]
    decisions: list[Decision] | None = None


class _Draft(NamedTuple):
    """`outcome` is what came of giving the columns these `types`."""

    piece: Piece
    survey: _Survey
    types: dict[str, ColumnType]
    outcome: Table | DataError | None


def read_examples(
    pieces: Parts[Piece], options: TrainOptions, limits: Limits
) -> tuple[Parts[Examples], Findings]:
    verbatim: list[str] = []
    while True:
        drafts = pieces.map(partial(_draft, options, limits, tuple(verbatim)))
        columns, spelling, notices, decisions = drafts.reduce(_survey_of, _merge)
        if verbatim or not (verbatim := [c.name for c in columns if c.profile.needs_spelling]):
            break
    decisions = decisions or decide_all(columns, spelling)
    types = {c.name: decision.type for c, decision in zip(columns, decisions, strict=True)}
    findings = Findings(
        conventions.learnt(columns, list(types.values()), spelling),
        [c.name for c in columns if c.role != "skip" and isinstance(types[c.name], Unused)],
        [*notices, *notices_of(remark for found in decisions for remark in found.remarks)],
    )
    return drafts.map(partial(_conform, options, limits, verbatim, types)), findings


def roles(names: Sequence[str], options: TrainOptions) -> list[Role]:
    """Every column stays, so that core can name what it leaves out, but some are never read."""
    for option, listed in (("numeric", options.numeric), ("text", options.text)):
        for name in listed:
            if name not in names:
                raise unknown_column(option, name, tuple(names))
    formula = read_formula(options.formula)
    chosen: dict[str | None, Role] = dict.fromkeys([*options.include, *formula.named], "include")
    chosen |= dict.fromkeys(options.numeric, "number")
    chosen |= dict.fromkeys([*options.text, *formula.texts], "text")
    chosen |= {name: "skip" for name in names if not formula.reads(name)}
    chosen |= dict.fromkeys([*options.categorical, *formula.categories], "category")
    chosen |= dict.fromkeys(options.exclude, "skip")
    chosen |= {options.group: "group", options.weight: "weight"}
    chosen[options.target] = "class" if options.target in options.categorical else "label"
    return [chosen.get(name, "guess") for name in names]


class _Loaded(NamedTuple):
    sheet: Sheet
    roles: list[Role]
    spelling: Spelling
    rows: Rows
    as_text: Collection[int]

    def column(self, at: int, kind: Kind | None = None) -> Column:
        """`kind` is the column's, if that has been decided."""
        raw = self.rows.columns[at]
        if kind in LISTS or (
            not kind and self.roles[at] in ("guess", "include") and has_lists(raw)
        ):
            return lists_of(raw)
        return column_of(raw, self.sheet.names[at], at in self.as_text)


def _load(
    piece: Piece, options: TrainOptions, limits: Limits, verbatim: Collection[str]
) -> _Loaded:
    """The columns named in `verbatim` keep their spelling, whatever they hold."""
    sheet = piece.open().renamed(options.feature_names)
    given = roles(sheet.names, options)
    numeric = [at for at, role in enumerate(given) if role in _PROFILED and role != "label"]
    spelling = spelling_of(sheet, options, numeric, missing=options.missing)
    as_text = {
        at
        for at, role in enumerate(given)
        if role in ("category", "text", "class", "group") or sheet.names[at] in verbatim
    }
    wanted: dict[int, Form] = {
        at: "label"
        if sheet.names[at] == options.target
        else "text"
        if at in as_text
        else parsed_form("any", spelling)
        for at, role in enumerate(given)
        if role != "skip"
    }
    rows = sheet.read(wanted, limits)
    check_size(rows.count, len(given), limits)
    return _Loaded(sheet, given, spelling, rows, as_text)


def _draft(
    options: TrainOptions, limits: Limits, verbatim: Collection[str], piece: Piece
) -> _Draft:
    with piece.located():
        loaded = _load(piece, options, limits, verbatim)
        sheet, given, spelling, rows, _ = loaded
        columns: dict[str, Column] = {}
        take_prose = not options.for_core().bars_text

        def survey(at: int) -> Candidate:
            name, profile = sheet.names[at], Profile()
            if given[at] != "skip":
                columns[name] = loaded.column(at)
            if given[at] in _PROFILED:
                profile = profile_of(columns[name], spelling)
            return Candidate(name, given[at], profile, not at, take_prose)

        found = each_column(survey, range(len(given)), rows.count)
    types: dict[str, ColumnType] = {}
    outcome: Table | DataError | None = None
    decisions = None
    try:
        decisions = decide_all(found, spelling)
        types = {c.name: d.type for c, d in zip(found, decisions, strict=True)}
        with piece.located():
            outcome = assemble(types, columns.pop, rows, sheet.named)
    except DataError as error:  # What is unclear or wrong in this piece may not be so in the whole.
        outcome = error.with_traceback(None)
    return _Draft(piece, _Survey(found, spelling, list(rows.notices), decisions), types, outcome)


def _survey_of(draft: _Draft) -> _Survey:
    return draft.survey


def _merge(a: _Survey, b: _Survey) -> _Survey:
    later = {column.name: column.profile for column in b.columns}
    columns = [replace(c, profile=c.profile + later[c.name]) for c in a.columns]
    codes = {notice.code for notice in a.notices}
    return _Survey(columns, a.spelling, a.notices + [n for n in b.notices if n.code not in codes])


def _conform(
    options: TrainOptions,
    limits: Limits,
    verbatim: Collection[str],
    types: dict[str, ColumnType],
    draft: _Draft,
) -> Examples:
    if list(draft.types.items()) == list(types.items()) and draft.outcome:
        if isinstance(draft.outcome, DataError):
            raise draft.outcome
        return Examples(draft.outcome)
    texts = [name for name, found in types.items() if found.kind in ("category", "text")]
    with draft.piece.located():
        loaded = _load(draft.piece, options, limits, {*verbatim, *texts})
        place = {name: at for at, name in enumerate(loaded.sheet.names)}
        table = assemble(
            types, lambda n: loaded.column(place[n], types[n].kind), loaded.rows, loaded.sheet.named
        )
    return Examples(table)
