"""A sparse model follows the columns in use, however high their indices."""

import numpy as np
import pytest

from tests.service.fits import fresh_name, refusal

LIBSVM = {"content-type": "text/x-libsvm"}


def lines(indices, seed=0):
    rng = np.random.default_rng(seed)
    rows = rng.integers(0, 3, (60, len(indices)))
    pairs = (" ".join(f"{i}:{v}" for i, v in zip(indices, row, strict=True) if v) for row in rows)
    labels = (rows[:, 0] > rng.logistic(1, size=60)).astype(int)
    return "\n".join(map("{} {}".format, labels, pairs))


def send(client, path, text, **query):
    return client.post(path, content=text, headers=LIBSVM, params=query or None)


@pytest.mark.parametrize("first", [0, 1])
def test_it_is_the_model_of_the_same_columns_side_by_side(client, first):
    wide, narrow = [first, 70, 4_999_000], [1, 2, 3]
    card, twin = (send(client, "/train", lines(each)).json() for each in (wide, narrow))
    assert [feature["name"] for feature in card["features"]] == [f"x{i}" for i in wide]
    assert card["coefficients"] == twin["coefficients"]
    document = client.get(card["links"]["export"]).content
    assert len(document) < 10_000
    links = client.post("/models", content=document).json()["links"]

    expected = send(client, twin["links"]["predict"], lines(narrow, 1)).json()["probabilities"]
    with_others = lines(wide, 1).replace("\n", " 55:9\n")
    assert send(client, links["predict"], with_others).json()["probabilities"] == expected
    found = send(client, links["evaluate"], lines(wide)).json()["log_loss"]
    assert found == pytest.approx(card["metrics"]["training"]["log_loss"])
    beyond = send(client, links["predict"], "1 4999001:1")
    assert refusal(beyond) == (422, "wrong_feature_count")


def test_sparse_json_and_vectors_keep_the_training_width(client):
    card = send(client, "/train", lines([5, 70, 20_000]), exclude="x9").json()
    vector = np.eye(1, 20_000, 69)[0].tolist()
    sparse = {"shape": [1, 20_000], "indptr": [0, 1], "indices": [69], "data": [1]}
    expected = 1 / (1 + np.exp(-sum(card["coefficients"][0][::2])))
    for body in ({"sparse": sparse}, {"features": vector}, {"features": [vector, vector]}):
        reply = client.post(card["links"]["predict"], json=body).json()
        assert reply["probabilities"][0] == pytest.approx(expected)
    for body in ({"sparse": sparse | {"shape": [1, 70]}}, {"features": [0, 0, 1, 0]}):
        reply = client.post(card["links"]["predict"], json=body)
        assert refusal(reply) == (422, "wrong_feature_count")


def test_a_retrain_may_use_other_indices_but_not_another_width(client):
    name = fresh_name()
    send(client, "/train", lines([1, 70, 20_000]), name=name)
    assert send(client, "/train", lines([1, 8, 9, 20_000]), name=name).json()["version"] == 2
    shorter = send(client, "/train", lines([1, 8, 19_000]), name=name)
    assert refusal(shorter) == (409, "breaking_change")
