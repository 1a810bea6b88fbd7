"""Labelled rows in any format, for training and for evaluation."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from app.columns.cells import NUMBER_TYPES, categories_of
from app.columns.labels import refuse_mixed
from app.formats.indices import indices_of, table_to_learn, table_to_score
from app.formats.json_body import one_form, read_body
from app.formats.payload import Payload, stream
from app.formats.readers import open_sheet, read_libsvm
from app.formats.records import checked_rows, sheet_of_frame, sheet_of_rows
from app.formats.sheet import Sheet, checked_names, no_rows
from app.formats.sparse import read_sparse
from app.formats.text import chunks
from app.schemas.conventions import conventions_of
from app.schemas.query import Query, from_query
from app.schemas.train import EvaluateOptions, LabelledOptions, TrainOptions
from app.tables.examples import Findings, read_examples
from app.tables.plan import for_model
from core.arrays import Csr, Floats
from core.data.parts import LocalParts
from core.data.table import Categories, Examples, Table
from core.errors import DataError, quote
from core.formula.formula import counts_in, read_formula
from core.notices import Notice
from core.options import Limits
from core.terms.encoding import Encoding

Chosen = TypeVar("Chosen", bound=LabelledOptions)


class _Members(NamedTuple):
    """What a JSON body holds beside its options. A file has none of these."""

    features: Any = None
    sparse: Any = None
    labels: Any = None
    weights: Any = None


class Training(NamedTuple):
    """With `source`, there are no `examples`."""

    examples: Examples | None
    options: TrainOptions
    findings: Findings = Findings()


class _Upload(NamedTuple):
    sheet: Sheet

    def open(self) -> Sheet:
        return self.sheet

    def located(self) -> AbstractContextManager[None]:
        return nullcontext()


def read_training(
    payload: Payload,
    query: Query,
    limits: Limits,
    complete: Callable[[TrainOptions, set[str]], TrainOptions] = lambda options, _: options,
) -> Training:
    """`complete` may add options, knowing which of them the body stands in for or rules out."""
    members, options = _read_request(payload, query, TrainOptions)
    has_data = any(m is not None for m in members) or (payload.format != "json" and payload.size)
    sent = {
        "data": has_data,
        "labels": members.labels is not None or payload.format == "libsvm",
        "weight": members.weights is not None,
        "missing": members.sparse is not None or payload.format == "libsvm",
    }
    options = complete(options, {part for part in sent if sent[part]})
    if options.source is not None:
        if has_data:
            raise DataError("invalid_request", "`source` stands in place of data; send only one")
        return Training(None, options)
    if payload.format == "libsvm":
        _refuse_labelling(options)
        matrix, first, labels = read_libsvm(payload, options, limits)
        table, findings = _sparse_table(matrix, first, options)
        return Training(Examples(table, labels), options, findings)
    _check_labelling(payload, members, options)
    if payload.format != "json":
        sheet = open_sheet(payload, options, expected_header(options))
        _refuse_one_line(payload)
    elif one_form(members.features, members.sparse) == "sparse":
        table, findings = _sparse_table(read_sparse(members.sparse, limits), 1, options)
        return Training(_examples(table, members), options, findings)
    elif isinstance(members.features, Sheet):
        sheet = members.features
    else:
        frame = sheet_of_frame(members.features, expected_header(options))
        sheet = frame or sheet_of_rows(checked_rows(members.features))
    pieces, findings = read_examples(LocalParts([_Upload(sheet)]), options, limits)
    table = pieces.reduce(lambda examples: examples.table, lambda first, _: first)
    return Training(_examples(table, members), options, findings)


def read_labelled(
    payload: Payload, query: Query, encoding: Encoding, limits: Limits, default_target: str | None
) -> tuple[Examples, EvaluateOptions, list[Notice]]:
    """Rows to judge a model on, typed as it was trained. The options say where labels are."""
    members, options = _read_request(payload, query, EvaluateOptions)
    if payload.format == "libsvm":
        _refuse_labelling(options)
        matrix, _, labels = read_libsvm(payload, options, limits, indices_of(encoding))
        return Examples(table_to_score(matrix, encoding), labels), options, []
    if options.target is None and members.labels is None:
        options = options.model_copy(update={"target": default_target})
    _check_labelling(payload, members, options)
    counts = [name for count in counts_in(options.target) for name in count.columns]
    target = None if counts else options.target
    numbers = [name for name in dict.fromkeys([*counts, options.weight]) if name is not None]
    extra = numbers if target is None else [*numbers, target]
    expected, required = [*encoding.names, *extra], encoding.inputs.compulsory
    if payload.format != "json":
        delimiter = conventions_of(encoding).delimiter
        expected = _unless_renamed(expected, options)
        sheet: Sheet | None = open_sheet(
            payload, options, expected, delimiter, required, encoding.inputs.optional
        )
    elif one_form(members.features, members.sparse) == "sparse":
        table = table_to_score(read_sparse(members.sparse, limits), encoding)
        return _examples(table, members), options, []
    else:
        sheet = sheet_of_frame(members.features, expected)
    if sheet is None:
        width = None if extra else len(encoding.names)
        sheet = sheet_of_rows(checked_rows(members.features, width), required)
    sheet = sheet.renamed(options.feature_names)
    table, rows = for_model(sheet, encoding, options, target, numbers).read(sheet, limits)
    return _examples(table, members), options, list(rows.notices)


def _read_request(payload: Payload, query: Query, model: type[Chosen]) -> tuple[_Members, Chosen]:
    if payload.format != "json" or (query and not payload.size):
        return _Members(), from_query(model, query)
    body = read_body(payload, dict(query).get("encoding"), to_learn=model is TrainOptions)
    weights = body.pop("weight") if type(body.get("weight")) is list else None
    features, sparse, labels = (body.pop(name, None) for name in ("features", "sparse", "labels"))
    options = from_query(model, query, body, also=("features", "sparse", "labels"))
    return _Members(features, sparse, labels, weights), options


def _check_labelling(payload: Payload, members: _Members, options: LabelledOptions) -> None:
    if options.target is None and members.labels is None:
        remedy = "add ?target=<column>; in a file with no header, columns are x1, x2, …"
        if payload.format == "json":
            remedy = "send `labels`, one a row, or name their column in `target`"
        raise DataError("no_labels", f"the request does not say what to predict; {remedy}")
    if options.target is not None and members.labels is not None:
        raise DataError("invalid_request", "`labels` and `target` both give labels; send only one")
    if options.weight is not None and members.weights is not None:
        raise DataError("conflicting_options", "`weight` is both a list and a column; send one")


def expected_header(options: TrainOptions) -> list[str]:
    """The names that the options lead one to expect in a file's header."""
    named = [options.target, options.weight, *options.exclude, *options.categorical]
    named += [options.group, *options.numeric, *options.text]
    return _unless_renamed([n for n in (*named, *options.include) if n is not None], options)


