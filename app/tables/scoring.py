"""Rows to score, in any format, typed as the model was trained."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from types import MappingProxyType, NoneType
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from app.columns.cells import NUMBER_TYPES
from app.columns.missing import is_missing
from app.columns.sequences import LISTS
from app.formats.indices import indices_of, table_to_score
from app.formats.json_body import one_form, read_body
from app.formats.payload import Payload
from app.formats.readers import open_sheet, read_libsvm
from app.formats.records import (
    checked_rows,
    mended,
    sheet_of_columns,
    sheet_of_frame,
    sheet_of_rows,
)
from app.formats.sheet import Column, Sheet, check_size, refuse_repeats, within
from app.formats.sparse import read_sparse
from app.schemas.conventions import conventions_of, set_aside_of
from app.schemas.predict import PredictOptions
from app.schemas.query import Query, from_query
from app.schemas.rows import NO_TEXT_OPTIONS
from app.tables.plan import for_model, one_row, refuse_absent, takes_matrix
from core.data.classes import find_class
from core.data.table import Table
from core.errors import DataError
from core.model import Model
from core.notices import Notice
from core.options import Limits
from core.terms.encoding import Encoding

_CELLS_A_BATCH = 1 << 21
_FEWEST_ROWS = 1_000
_NOTHING: Mapping[Any, Any] = MappingProxyType({})
_PLAIN_WIDTHS: WeakKeyDictionary[Encoding, int] = WeakKeyDictionary()


class Batch(NamedTuple):
    """Consecutive rows to score, with their cells of the `keep` columns.

    If bad rows are to be reported, `faults` has a message for each, by its index here. `notices`
    are about these rows and all above them.
    """

    table: Table
    kept: Mapping[str, Column] = _NOTHING
    faults: dict[int, str] | None = None
    notices: Sequence[Notice] = ()


class Scoring:
    """A prediction request. Its options name the model, and the model gives its rows a meaning."""

    __slots__ = ("_features", "_payload", "_sparse", "options")

    def __init__(
        self, payload: Payload, options: PredictOptions, features: Any = None, sparse: Any = None
    ) -> None:
        self.options = options
        self._payload = payload
        self._features = features
        self._sparse = sparse

    def batches(self, model: Model, limits: Limits) -> Iterable[Batch]:
        options, payload, encoding = self.options, self._payload, model.encoding
        if payload.format == "libsvm" or self._sparse is not None:
            if options.keep:
                raise DataError("invalid_option", "sparse rows have no columns to `keep`; omit it")
            if self._sparse is not None:
                matrix = read_sparse(self._sparse, limits)
            else:
                matrix = read_libsvm(payload, options, limits, indices_of(encoding)).matrix
            table = table_to_score(matrix, encoding)
            return [Batch(table, faults={} if options.on_error == "report" else None)]
        if payload.format == "json":
            return self._of_body(model, limits)
        expected = [*encoding.names, *(options.keep or ())]
        delimiter, inputs = conventions_of(encoding).delimiter, encoding.inputs
        sheet = open_sheet(
            payload, options, expected, delimiter, inputs.compulsory, inputs.optional
        )
        return self._of_sheet(sheet, model, limits)

    def _of_body(self, model: Model, limits: Limits) -> Iterable[Batch]:
        options, encoding = self.options, model.encoding
        rows = _listed(self._features, encoding)
        plain = not options.keep and options.on_error == "refuse"
        if plain and not options.spell_values and (table := _one_row(rows, encoding)):
            return [Batch(table)]
        lone = _is_record_of_lists(self._features, encoding)
        if not lone and (frame := sheet_of_frame(self._features, encoding.names)):
            return self._of_sheet(frame, model, limits)
        required, faults, width = encoding.inputs.compulsory, _NOTHING, len(indices_of(encoding))
        if options.on_error == "report" and type(rows) is list:
            shape = next((type(row) for row in rows if type(row) in (list, dict)), dict)
            rows, faults = mended(rows, width if shape is list else required)
        rows = checked_rows(rows, width, exact=bool(options.keep))
        if plain and _is_ready(rows, encoding):
            check_size(len(rows), width, limits)
            return [Batch(table_to_score(rows, encoding))]
        return self._of_sheet(sheet_of_rows(rows, required), model, limits, faults)

    def _of_sheet(
        self, sheet: Sheet, model: Model, limits: Limits, known: Mapping[int, Exception] = _NOTHING
    ) -> Iterator[Batch]:
        """`known` are faults that were found before the rows became a sheet."""
        keep = list(dict.fromkeys(self.options.keep or ()))
        refuse_absent(sheet.names, keep)
        refuse_repeats([name for name in sheet.names if name in keep])
        kept = {name: sheet.names.index(name) for name in keep}
        plan = for_model(sheet, model.encoding, self.options, ignored=_no_inputs(sheet, model))
        plan.wanted |= dict.fromkeys(kept.values(), "text")
        inputs = model.encoding.inputs
        width = len(plan.types) + int(np.nansum(inputs.mean[inputs.sequential]))
        size = max(_CELLS_A_BATCH // max(width, 1), _FEWEST_ROWS)
        for rows in sheet.batches(plan.wanted, limits, size):
            check_size(rows.count, len(plan.types), limits)
            unread = {**rows.faults, **within(known, rows.start, rows.start + rows.count)}
            faults = None
            if self.options.on_error == "report":
                faults = {at: str(fault) for at, fault in unread.items()}
            elif unread:
                raise unread[min(unread)]
            cells = {name: rows.columns[at] for name, at in kept.items()}
            yield Batch(plan.table(rows, faults), cells, faults, rows.notices)


def read_scoring(payload: Payload, query: Query) -> Scoring:
    if payload.format != "json":
        return Scoring(payload, from_query(PredictOptions, query))
    body = read_body(payload, dict(query).get("encoding") if query else None)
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
    checked = checked_rows(rows, len(indices_of(encoding)))
    if _is_ready(checked, encoding):
        return table_to_score(checked, encoding)
    return _table(sheet_of_rows(checked, encoding.inputs.compulsory), encoding)


def table_from_columns(columns: Mapping[str, Any], encoding: Encoding) -> Table:
    """Named lists or one-dimensional arrays, for the standard protocols."""
    return _table(sheet_of_columns(columns), encoding)


def _table(sheet: Sheet, encoding: Encoding) -> Table:
    return for_model(sheet, encoding, NO_TEXT_OPTIONS).read(sheet, Limits())[0]


@lru_cache(maxsize=1024)
def _default_options(ref: str) -> PredictOptions:
    return from_query(PredictOptions, (), {"model_id": ref})


def _listed(features: Any, encoding: Encoding) -> Any:
    """`features`, with a lone vector or record put in a list."""
    if type(features) is list and features and type(features[0]) not in (list, dict):
        # It may instead be rows, of which the first is bad.
        held = set(map(type, features))
        rows = dict in held or (list in held and {*LISTS}.isdisjoint(encoding.kinds))
        return features if rows else [features]
    return [features] if type(features) is dict else features


def _is_record_of_lists(features: Any, encoding: Encoding) -> bool:
    """Such a record looks like a map of columns, but in that a list column has lists of lists."""
    if type(features) is not dict:
        return False
    cells = (features.get(name) for name, kind in encoding.required.items() if kind in LISTS)
    return any(type(c) is list and not (c and type(c[0]) in (list, NoneType)) for c in cells)


def _is_ready(rows: Any, encoding: Encoding) -> bool:
    return isinstance(rows, np.ndarray) and takes_matrix(encoding)


def _plain_width(encoding: Encoding) -> int:
    """That of the model's vectors if core can score them as they are, and else -1."""
    if (width := _PLAIN_WIDTHS.get(encoding)) is None:
        plain = takes_matrix(encoding)
        width = _PLAIN_WIDTHS[encoding] = len(indices_of(encoding)) if plain else -1
    return width


def _one_row(rows: Any, encoding: Encoding) -> Table | None:
    """The commonest request, without the cost of columns. None leaves it to the general path."""
    if type(rows) is not list or len(rows) != 1:
        return None
    if type(row := rows[0]) is list:
        if len(row) != _plain_width(encoding) or not NUMBER_TYPES.issuperset(map(type, row)):
            return None
        return table_to_score(np.fromiter(row, np.float64, len(row))[None], encoding)
    return one_row(row, encoding) if type(row) is dict else None


def _no_inputs(sheet: Sheet, model: Model) -> list[str]:
    """The label and its like, in a file with no header that is laid out as the training one was.

    The label's cells tell that from a file that has some other column, such as an ID, in front.
    """
    places = set_aside_of(model.encoding)
    if sheet.named or not (sheet.head and places):
        return []
    if not max(places) < len(sheet.names) == len(model.encoding.names) + len(places):
        return []
    labels = [text for text in set(sheet.head[places[0]]) if not is_missing(text)]
    known = all(find_class(text, model.classes) is not None for text in labels)
    return [sheet.names[at] for at in places] if known else []
