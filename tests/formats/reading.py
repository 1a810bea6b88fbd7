"""Bodies in, plain Python columns out, with no service in between."""

import csv
import io
from types import SimpleNamespace

import numpy as np
import orjson
import polars as pl
import pytest

from app.errors import ApiError
from app.formats.payload import Payload
from app.tables.scoring import read_scoring
from app.tables.training import read_training
from core.data.levels import Levels
from core.data.table import Categories
from core.errors import DataError
from core.options import Limits
from core.terms.encoding import Encoding
from core.terms.inputs import Inputs
from core.terms.registry import plain_groups

MEDIA = {
    "json": "application/json",
    "csv": "text/csv",
    "tsv": "text/tab-separated-values",
    "ndjson": "application/x-ndjson",
    "parquet": "application/vnd.apache.parquet",
    "arrow": "application/vnd.apache.arrow.stream",
}
LIMITS = Limits()


def payload(body, format=None):
    if isinstance(body, dict | list):
        body, format = orjson.dumps(body), "json"
    content = body.encode() if isinstance(body, str) else body
    return Payload(format or "csv", content, len(content))


def pairs(options):
    return [
        (name, str(item))
        for name, value in options.items()
        for item in (value if isinstance(value, list) else [value])
    ]


def examples(body, format=None, limits=LIMITS, **options):
    return read_training(payload(body, format), pairs(options), limits)[0]


def learnt(body, format=None, **options):
    """With the cells of any column that would be left out, too."""
    found, _, findings = read_training(payload(body, format), pairs(options), LIMITS)
    if findings.left_out:
        found = examples(body, format, **options, include=findings.left_out)
    return columns(found.table)


def scored(body, kinds, format=None, **options):
    scoring = read_scoring(payload(body, format), pairs({"model_id": "m", **options}))
    return columns(only_table(scoring, kinds))


def only_table(scoring, kinds):
    model = SimpleNamespace(encoding=encoding(kinds))
    (batch,) = scoring.batches(model, LIMITS)
    return batch.table


def encoding(kinds):
    """A model's columns; a kind of None marks one that was left out."""
    size = len(kinds)
    inputs = Inputs(
        tuple(kinds),
        tuple(kind or "number" for kind in kinds.values()),
        np.array([kind is not None for kind in kinds.values()]),
        np.zeros(size),
        np.ones(size),
        np.zeros(size, bool),
        {at: Levels(("a",), (1.0,)) for at, k in enumerate(kinds.values()) if k == "category"},
    )
    return Encoding(inputs, plain_groups(inputs))


def columns(table):
    """{name: (kind, values)}, with None for missing."""
    return {
        name: (table.kinds[at], values(table.column(at))) for at, name in enumerate(table.names)
    }


def values(column):
    if isinstance(column, Categories):
        return [None if code < 0 else column.levels[code] for code in column.codes]
    return [None if np.isnan(value) else value for value in column.values.tolist()]


def refusal(read, *arguments, **options):
    """The code and message with which `read` refuses."""
    with pytest.raises((DataError, ApiError)) as caught:
        read(*arguments, **options)
    assert len(caught.value.message) < 1000
    return f"{caught.value.code}: {caught.value.message}"


def delimited(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return text.getvalue()


def written(frame: pl.DataFrame, format):
    """`frame` as other programs would write it."""
    if format == "json":
        return orjson.dumps({"features": frame.to_dicts()})
    if format == "ndjson":
        return b"".join(orjson.dumps(row) + b"\n" for row in frame.to_dicts())
    if format in ("csv", "tsv"):
        return delimited([frame.columns, *frame.rows()], delimiter=",\t"[format == "tsv"]).encode()
    sink = io.BytesIO()
    (frame.write_parquet if format == "parquet" else frame.write_ipc_stream)(sink)
    return sink.getvalue()
