"""JSON and CSV replies, as written in the serving process and in a child."""

import csv
import io
import math

import numpy as np
import polars as pl
import pytest
from scipy.sparse import csr_array

from app.replies.csv import CsvWriter
from app.replies.json import JsonWriter
from app.replies.writer import Extras
from app.schemas.predict import PredictResponse
from core import scorer
from core.data.table import Table
from core.model import Model
from core.scorer import Asked, Scorer
from tests.formats.reading import encoding

COLUMNS = encoding({"a": "number", "=b": "number"})


def model(*classes):
    weights = np.arange(3 if len(classes) == 2 else 3 * len(classes), dtype=float).reshape(-1, 3)
    return Model(classes, "softmax", 0.5, COLUMNS, weights)


@pytest.fixture(params=["in memory", "in a file"])
def as_csv(request):
    def write(trained, rows, reasons=None, **kept):
        scoring = Scorer(trained, Asked(explain=bool(reasons)))
        sink = io.BytesIO()
        given = sink if request.param == "in a file" else None
        writer = CsvWriter(given, trained.classes, Extras(reasons=reasons))
        writer.add(*scoring.score(Table.from_matrix(np.array(rows))), kept)
        sink.write(writer.finish([]).body)
        return list(csv.reader(io.StringIO(sink.getvalue().decode(), newline="")))

    return write


@pytest.mark.parametrize("cells_a_batch", [1, 1_000])
@pytest.mark.parametrize("form", [np.array, csr_array])
@pytest.mark.parametrize("classes", [(False, True), ("a", "b", "c")])
def test_json_fits_the_schema_and_explanations_add_up(monkeypatch, classes, form, cells_a_batch):
    monkeypatch.setattr(scorer, "_CELLS_A_BATCH", cells_a_batch)
    trained, rows = model(*classes), np.array([[1.0, 0], [-1, -2], [0, 0.5]])
    writer = JsonWriter(sink := io.BytesIO(), "m", trained, None, Extras(True, errors=True))
    for scored in Scorer(trained, Asked(explain=True)).score(Table.from_matrix(form(rows))):
        own = range(scored.start, scored.start + scored.count)
        writer.add(scored, {"n": list(own), 'q"': [None] * scored.count})
    sink.write(writer.finish([]).body)
    reply = PredictResponse.model_validate_json(sink.getvalue(), strict=True)
    assert reply.predictions == [classes[-1], classes[0], classes[-1]]
    assert (reply.kept, reply.errors) == ({"n": [0, 1, 2], 'q"': [None] * 3}, [])
    scores = trained.weights[:, 0] + rows @ trained.weights[:, 1:].T
    for row, parts in zip(scores, reply.explanations, strict=True):
        assert np.allclose(np.sum([parts.baseline, *parts.contributions.values()], axis=0), row)
    if len(classes) == 2:
        assert np.allclose(reply.probabilities, 1 / (1 + np.exp(-scores[:, 0])))
    else:
        assert np.allclose(
            reply.class_probabilities, np.exp(scores) / np.exp(scores).sum(1)[:, None]
        )


@pytest.mark.parametrize("form", [list, pl.Series])
def test_kept_cells_are_verbatim(as_csv, form):
    kept = {"a": form(["1.50", None]), "id": form([" 007", '=1,"2"\n3'])}
    header, first, second = as_csv(model(-1, 1), [[1.5, 0], [-1, np.nan]], **kept)
    assert header == ["a", "id", "prediction", "probability", "notices"]
    assert first[:3] + first[4:] == ["1.50", " 007", "1", ""]
    assert float(first[3]) == pytest.approx(1 / (1 + math.exp(-1.5)), rel=1e-15)
    assert second[:3] + second[4:] == ["", '=1,"2"\n3', "-1", "missing_value: =b"]


def test_kept_json_is_spelt_as_json(as_csv):
    rows = as_csv(model(0, 1), [[1.0, 2]] * 2, id=[True, None], n=[2.0, 2], tags=[["a"], {}])
    assert [row[:3] for row in rows[1:]] == [["true", "2.0", '["a"]'], ["", "2", "{}"]]


def test_names_and_classes_are_never_formulas(as_csv):
    header, row = as_csv(model("+", "-x", "=1+1"), [[1.0, 1]], reasons=1, **{"=b": ["1"]})
    assert header[:3] == ["'=b", "prediction", "probability_+"]
    assert (row[1], row[5]) == ("'=1+1", "'=b")
