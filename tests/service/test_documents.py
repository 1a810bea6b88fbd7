"""The card, export and import."""

import copy
import json
import math
import random

import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression

from app.schemas.models import ModelCard
from tests.service.fits import fresh_name, refusal, shares, train

PLAIN = {"classes": [0, 1], "features": ["a", "b"], "coefficients": [[0, 1, 2]]}


def table(classes=("no", "yes")):
    pick = random.Random(0)
    return [
        {
            "id": row,
            "age": None if row % 11 == 0 else pick.gauss(40, 9),
            "fee": 1e9 + pick.gauss(0, 5),
            "plan": pick.choice(["basic", "Pro", "<b>\0", None]),
            "y": pick.choice(classes),
        }
        for row in range(400)
    ]


FITS = {
    "mixed": {"features": table(), "inference": True, "folds": 3},
    "curved": {"features": table(), "exclude": ["plan"], "degree": 3, "l2": 1},
    "softmax": {"features": table([1, 2, 3]), "multiclass": "softmax", "l1": 0.5},
}


@pytest.fixture(scope="module", params=FITS)
def exported(request, service):
    card = train(service.client, FITS[request.param] | {"target": "y"})
    return card, service.client.get(card["links"]["export"]).content


def imported(client, document, **query):
    reply = client.post("/models", json=document, params=query)
    assert reply.status_code == 201, reply.text
    return reply.json()


def predict(client, ref, rows, **options):
    return client.post("/predict", json={"model_id": ref, "features": rows, **options})


def test_the_card(client):
    card = train(client, shares(l2=0))
    ModelCard.model_validate(card)
    assert card.keys() == ModelCard.model_fields.keys()
    assert card["features"] == [{"name": "x1", "type": "number"}]
    assert card["terms"] == ["intercept", "x1"]
    assert card["coefficients"] == [pytest.approx([-math.log(3), 2 * math.log(3)])]
    assert (card["options"]["l2"], card["options"]["solver"]) == (0, "auto")
    assert card["metrics"]["cross_validated"] is card["inference"] is None


@pytest.mark.parametrize("path", ["/train", "/models"])
def test_the_prefilled_examples_succeed(client, path):
    content = client.get("/openapi.json").json()["paths"][path]["post"]["requestBody"]["content"]
    for example in content["application/json"]["examples"].values():
        reply = client.post(path, json=example["value"], params={"force": True})
        assert (reply.status_code, reply.json()["notices"]) == (201, [])


def test_export_and_import_round_trip_exactly(client, exported):
    card, document = exported
    again = client.post("/models", content=document).json()
    assert client.get(again["links"]["export"]).content == document
    own = ("model_id", "created_at", "links")
    assert again | {key: card[key] for key in own} == card
    rows = [*table()[:30], {"age": 1, "fee": None, "plan": "new"}]
    replies = [predict(client, c["model_id"], rows).json() for c in (card, again)]
    assert replies[0] | {"model_id": None} == replies[1] | {"model_id": None}


def test_no_training_value_is_stored(exported):
    assert not any(repr(row["age"]).encode() in exported[1] for row in table() if row["age"])


@pytest.mark.parametrize("classes", [2, 3])
def test_coefficients_from_scikit_learn(client, classes):
    iris = load_iris()
    rows, labels = iris.data[: 50 * classes], iris.target[: 50 * classes]
    fitted = LogisticRegression(max_iter=500).fit(rows, labels)
    document = {
        "classes": fitted.classes_.tolist(),
        "multiclass": "softmax",
        "features": iris.feature_names,
        "coefficients": np.column_stack([fitted.intercept_, fitted.coef_]).tolist(),
    }
    card = imported(client, document, name=fresh_name())
    reply, expected = (
        predict(client, card["name"], rows.tolist()).json(),
        fitted.predict_proba(rows),
    )
    if classes == 2:
        np.testing.assert_allclose(reply["probabilities"], expected[:, 1], rtol=1e-10)
    else:
        np.testing.assert_allclose(reply["class_probabilities"], expected, rtol=1e-10)
    assert client.get(card["links"]["report"]).status_code == 200


def test_hand_written_terms_may_come_in_any_order_and_omit_a_baseline(client):
    document = {
        "classes": ["no", "yes"],
        "features": [{"name": "plan", "type": "category", "levels": ["a", "b"]}, "age"],
        "terms": ["intercept", "age", "plan=b"],
        "coefficients": [[-1, 0.5, 2]],
    }
    rows = [{"age": 2, "plan": "a"}, {"age": 4, "plan": "b"}]
    reply = predict(client, imported(client, document)["model_id"], rows).json()
    assert reply["probabilities"] == pytest.approx([0.5, 1 / (1 + math.exp(-3))])


