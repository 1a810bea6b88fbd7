"""Formulas over HTTP, and the other things that a stored model's groups have to do."""

import json
import random

import numpy as np
import pytest

from tests.core.problems import mixed_frame
from tests.service.fits import refusal, train
from tests.service.test_documents import ODD_VALUES, check_damage, damage, places, table

FRAME = mixed_frame(400).assign(id=range(400), zip=["02134", "10001"] * 200)
FORMULA = 'y ~ age * plan + log(income) + C(zip, ref="10001") + offset(age/100)'
ROW = {"age": 30, "plan": "pro", "income": 2e4, "zip": "02134"}


def upload(client, path, frame, **query):
    return client.post(path, params=query, files={"file": ("a.csv", frame.to_csv(index=False))})


def predict(client, card, *rows, **options):
    return client.post("/predict", json={"model_id": card["model_id"], "features": rows, **options})


@pytest.fixture(scope="module")
def card(service):
    body = {"features": FRAME.to_dict("records"), "formula": FORMULA, "inference": True}
    return train(service.client, body)


def test_a_file_gives_the_same_model_and_its_other_columns_are_never_read(client, card):
    junk = ["1/2/2020", "3/4/2020"] * 200  # As a feature this is refused: day or month first?
    other = upload(client, "/train", FRAME.assign(junk=junk), formula=FORMULA).json()
    assert (other["terms"], other["notices"]) == (card["terms"], [])
    assert other["coefficients"][0] == pytest.approx(card["coefficients"][0])
    tested = [test["term"] for test in card["inference"]["term_tests"]]
    assert tested == ["age", "plan", "log(income)", "zip", "age:plan"]


def test_a_record_needs_only_the_columns_in_use_and_scores_as_the_card_reads(client, card):
    weight = dict(zip(card["terms"], card["coefficients"][0], strict=True))
    score = weight["intercept"] + weight["plan=pro"] + weight["zip=02134"] + 30 / 100
    score += 30 * (weight["age"] + weight["age:plan=pro"]) + np.log(2e4) * weight["log(income)"]
    assert predict(client, card, ROW).json()["probabilities"] == [
        pytest.approx(1 / (1 + np.exp(-score)))
    ]
    reply = predict(client, card, ROW, ROW | {"income": -1})
    assert refusal(reply) == (422, "invalid_value")
    assert "row 2" in reply.text


def test_export_import_and_the_report(client, card):
    document = client.get(card["links"]["export"]).content
    copy = client.post("/models", content=document).json()
    assert client.get(copy["links"]["export"]).content == document
    both = [predict(client, each, ROW).json()["probabilities"] for each in (card, copy)]
    assert both[0] == both[1]
    assert "y ~ age * plan + log(income)" in client.get(copy["links"]["report"]).text


def test_a_named_column_is_kept_although_it_looks_like_an_id(client):
    assert "id" not in upload(client, "/train", FRAME, formula="y ~ .").json()["terms"]
    assert "id" in upload(client, "/train", FRAME, formula="y ~ . + id").json()["terms"]


def test_drop_missing_keeps_the_words_among_numbers(client):
    ages = FRAME.age.astype(object).mask(FRAME.id % 10 == 0, "<18").mask(FRAME.id % 10 == 1)
    frame = FRAME.assign(age=ages)
    card = upload(client, "/train", frame, formula="y ~ age", drop_missing=True).json()
    assert (card["terms"], card["fit"]["rows"]) == (["intercept", "age", "age=<18"], 360)
    assert upload(client, "/predict", frame, model_id=card["model_id"]).status_code == 200


def test_the_boundary_is_shaded_where_a_transform_is_defined(client):
    frame = FRAME.assign(dose=FRAME.id + 0.01)
    card = upload(client, "/train", frame, formula="y ~ age + log(dose)").json()
    assert client.get(card["links"]["export"]).json()["boundary"]["y"]["lower"] <= 0
    assert '<path class="area' in client.get(card["links"]["report"]).text


@pytest.mark.parametrize("label", ["y", "cbind(y, 1 - y)"])
@pytest.mark.parametrize("names", [["y"], ["y", "age"]])
def test_the_base_rate_alone(client, names, label):
    card = train(client, {"features": FRAME[names].to_dict("records"), "formula": f"{label} ~ 1"})
    card = client.post("/models", content=client.get(card["links"]["export"]).content).json()
    assert client.get(card["links"]["report"]).status_code == 200
    assert predict(client, card, {}).json()["probabilities"] == [pytest.approx(FRAME.y.mean())]


@pytest.mark.parametrize("formula", ["y ~ log(income)", "cbind(y, id + 1 - y) ~ log(income)"])
def test_evaluate_finds_the_label_and_counts_rows_as_the_caller_does(client, formula):
    card = upload(client, "/train", FRAME, formula=formula).json()
    found = upload(client, card["links"]["evaluate"], FRAME).json()
    assert found["log_loss"] == pytest.approx(card["metrics"]["training"]["log_loss"])
    assert found["rows"] == card["fit"]["rows"] == card["metrics"]["training"]["rows"] == 400
    faulty = FRAME.assign(y=FRAME.y.mask(FRAME.id < 5), income=FRAME.income.mask(FRAME.id == 9, 0))
    assert "row 10," in upload(client, card["links"]["evaluate"], faulty).text


def test_a_plus_that_arrived_as_a_space_is_explained(client):
    reply = client.post("/train?formula=y~age+plan", files={"file": ("a.csv", "y,age,plan\n")})
    assert reply.status_code == 422
    assert "%2B" in reply.text


def test_damaged_groups_never_earn_a_500(client):
    body = {"features": table(), "formula": "y ~ plan * log(age) + fee + offset(age)"}
    document = client.get(train(client, body)["links"]["export"]).json()
    paths = [path for path in places(document) if path[:1] in [("groups",), ("offsets",)]]
    pick = random.Random(0)
    for path in pick.choices(paths, k=40):
        check_damage(client, damage(document, path, pick.choice([*ODD_VALUES, "plan", "age"])))
    document["groups"][-1]["factors"][0]["text"] = "exec(plan)"
    assert "].factors" in client.post("/models", content=json.dumps(document)).text


def test_null_is_refused_where_an_imported_number_has_no_mean(client):
    features = ["a", {"name": "b", "mean": 0}]
    document = {"classes": [0, 1], "features": features, "coefficients": [[0, 1, 2]]}
    card = client.post("/models", json=document).json()
    again = client.post("/models", content=client.get(card["links"]["export"]).content).json()
    for each in (card, again):
        assert predict(client, each, [0, None], explain=True).json()["probabilities"] == [0.5]
        reply = predict(client, each, [0, 0], [None, 0])
        assert refusal(reply) == (422, "missing_value")
        assert "row 2 has no value in column 'a'" in reply.text