def _refuse_one_line(payload: Payload) -> None:
    text = chunks(stream(payload.content)) if payload.format in ("csv", "tsv") else None
    if text and payload.size and not any(b"\n" in chunk or b"\r" in chunk for chunk in text):
        raise DataError(
            "no_rows",
            "the file is all one line, so it has no rows to learn from; "
            "with curl, send it with --data-binary, since -d removes line breaks",
        )


def _unless_renamed(expected: list[str], options: LabelledOptions) -> list[str]:
    """The names to look for in a header: none, if the request itself supplies them."""
    return expected if options.feature_names is None else []


def _refuse_labelling(options: LabelledOptions) -> None:
    if options.target is not None or options.weight is not None:
        raise DataError(
            "invalid_option", "each LIBSVM line starts with its label; omit `target` and `weight`"
        )


def _sparse_table(matrix: Csr, first: int, options: TrainOptions) -> tuple[Table, Findings]:
    if options.text or read_formula(options.formula).texts:
        raise DataError("invalid_option", "sparse data has only numbers; leave out `text`")
    if options.missing:
        raise DataError("invalid_option", "sparse data cannot have gaps; leave out `missing`")
    if options.feature_names is None:
        named = [*expected_header(options), *read_formula(options.formula).named]
        table, conventions = table_to_learn(matrix, first, named)
        return table, Findings(conventions)
    if first == 0:
        raise DataError(
            "invalid_option", "`feature_names` needs LIBSVM indices that start at 1, not at 0"
        )
    names = checked_names(options.feature_names, matrix.shape[1])
    return replace(Table.from_matrix(matrix), names=names), Findings()


def _examples(table: Table, members: _Members) -> Examples:
    if not (rows := table.rows):
        raise no_rows()
    labels = None if members.labels is None else _labels(_one_a_row(members.labels, "labels", rows))
    if members.weights is None:
        return Examples(table, labels)
    return Examples(table, labels, _weights(_one_a_row(members.weights, "weight", rows)))


def _one_a_row(values: Any, name: str, rows: int) -> list[Any]:
    if type(values) is not list:
        raise DataError("invalid_request", f"`{name}` must be a list, with one value a row")
    if len(values) != rows:
        raise DataError(
            "length_mismatch",
            f"`{name}` has {len(values):,} values for {rows:,} rows; send one a row",
        )
    return values


def _labels(values: list[Any]) -> Categories:
    codes, levels = categories_of(values, "`labels`")
    refuse_mixed(levels, "`labels`")
    return Categories(codes, levels)


def _weights(values: list[Any]) -> Floats:
    if NUMBER_TYPES.issuperset(map(type, values)):
        weights = np.array(values, dtype=np.float64)
        if (weights >= 0).all():
            return weights
    row, value = next(
        (row, v) for row, v in enumerate(values, 1) if type(v) not in (int, float) or v < 0
    )
    shown = "a list or an object" if type(value) in (list, dict) else quote(value)
    raise DataError(
        "bad_weight" if value is None or type(value) in (int, float) else "invalid_value",
        f"`weight` has {shown} for row {row}; give a number from 0 up",
    )
