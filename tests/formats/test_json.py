"""JSON bodies: their structure, their options, and the fast decoders' agreement with the rest."""

import json
import subprocess
import sys

import numpy as np
import orjson
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from app.errors import ApiError
from app.formats import json_body, json_lines
from app.schemas.predict import PredictRequest
from app.tables.training import read_labelled, read_training
from core.errors import DataError
from tests.formats.reading import (
    LIMITS,
    columns,
    encoding,
    examples,
    learnt,
    payload,
    refusal,
    scored,
)

TWO = {"x1": "number", "x2": "number"}
PADDING = " " * json_body.MATRIX_FROM
numbers = st.integers(-(2**63), 2**64 - 1) | st.floats(allow_nan=False, allow_infinity=False)
anything = st.recursive(
    numbers | st.none() | st.booleans() | st.sampled_from(["1", "[", "a"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.just("x1"), inner),
    max_leaves=4,
)
vectors = st.lists(numbers, min_size=2, max_size=2)
nearly_vectors = vectors | st.lists(numbers | st.lists(numbers, max_size=2), max_size=3) | anything


def outcome(*arguments):
    try:
        return scored(*arguments)
    except (DataError, ApiError) as error:
        return error.code


@given(st.lists(vectors, min_size=1) | st.lists(nearly_vectors, max_size=4))
def test_the_matrix_decoder_gives_the_schemas_verdicts(features):
    text = json.dumps({"model_id": "m", "features": features})
    found = outcome(text + PADDING, TWO, "json")
    assert found == outcome(text.replace('"m"', '"m", "keep": null'), TWO, "json")
    try:
        rows = PredictRequest.model_validate_json(text).features
    except ValidationError:
        assert isinstance(found, str)
        assert json_body.with_matrix(text.encode()) is None
        return
    if (decoded := json_body.with_matrix(text.encode())) is not None:
        assert decoded["features"].tolist() == [list(map(float, row)) for row in rows]


@pytest.mark.skipif(json_body.simdjson is None, reason="simdjson has no wheel for this Python")
def test_the_matrix_decoder_takes_plain_matrices():
    decoded = json_body.with_matrix(b'{"labels": [0, 1], "features": [[1, 2.5], [3, 4]], "l2": 1}')
    assert np.array_equal(decoded.pop("features"), [[1, 2.5], [3, 4]])
    assert decoded == {"labels": [0, 1], "l2": 1}


cells = anything | st.sampled_from(["", " a", "NA", "true", "2024-01-31", "01/02/2024", "1,234"])


@given(st.sampled_from(["number", "boolean", "date", "category"]), cells)
def test_a_record_means_the_same_alone_and_among_others(kind, cell):
    alone = outcome([{"x": cell}], {"x": kind})
    among = outcome([{"x": cell}, {"x": None}], {"x": kind})
    assert alone == (among if isinstance(among, str) else {"x": (kind, among["x"][1][:1])})


@pytest.mark.parametrize("padding", ["", PADDING])
@pytest.mark.parametrize(
    ("features", "words"),
    [
        ("[[1, 2], [1], [1, 2, 3]]", "row 2 has 1 feature; the model takes 2"),
        ("[[1, 2], [3, [4]]]", "row 2"),
        ("[[1, 2], 3]", "row 2 must be a list"),
        ('[[1, 2], {"x1": 1}]', "row 2 must be a list"),
        ('[{"x1": 1, "x2": 2}, {"x1": 1}]', "row 2 lacks 'x2'"),
        ('{"x1": 1}', "lacks 'x2'"),
        ('[[1, "a"]]', "'a' is not a number"),
        ("[[1, Infinity]]", "not_finite"),
        ("[[NaN, -Infinity]]", "not_finite"),
        ("[[1, 1e999]]", "not_finite"),
        ("[]", "no_rows"),
        ("null", "no_rows"),
        ('"text"', "must be a list"),
        ("[[1, 2]", "invalid_json"),
        ('[["\\ud800", 2]]', "invalid_json"),
        pytest.param("[" * 1000 + "]" * 1000, "row 1", id="deep"),
        pytest.param("[" * 100_000 + "]" * 100_000, "invalid_json", id="too deep"),
    ],
)
def test_bad_rows_are_named(features, words, padding):
    assert words in refusal(scored, f'{{"features": {features}}}{padding}', TWO, "json")


def test_bare_nan_is_missing_but_not_inside_text():
    found = learnt('[{"a": NaN, "b": "NaN \\" NaN", "y": 1}]', "json", target="y")
    assert (found["a"][1], found["b"][1]) == ([None], ['NaN " NaN'])


def test_one_row_needs_no_list_around_it():
    expected = {"x1": ("number", [1]), "x2": ("number", [2])}
    assert scored({"features": [1, 2]}, TWO) == expected
    assert scored({"features": {"x2": 2, "other": [], "x1": 1}}, TWO) == expected


def test_json_as_windows_saves_it():
    for codec in ("utf-8-sig", "utf-16"):
        assert scored('{"features": [[1, 2]]}'.encode(codec), TWO, "json")["x2"][1] == [2]
        assert scored('{"x1": 1, "x2": 2}\r\n\r\n'.encode(codec), TWO, "ndjson")["x2"][1] == [2]
    assert "line 2" in refusal(scored, '{"x1": 1, "x2": 2}\n{"x1"\n', TWO, "ndjson")


def test_feature_names_and_weights():
    found = examples(
        {"features": [[1], [2]], "labels": [0, 1], "feature_names": ["a"], "weight": [1, 2.5]}
    )
    assert (found.table.names, found.table.named) == (("a",), False)
    assert found.weights.tolist() == [1, 2.5]


@pytest.mark.parametrize(
    ("members", "words"),
    [
        ({"labels": [0, 1, 1]}, "3 values for 2 rows"),
        ({"labels": None}, "no_labels"),
        ({"labels": [[0], [1]]}, "row 1"),
        ({"target": "x1"}, "only one"),
        ({"source": "a.csv"}, "only one"),
        ({"weight": [1, -1]}, "row 2"),
        ({"weight": [1, None]}, "row 2"),
        ({"weight": [True, 1]}, "row 1"),
        ({"feature_names": ["a"]}, "1 names for 2 columns"),
        ({"feature_names": ["a", "a"]}, "duplicate_column"),
        ({"features": [[1, 2], [3]]}, "row 2 has 1"),
        ({"solvr": "gd"}, "did you mean 'solver'?"),
        ({"lables": []}, "did you mean 'labels'?"),
        ({"l2": -1}, "`l2`"),
        ({"l2": True}, "`l2`"),
        ({"threshold": "nan"}, "`threshold`"),
        ({"exclude": [1] * 10_000}, "`exclude[0]`"),
    ],
)
def test_bad_training_members_are_named(members, words):
    assert words in refusal(examples, {"features": [[1, 2], [3, 4]], "labels": [0, 1]} | members)


def test_options_come_from_the_body_and_the_query():
    body = payload({"source": "a.csv", "l2": 1, "folds": 3})
    query = [("exclude", "a"), ("exclude", "b"), ("l2", "1.0"), ("inference", "true")]
    found, options, _ = read_training(body, query, LIMITS)
    assert found is None
    assert (options.exclude, options.l2, options.folds) == (["a", "b"], 1, 3)
    assert options.for_core().inference
    assert "disagree on l2" in refusal(read_training, body, [("l2", "2")], LIMITS)
    assert "twice" in refusal(read_training, body, [("l1", "2"), ("l1", "3")], LIMITS)


def test_records_that_share_few_keys_are_refused_before_they_fill_the_memory():
    rows = [{f"word{number}": 1, "y": 0} for number in range(4000)]
    assert "`sparse`" in refusal(examples, rows, target="y")


def test_evaluation_types_columns_as_the_model_does():
    model = encoding({"id": None, "code": "category"})
    for body in ("y,code\n1,12\n", [{"code": 12, "y": 1}]):
        found, options, _ = read_labelled(payload(body), (), model, LIMITS, "y")
        assert columns(found.table) == {"y": ("number", [1]), "code": ("category", ["12"])}
        assert options.target == "y"
    body = payload({"features": [["a", 12]], "labels": [1]})
    found, options, _ = read_labelled(body, (), model, LIMITS, "y")
    assert (columns(found.table)["x2"], options.target) == (("category", ["12"]), None)


def test_json_never_loads_the_file_libraries():
    body = orjson.dumps({"features": [{"a": "1.5", "b": "x", "y": "2024-01-31"}] * 600})
    script = f"""
import sys
import app.protocols.native
from app.tables.training import Limits, Payload, read_training
body = sys.stdin.buffer.read()
assert read_training(Payload("json", body, {len(body)}), [("target", "a")], Limits())[0].table.rows
assert not {{"polars", "scipy", "pyarrow"}} & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script], input=body).returncode == 0


RECORDS = [{"x": at / 4, "n": at % 3, "plan": "ab"[at % 2], "y": at % 5 > 2} for at in range(120)]


def both_ways(monkeypatch, text):
    """What is learnt from records by way of Python's objects, and of Polars."""
    monkeypatch.setattr(json_lines, "FRAME_FROM", 0)
    for least in (len(text) + 1, 0):
        monkeypatch.setattr(json_body, "RECORDS_FROM", least)
        try:
            yield repr(learnt(text, "json", target="y"))
        except (DataError, ApiError) as error:
            yield error.code, str(error)


@pytest.mark.parametrize(
    "around", ["%s", '{"features":%s}', '{"l2":1,"features" : %s,"exclude":[]}']
)
@pytest.mark.parametrize("comma", [",", ", ", ",\r\n  "])
def test_flat_records_are_read_by_polars(monkeypatch, around, comma):
    text = (around % f"[{comma.join(map(json.dumps, RECORDS))}]").encode()
    slow, quick = both_ways(monkeypatch, text)
    assert slow == quick
    sheet = json_body.read_body(payload(text, "json"), to_learn=True)["features"]
    assert sheet.names == ["x", "n", "plan", "y"]


@pytest.mark.parametrize(
    "last",
    [
        *('{"n":0.5,"y":true}', '{"x":true,"y":true}', '{"plan":3,"y":true}', '{"x":"7","y":true}'),
        *('{"new":1,"y":true}', "{}", '{"x":null,"y":null}', '{"x":NaN,"y":true}', '{"x":1,"x":2}'),
        *('{"plan":"},{","y":true}', '{"plan":"\\ud800","y":true}', '{"plan":"\\\\","y":true}'),
        *('{"plan":{"a":1},"y":true}', '{"x":1e999}', '{"x":1} {"x":2}', '{"x":1}\n{"x":2}'),
        *('{"x":1},', '5,{"x":1}', '{"x":1}],"features":[{"x":2}', '{"x":1}],"bad":[{"x":2}'),
        '{"plan":["a"],"y":true}',
        pytest.param('{"x":' + "[" * 50_000 + "]" * 50_000 + "}", id="deep"),
    ],
)
def test_odd_records_come_out_the_same_by_either_way(monkeypatch, last):
    rows = orjson.dumps(RECORDS).decode()[:-1]
    slow, quick = both_ways(monkeypatch, f'{{"features":{rows},{last}]}}'.encode())
    assert slow == quick
