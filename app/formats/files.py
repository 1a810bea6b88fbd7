"""A file's sheet, in the form that the typing of columns takes."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from app.formats import sheet as untyped
from app.formats.cells import Raw, Role
from app.formats.numerals import marks_shown, numeral, point_is_decimal
from app.formats.payload import Payload
from app.formats.readers import open_sheet
from app.formats.rows import sheet_of_columns
from app.formats.sheets import Loaded, Sheet
from app.formats.spelling import Spelling, is_missing_number
from app.schemas.conventions import NO_HABITS, Habits, habits_of
from app.schemas.rows import TextOptions
from core.data.table import Examples
from core.options import Limits
from core.terms.encoding import Encoding


def read_sheet(
    payload: Payload, options: TextOptions, expected: Sequence[str], model: Encoding | None = None
) -> Sheet:
    """The file's columns, of which the request or its `model` names `expected`."""
    habits = habits_of(model) if model else NO_HABITS
    required = list(model.required) if model else None
    return spelt(
        open_sheet(payload, options, expected, habits.delimiter, required), options, habits
    )


def spelt(
    sheet: untyped.Sheet,
    options: TextOptions,
    habits: Habits = NO_HABITS,
    verbatim: Collection[str] = (),
) -> Sheet:
    def load(roles: Mapping[int, Role], limits: Limits) -> Loaded:
        from app.formats.frames import raw

        heads = [
            sheet.head[at] for at, r in roles.items() if sheet.head and r in ("guess", "number")
        ]
        read = [[numeral(t) for t in set(head) if not is_missing_number(t)] for head in heads]
        spelling = replace(
            Spelling.of(sheet.origin, options, habits),
            delimiter=sheet.delimiter,
            one_column=sheet.origin == "text" and len(sheet.names) == 1,
            marks=marks_shown(n for column in read if all(column) for n in column if n),
        )
        forms: dict[str, untyped.Form] = {"label": "label"}
        if point_is_decimal(spelling):
            forms |= {"guess": "any", "number": "number"}
        wanted = {
            at: "text"
            if sheet.names[at] in verbatim and role != "label"
            else forms.get(role, "text")
            for at, role in roles.items()
            if role != "skip"
        }
        rows = sheet.read(wanted, limits)

        def fetch(at: int, role: Role) -> Raw:
            if isinstance(column := rows.columns[at], list | np.ndarray):
                return sheet_of_columns({"": column}, spelling).load({}, limits).fetch(0, role)
            return raw(column.rename(sheet.names[at]), role, spelling)

        return Loaded(rows.count, fetch, spelling)

    return Sheet(sheet.names, load, sheet.named)


def read_libsvm(
    payload: Payload, options: TextOptions, limits: Limits, known: Sequence[str] | None = None
) -> Examples:
    from app.formats import libsvm

    return libsvm.read_examples(payload, options.encoding or payload.charset, limits, known)
