"""JSON and CSV replies."""

import csv
import io
import math

import numpy as np
import pytest
from scipy.sparse import csr_array

from app.formats.replies import csv_reply, json_reply
from app.formats.scoring import read_scoring
from app.schemas.predict import PredictResponse
from core.data.table import Table
from core.model import Model
from tests.formats.reading import LIMITS, encoding, pairs, payload, refusal

COLUMNS = encoding({"a": "number", "=b": "number"})


def model(*classes):
    weights = np.arange(3 if len(classes) == 2 else 3 * len(classes), dtype=float).reshape(-1, 3)
    return Model(classes, "softmax", 0.5, COLUMNS, weights)


def as_csv(trained, body, **options):
    scoring = read_scoring(payload(body), pairs({"model_id": "m", **options}))
    prediction = trained.predict(scoring.table(COLUMNS, LIMITS))
    text = csv_reply(trained, prediction, scoring.kept()).decode()
    return list(csv.reader(io.StringIO(text, newline="")))


@pytest.mark.parametrize("form", [np.array, csr_array])
@pytest.mark.parametrize("classes", [(False, True), ("a", "b", "c")])
def test_json_fits_the_schema_and_explanations_add_up(classes, form):
    trained, rows = model(*classes), np.array([[1.0, 0], [-1, -2]])
    prediction = trained.predict(Table.from_matrix(form(rows)), explain=True)
    reply = PredictResponse.model_validate_json(json_reply("m", trained, prediction), strict=True)
    assert reply.predictions == [classes[-1], classes[0]]
    scores = trained.weights[:, 0] + rows @ trained.weights[:, 1:].T
    for row, parts in zip(scores, reply.explanations, strict=True):
        assert np.allclose(np.sum([parts.baseline, *parts.contributions.values()], axis=0), row)
    if len(classes) == 2:
        assert np.allclose(reply.probabilities, 1 / (1 + np.exp(-scores[:, 0])))
    else:
        assert np.allclose(
            reply.class_probabilities, np.exp(scores) / np.exp(scores).sum(1)[:, None]
        )


@pytest.mark.parametrize("copies", [1, 300])
def test_kept_cells_are_verbatim(copies):
    body = "id,a,=b\n" + '" 007",1.50,0\n"=1,""2""\n3",-1,\n' * copies
    header, first, second, *_ = as_csv(model(-1, 1), body, keep=["a", "id"])
    assert header == ["a", "id", "prediction", "probability", "notices"]
    assert first[:3] + first[4:] == ["1.50", " 007", "1", ""]
    assert float(first[3]) == pytest.approx(1 / (1 + math.exp(-1.5)), rel=1e-15)
    assert second[:3] + second[4:] == ["-1", '=1,"2"\n3', "-1", "missing_value: =b"]


def test_keep_in_json():
    body = [{"a": 1, "=b": 2.0, "id": True}, {"a": 1, "=b": 2}]
    rows = as_csv(model(0, 1), body, keep=["id", "=b"])
    assert [row[:2] for row in rows[1:]] == [["true", "2.0"], ["", "2"]]
    assert "lacks 'name'" in refusal(as_csv, model(0, 1), body, keep="name")


def test_names_and_classes_are_never_formulas():
    header, row = as_csv(model("+", "-x", "=1+1"), "a,=b\n1,1\n", keep="=b")
    assert header[:3] == ["'=b", "prediction", "probability_+"]
    assert row[1] == "'=1+1"
