"""A sheet to a Table: each column's role is chosen, for training or by a model, then applied."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from app.formats.cells import Role, typed
from app.formats.sheets import Loaded, Sheet, check_size, no_rows
from app.schemas.conventions import habits_of
from app.schemas.train import TrainOptions
from core.data.table import Categories, Kind, Table
from core.errors import DataError, some
from core.formula.formula import read_formula
from core.options import Limits
from core.terms.encoding import Encoding

Roles = Mapping[int, Role]


def roles_to_learn(sheet: Sheet, options: TrainOptions) -> Roles:
    """Every column stays, so that core can name what it leaves out, but some are never read."""
    formula = read_formula(options.formula)
    chosen: dict[str | None, Role] = {n: "skip" for n in sheet.names if not formula.reads(n)}
    chosen.pop(options.group, None)
    chosen |= dict.fromkeys([*options.categorical, *formula.categories], "category")
    chosen |= dict.fromkeys(options.exclude, "skip")
    chosen |= {options.weight: "number"}
    if options.target not in options.categorical:
        chosen[options.target] = "label"
    return {position: chosen.get(name, "guess") for position, name in enumerate(sheet.names)}


def roles_to_score(sheet: Sheet, encoding: Encoding, extra: Mapping[str, Role]) -> Roles:
    """The kinds that a model was trained on, and `extra` columns such as the labels."""
    if sheet.named:
        wanted: Mapping[str, Role] = {**encoding.required, **extra}
        refuse_absent(sheet.names, list(wanted))
        return {at: wanted[name] for at, name in enumerate(sheet.names) if name in wanted}
    refuse_absent(sheet.names, list(extra))
    if (width := len(sheet.names) - len(extra)) != len(encoding.names):
        raise wrong_width(1, width, len(encoding.names))
    inputs: Iterator[Role] = (
        kind if used else "skip" for kind, used in zip(encoding.kinds, encoding.used, strict=True)
    )
    return {
        at: extra[name] if name in extra else next(inputs) for at, name in enumerate(sheet.names)
    }


def with_model_dates(sheet: Sheet, encoding: Encoding, extra: Mapping[str, Role]) -> Sheet:
    """Columns that bind by position get the date patterns of those they stand for."""
    habits = habits_of(encoding)
    if sheet.named or not habits.date_formats:
        return sheet
    own = dict(zip(encoding.names, (n for n in sheet.names if n not in extra), strict=False))
    patterns = {own[name]: text for name, text in habits.date_formats.items() if name in own}
    habits = habits.model_copy(update={"date_formats": patterns})

    def load(roles: Roles, limits: Limits) -> Loaded:
        loaded = sheet.load(roles, limits)
        return loaded._replace(spelling=replace(loaded.spelling, habits=habits))

    return replace(sheet, load=load)


def read_table(sheet: Sheet, roles: Roles, limits: Limits) -> Table:
    """The columns at the positions in `roles`. Fixed kinds make parts of one data set agree."""
    return assemble(sheet, roles, sheet.load(roles, limits), limits)


def assemble(sheet: Sheet, roles: Roles, loaded: Loaded, limits: Limits) -> Table:
    check_size(loaded.rows, len(roles), limits)
    # Room for every column, filled from the top: pages that stay untouched cost no memory.
    block = np.empty((sum(role != "category" for role in roles.values()), loaded.rows))
    kinds: list[Kind] = []
    categories: list[Categories] = []
    for position, role in roles.items():
        slot = len(kinds) - len(categories)
        if role == "skip":
            block[slot] = 0
            kinds.append("number")
            continue
        column = typed(loaded.fetch(position, role), role, sheet.names[position], loaded.spelling)
        if isinstance(column, Categories):
            categories.append(column)
            kinds.append("category")
        else:
            block[slot] = column.values
            kinds.append(column.kind)
    names = tuple(sheet.names[position] for position in roles)
    numbers = block[: len(kinds) - len(categories)].T
    return Table(names, tuple(kinds), numbers, categories, sheet.named)


def with_rows(table: Table) -> Table:
    if not table.rows:
        raise no_rows()
    return table


def refuse_absent(names: Sequence[str], wanted: Sequence[str]) -> None:
    present = set(names)
    if absent := [name for name in wanted if name not in present]:
        raise DataError(
            "missing_column",
            f"the data lacks {some(absent, len(absent))}; its columns are "
            f"{some(names, len(names), limit=10)}. Add or rename what is absent, or, if a file "
            "was misread, set `header` or `delimiter`",
        )


def wrong_width(row: int, width: int, expected: int) -> DataError:
    return DataError(
        "wrong_feature_count",
        f"row {row} has {width} feature{'s' * (width != 1)}; the model takes {expected}",
    )
