"""Rows to score, in any format, typed as the model was trained."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
import orjson

from app.columns.cells import NUMBER_TYPES
from app.formats.json_body import one_form, read_body
from app.formats.payload import Payload
from app.formats.readers import open_sheet, read_libsvm
from app.formats.records import checked_rows, sheet_of_columns, sheet_of_rows
from app.formats.sheet import Sheet, check_size, refuse_repeats
from app.formats.sparse import read_sparse
from app.formats.tables import for_model, one_row, refuse_absent, takes_matrix
from app.schemas.conventions import conventions_of
from app.schemas.predict import PredictOptions
from app.schemas.query import Query, from_query
from app.schemas.rows import NO_TEXT_OPTIONS
from core.data.table import Table
from core.errors import DataError
from core.options import Limits
from core.terms.encoding import Encoding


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
            delimiter = conventions_of(encoding).delimiter
            sheet = open_sheet(payload, options, expected, delimiter, list(encoding.required))
            return self._read(sheet, encoding, limits)
        rows = _listed(self._features)
        if not (options.keep or options.spell_values) and (table := _one_row(rows, encoding)):
            return table
        rows = checked_rows(rows, len(encoding.names))
        if not options.keep and _is_ready(rows, encoding):
            check_size(len(rows), len(encoding.names), limits)
            return Table.from_matrix(rows)
        return self._read(sheet_of_rows(rows, list(encoding.required)), encoding, limits)

    def kept(self) -> dict[str, list[str]]:
        """The `keep` columns, as spelt, of the rows that `table` gave."""
        return self._kept

    def _read(self, sheet: Sheet, encoding: Encoding, limits: Limits) -> Table:
        keep = dict.fromkeys(self.options.keep or ())
        refuse_absent(sheet.names, list(keep))
        kept = [at for at, name in enumerate(sheet.names) if name in keep]
        refuse_repeats([sheet.names[at] for at in kept])
        plan = for_model(sheet, encoding, self.options)
        plan.wanted |= dict.fromkeys(kept, "text")
        table, rows = plan.read(sheet, limits)
        texts = {sheet.names[at]: _as_spelt(rows.columns[at]) for at in kept}
        self._kept = {name: texts[name] for name in keep}
        return table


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
    return _table(sheet_of_rows(checked, list(encoding.required)), encoding)


def table_from_columns(columns: Mapping[str, Any], encoding: Encoding) -> Table:
    """Named lists or one-dimensional arrays, for the standard protocols."""
    return _table(sheet_of_columns(columns), encoding)


def _table(sheet: Sheet, encoding: Encoding) -> Table:
    return for_model(sheet, encoding, NO_TEXT_OPTIONS).read(sheet, Limits())[0]


@lru_cache(maxsize=1024)
def _default_options(ref: str) -> PredictOptions:
    return from_query(PredictOptions, (), {"model_id": ref})


def _listed(features: Any) -> Any:
    """`features`, with a lone vector or record put in a list."""
    if type(features) is list:
        return [features] if features and type(features[0]) not in (list, dict) else features
    return [features] if type(features) is dict else features


def _is_ready(rows: Any, encoding: Encoding) -> bool:
    return isinstance(rows, np.ndarray) and takes_matrix(encoding)


def _one_row(rows: Any, encoding: Encoding) -> Table | None:
    """The commonest request, without the cost of columns. None leaves it to the general path."""
    if type(rows) is not list or len(rows) != 1:
        return None
    if type(row := rows[0]) is list:
        if len(row) != len(encoding.names) or not NUMBER_TYPES.issuperset(map(type, row)):
            return None
        matrix = np.array(rows, dtype=np.float64)
        return Table.from_matrix(matrix) if _is_ready(matrix, encoding) else None
    return one_row(row, encoding) if type(row) is dict else None


def _as_spelt(column: Any) -> list[str]:
    if isinstance(column, np.ndarray):
        column = [None if value != value else value for value in column.tolist()]
    values = column if isinstance(column, list) else column.cast(str).to_list()
    return [
        value if type(value) is str else "" if value is None else _json(value) for value in values
    ]


def _json(value: object) -> str:
    try:
        return orjson.dumps(value).decode()
    except orjson.JSONEncodeError:
        raise DataError("invalid_value", "a `keep` value is nested too deeply to copy") from None
