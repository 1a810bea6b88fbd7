"""Rows to score, in any format, typed as the model was trained."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from math import nan
from typing import Any

import numpy as np
import orjson

from app.formats.cells import NUMBER_TYPES, Cells, Role
from app.formats.dates import moment
from app.formats.files import read_libsvm, read_sheet
from app.formats.json_body import one_form, read_body
from app.formats.payload import Payload
from app.formats.rows import checked_rows, sheet_of_columns, sheet_of_rows
from app.formats.sheets import Sheet, check_size, refuse_repeats
from app.formats.sparse import read_sparse
from app.formats.spelling import Spelling
from app.formats.tables import (
    assemble,
    read_table,
    refuse_absent,
    roles_to_score,
    with_model_dates,
    with_rows,
)
from app.schemas.conventions import habits_of
from app.schemas.predict import PredictOptions
from app.schemas.query import Query, from_query
from core.data.table import MISSING, Categories, Label, Table, level_text
from core.errors import DataError
from core.options import Limits
from core.terms.encoding import Encoding

_FIRST = np.zeros(1, np.int32)
_BLANK = Categories(np.full(1, MISSING, np.int32), ())


class Scoring:
    """A prediction request. Its options name the model, and the model gives its rows a meaning."""

    __slots__ = ("_features", "_kept", "_payload", "_sparse", "options")

    def __init__(
        self, payload: Payload, options: PredictOptions, features: Any = None, sparse: Any = None
    ) -> None:
        self.options = options
        self._payload = payload
        self._features = features
        self._sparse = sparse
        self._kept: dict[str, list[str]] = {}

    def table(self, encoding: Encoding, limits: Limits) -> Table:
        options, payload = self.options, self._payload
        if payload.format == "libsvm" or self._sparse is not None:
            if options.keep:
                raise DataError("invalid_option", "sparse rows have no columns to `keep`; omit it")
            if self._sparse is not None:
                return Table.from_matrix(read_sparse(self._sparse, limits))
            return read_libsvm(payload, options, limits, encoding.names).table
        if payload.format != "json":
            expected = [*encoding.names, *(options.keep or ())]
            sheet = read_sheet(payload, options, expected, encoding)
            return self._read(sheet, encoding, limits)
        rows = _listed(self._features)
        if not (options.keep or options.date_format) and (table := _one_row(rows, encoding)):
            return table
        rows = checked_rows(rows, len(encoding.names))
        if not options.keep and _is_ready(rows, encoding):
            check_size(len(rows), len(encoding.names), limits)
            return Table.from_matrix(rows)
        spelling = Spelling.of("body", options, habits_of(encoding))
        sheet = sheet_of_rows(rows, spelling, list(encoding.required))
        return self._read(sheet, encoding, limits)

    def kept(self) -> dict[str, list[str]]:
        """The `keep` columns, as spelt, of the rows that `table` gave."""
        return self._kept

    def _read(self, sheet: Sheet, encoding: Encoding, limits: Limits) -> Table:
        keep = dict.fromkeys(self.options.keep or ())
        refuse_absent(sheet.names, list(keep))
        kept: dict[int, Role] = {at: "category" for at, n in enumerate(sheet.names) if n in keep}
        refuse_repeats([sheet.names[at] for at in kept])
        roles = roles_to_score(sheet, encoding, {})
        loaded = with_model_dates(sheet, encoding, {}).load({**roles, **kept}, limits)
        texts = {sheet.names[at]: _as_spelt(loaded.fetch(at, "category")) for at in kept}
        self._kept = {name: texts[name] for name in keep}
        return with_rows(assemble(sheet, roles, loaded, limits))


def read_scoring(payload: Payload, query: Query) -> Scoring:
    if payload.format != "json":
        return Scoring(payload, from_query(PredictOptions, query))
    body = read_body(payload)
    features, sparse = body.pop("features", None), body.pop("sparse", None)
    if not query and len(body) == 1 and type(ref := body.get("model_id")) is str:
        options = _default_options(ref)
    else:
        options = from_query(PredictOptions, query, body, also=("features", "sparse"))
    one_form(features, sparse)
    return Scoring(payload, options, features, sparse)


def table_from_rows(rows: list[Any], encoding: Encoding) -> Table:
    """Vectors or records, for the standard protocols."""
    if table := _one_row(rows, encoding):
        return table
    checked = checked_rows(rows, len(encoding.names))
    if _is_ready(checked, encoding):
        return Table.from_matrix(checked)
    return _table(sheet_of_rows(checked, _spelling(encoding), list(encoding.required)), encoding)


def table_from_columns(columns: Mapping[str, Any], encoding: Encoding) -> Table:
    """Named lists or one-dimensional arrays, for the standard protocols."""
    return _table(sheet_of_columns(columns, _spelling(encoding)), encoding)


def _spelling(encoding: Encoding) -> Spelling:
    return Spelling("body", habits=habits_of(encoding))


def _table(sheet: Sheet, encoding: Encoding) -> Table:
    sheet = with_model_dates(sheet, encoding, {})
    return with_rows(read_table(sheet, roles_to_score(sheet, encoding, {}), Limits()))


@lru_cache(maxsize=1024)
def _default_options(ref: str) -> PredictOptions:
    return from_query(PredictOptions, (), {"model_id": ref})


def _listed(features: Any) -> Any:
    """`features`, with a lone vector or record put in a list."""
    if type(features) is list:
        return [features] if features and type(features[0]) not in (list, dict) else features
    return [features] if type(features) is dict else features


def _is_ready(rows: Any, encoding: Encoding) -> bool:
    """Whether core can take these as they are. No number stands for a date."""
    return isinstance(rows, np.ndarray) and "date" not in encoding.kinds


def _one_row(rows: Any, encoding: Encoding) -> Table | None:
    """The commonest request, without the cost of columns. None leaves it to the general path."""
    if type(rows) is not list or len(rows) != 1:
        return None
    if type(row := rows[0]) is list:
        if len(row) != len(encoding.names) or not NUMBER_TYPES.issuperset(map(type, row)):
            return None
        matrix = np.array(rows, dtype=np.float64)
        return Table.from_matrix(matrix) if _is_ready(matrix, encoding) else None
    if type(row) is not dict:
        return None
    required = encoding.required
    numbers: list[float | None] = []
    categories = []
    for name, kind in required.items():
        value = row.get(name, row)  # an absent column shows as an object, which no kind takes
        held = type(value)
        if kind == "category":
            if held is str:
                categories.append(Categories(_FIRST, (value,)) if value.strip() else _BLANK)
            elif held is dict or held is list:
                return None
            else:
                categories.append(
                    _BLANK if value is None else Categories(_FIRST, (level_text(value),))
                )
        elif kind != "date" and (held is float or held is int or held is bool):
            numbers.append(value)
        elif value is None:
            numbers.append(nan)
        elif kind == "date" and held is str:
            found = moment(value, habits_of(encoding).date_formats.get(name))
            if not found or found.day_first is None or found.day_first != found.month_first:
                return None
            numbers.append(found.day_first)
        else:
            return None
    matrix = np.array([numbers], dtype=np.float64)
    return Table(tuple(required), tuple(required.values()), matrix, categories)


def _as_spelt(column: Any) -> list[str]:
    values: Sequence[Label | None] = column
    if isinstance(column, Cells):
        values = np.array([*column.values, None], dtype=object)[column.codes].tolist()
    return [
        value if type(value) is str else "" if value is None else _json(value) for value in values
    ]


def _json(value: object) -> str:
    try:
        return orjson.dumps(value).decode()
    except orjson.JSONEncodeError:
        raise DataError("invalid_value", "a `keep` value is nested too deeply to copy") from None