def test_a_wide_model_is_reported_on_in_a_child(client):
    names = [f"word {n}" for n in range(20_000)]
    document = {"classes": [0, 1], "features": names, "coefficients": [[0] * 20_000 + [3]]}
    model_id = imported(client, document)["model_id"]
    reply = client.get(f"/models/{model_id}/report")
    assert "word 19999" in reply.text
    assert model_id in reply.headers["content-disposition"]
    assert "default-src 'none'" in reply.headers["content-security-policy"]


def category(*levels):
    return {"name": "b", "type": "category", "levels": levels}


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"format_version": 99}, "format_version"),
        ({"coeficients": []}, "did you mean 'coefficients'"),
        ({"coefficients": [[1, 2]]}, "1 list of 3 numbers"),
        ({"coefficients": [[1, "2", 3]]}, "coefficients[0][1]"),
        ({"coefficients": [[1, math.inf, 3]]}, "finite"),
        ({"classes": [1, 1.0]}, "repeats"),
        ({"classes": [0, "a"]}, "all text"),
        ({"classes": [0, 1, 2]}, "multiclass"),
        ({"features": ["a", "a"]}, "repeats the name"),
        ({"features": ["a", {"name": "b", "centre": 3}]}, "weights"),
        ({"features": ["a", category("x", "x")]}, "repeats a level"),
        ({"terms": ["intercept", "a", "c"]}, "'c'"),
        ({"weights": [[0, 1, 3]]}, "disagrees"),
        ({"features": list("abcdefgh"), "degree": 100}, "LOGITD_MAX_TERMS"),
    ],
)
def test_a_faulty_document_is_refused_by_name(client, change, words):
    reply = client.post("/models", content=json.dumps(PLAIN | change))
    assert reply.status_code == 422
    assert words in reply.json()["error"]["message"]


def places(value, path=()):
    yield path
    if isinstance(value, dict):
        for key, item in value.items():
            yield from places(item, (*path, key))
    elif isinstance(value, list) and value:
        yield from places(value[-1], (*path, -1))


def damage(document, path, replacement):
    document = parent = copy.deepcopy(document)
    for step in path[:-1]:
        parent = parent[step]
    if replacement is ...:
        del parent[path[-1]]
    else:
        parent[path[-1]] = replacement
    return document


ODD_VALUES = [..., None, [], {}, "", "x", True, 0, -1, 1, 10**30, 1e308, -1e308, 5e-324, math.nan]


def check_damage(client, document):
    """It is refused, or else it works everywhere."""
    reply = client.post("/models", content=json.dumps(document))
    if reply.status_code != 201:
        assert reply.status_code == 422, reply.text
        return
    card, rows = ModelCard.model_validate(reply.json()), table()[:5]
    assert client.get(card.links.report).status_code == 200
    for reply in (
        predict(client, card.model_id, rows, explain=True),
        client.post(card.links.evaluate, json={"features": rows}),
    ):
        assert reply.status_code in (200, 422), reply.text


def test_damage_never_earns_a_500(client, exported):
    document, pick = json.loads(exported[1]), random.Random(0)
    assert refusal(client.post("/models", content=exported[1][:-9])) == (422, "invalid_document")
    for path in pick.sample(list(places(document))[1:], 40):
        check_damage(client, damage(document, path, pick.choice(ODD_VALUES)))


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"classes": [1, 0]}, "classes"),
        ({"classes": [False, True]}, "classes"),
        ({"features": ["b", "a"]}, "feature 1"),
        ({"features": ["a", "c"]}, "new column 'c'"),
        ({"features": ["a", category("x")]}, "is a category"),
        ({"features": ["a"], "coefficients": [[0, 1]]}, "vectors of 1"),
    ],
)
def test_what_would_break_callers(client, change, reason):
    name = imported(client, PLAIN, name=fresh_name())["name"]
    reply = client.post("/models", json=PLAIN | change, params={"name": name})
    assert refusal(reply) == (409, "breaking_change")
    assert reason in reply.json()["error"]["message"]


def test_a_model_of_records_may_need_fewer_columns_but_not_more(client):
    body = {"features": table(), "target": "y", "name": fresh_name()}
    train(client, body)
    assert train(client, body | {"exclude": ["age"]})["version"] == 2
    assert refusal(client.post("/train", json=body)) == (409, "breaking_change")
