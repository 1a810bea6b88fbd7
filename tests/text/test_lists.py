"""Vectors and tags, against the same numbers in plain columns."""

import numpy as np
import polars as pl
import pytest

from tests.service.fits import refusal, train
from tests.text.messages import fitted, scored, send, types

RANDOM = np.random.default_rng(0)
NUMBERS = RANDOM.normal(size=(1200, 3)).astype(np.float32).astype(float)
FLAGS = RANDOM.random((1200, 3)) < 0.4
LABELS = RANDOM.logistic(size=1200) < NUMBERS @ [1, -2, 0] + FLAGS @ [1, 0, -1]
TAGS = [[tag for tag, has in zip("abc", row, strict=True) if has] for row in FLAGS]
TAGS[0] = [*TAGS[0], "secret"]
FRAME = pl.DataFrame({"v": NUMBERS.tolist(), "t": TAGS, "y": LABELS})


@pytest.fixture(scope="module")
def plain(service):
    body = {"features": np.hstack([NUMBERS, FLAGS]).tolist(), "labels": LABELS.tolist()}
    card = train(service.client, body)
    return card, scored(service.client, card, body["features"]).json()["probabilities"]


@pytest.fixture(scope="module")
def card(service):
    return train(service.client, {"features": FRAME.to_dicts(), "target": "y", "inference": True})


@pytest.mark.parametrize(
    ("format", "dtype"),
    [("ndjson", pl.List(float)), ("parquet", pl.List(float)), ("arrow", pl.Array(pl.Float32, 3))],
)
def test_every_format_gives_the_plain_columns_fit(client, plain, format, dtype):
    frame = FRAME.cast({"v": dtype})
    card = fitted(client, frame, format, target="y")
    assert types(card) == {"v": "vector", "t": "tags"}
    assert card["terms"] == ["intercept", "v[0]", "v[1]", "v[2]", "t=a", "t=b", "t=c"]
    assert card["coefficients"][0] == pytest.approx(plain[0]["coefficients"][0])
    reply = send(client, "/predict", frame, format, model_id=card["model_id"])
    assert reply.json()["probabilities"] == pytest.approx(plain[1])


def test_every_shape_of_json_scores_alike(client, card, plain):
    rows = FRAME[:2].drop("y")
    record = {"v": rows[0, "v"].to_list(), "t": [f" {tag.upper()}" for tag in TAGS[0] * 2]}
    for features in (rows.to_dicts(), rows.to_dict(as_series=False), rows.rows(), record):
        for options in ({}, {"on_error": "report"}):
            found = scored(client, card, features, **options).json()["probabilities"]
            assert found == pytest.approx(plain[1][: 1 if features is record else 2])
    tensors = [
        {"name": "v", "datatype": "FP64", "shape": [1, 3], "data": record["v"]},
        {"name": "t", "datatype": "BYTES", "shape": [1, len(TAGS[0])], "data": TAGS[0]},
    ]
    reply = client.post(f"/v2/models/{card['model_id']}/infer", json={"inputs": tensors}).json()
    assert reply["outputs"][1]["data"][1] == pytest.approx(plain[1][0])


@pytest.mark.parametrize(
    ("column", "cell", "fault"),
    [
        ("v", [1.0, 2.0], "the list has a length of 2; send a list of 3 numbers"),
        ("v", [], "the list has a length of 0"),
        ("v", [1.0, None, 2.0], "the list holds null"),
        ("v", [1.0, "2", 3.0], "the list holds '2'"),
        ("v", 4, "4 is not a list"),
        ("t", ["a", 1], "the list holds 1; send a list of strings"),
        ("t", "a", "'a' is not a list"),
    ],
)
@pytest.mark.parametrize("row", [0, 6])
def test_a_bad_cell_is_refused_by_its_row(client, card, column, cell, fault, row):
    rows = FRAME[:40].to_dicts()
    rows[row][column] = cell
    replies = [
        client.post("/train", json={"features": rows, "target": "y"}),
        scored(client, card, rows),
    ]
    if column == "v" and "'2'" not in fault and cell != 4:
        replies.append(send(client, "/train", pl.DataFrame(rows), "parquet", target="y"))
    for reply in replies:
        assert refusal(reply) == (422, "invalid_value")
        assert f"column '{column}', row {row + 1}: {fault}" in reply.json()["error"]["message"]
    reported = scored(client, card, rows, on_error="report").json()
    assert [error["row"] for error in reported["errors"]] == [row + 1]


def test_a_null_is_a_blank(client, card):
    reply = scored(client, card, {"v": None, "t": None}, explain=True).json()
    assert reply["explanations"][0]["contributions"] == pytest.approx({"v": 0, "t": 0})
    assert reply["notices"][0]["columns"] == ["v", "t"]

    gaps = np.arange(1200) % 4 == 0
    frame = FRAME.select("y", v=pl.when(~pl.Series(gaps)).then("v"))
    card = fitted(client, frame, "parquet", target="y")
    assert card["terms"][-1] == "v is missing"
    share = scored(client, card, {"v": None}).json()["probabilities"]
    assert share == pytest.approx([LABELS[gaps].mean()])
