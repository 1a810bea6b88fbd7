"""What a batch job can ask of /predict, over real HTTP."""

import csv
import io
import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from app.schemas.predict import PredictResponse

WEIGHTS = np.array([0.5, -2.0, 1.0])
NAMES = ["a", "100%s", "=c"]
PARQUET = "application/vnd.apache.parquet"


def frame(rows, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(rows, 3)).round(3), columns=NAMES)


@pytest.fixture(scope="module")
def card(service):
    rows = frame(300).assign(plan=np.tile(["p", "q"], 150))
    labels = np.random.default_rng(1).random(300) < expit(rows[NAMES] @ WEIGHTS)
    body = {"features": rows.to_dict("records"), "labels": np.where(labels, "yes", "no").tolist()}
    return service.client.post("/train", json=body | {"threshold": 0.4}).json()


def expected(card, rows):
    intercept, *slopes, plan = card["coefficients"][0]
    return expit(intercept + rows[NAMES].to_numpy(float) @ slopes + plan * (rows["plan"] == "q"))


def score(client, card, body, media="text/csv", accept="*/*", **options):
    if not isinstance(body, str | bytes):
        body, media = json.dumps({"features": body}), "application/json"
    headers = {"content-type": media, "accept": accept}
    params = {"model_id": card["model_id"], **options}
    return client.post("/predict", content=body, params=params, headers=headers)


def checked(reply):
    assert reply.status_code == 200, reply.text
    PredictResponse.model_validate_json(reply.content, strict=True)
    return reply.json()


def test_the_reply_says_which_class_and_threshold(client, card):
    row = {**dict.fromkeys(NAMES, 0), "plan": "p"}
    reply = checked(score(client, card, row))
    assert (reply["positive"], reply["threshold"]) == ("yes", 0.4)
    assert checked(score(client, card, row, threshold=0.9))["threshold"] == 0.9


@pytest.mark.parametrize("orient", ["split", "list", "dict"])
def test_the_forms_of_pandas_train_and_score_as_records_do(client, card, orient):
    rows = frame(40, 2).assign(plan=np.tile(["q", "p"], 20)).set_axis(range(40, 0, -1))
    found = checked(score(client, card, rows[rows.columns[::-1]].to_dict(orient)))
    assert found["probabilities"] == pytest.approx(expected(card, rows).tolist())
    rows["y"] = np.arange(40) % 3 == 0
    cards = [
        client.post("/train", json={"features": rows.to_dict(form), "target": "y"}).json()
        for form in (orient, "records")
    ]
    assert cards[0]["terms"] == cards[1]["terms"]
    assert cards[0]["coefficients"][0] == pytest.approx(cards[1]["coefficients"][0])


@pytest.mark.parametrize(
    ("features", "words"),
    [
        ({"columns": ["a", "b"], "data": [[1, 2, 3]]}, "`columns` has 2 names"),
        ({"columns": ["a", "a"], "data": [[1, 2]]}, "called 'a'"),
        ({"columns": ["a"], "data": [1, 2]}, "row 1 must be a list"),
        ({"columns": ["a"], "data": [{"a": 1}]}, "row 1 must be a list"),
        ({"columns": ["a"], "data": []}, "no rows"),
        ({"a": [1, 2], "plan": ["p"]}, "'plan' has 1 values"),
    ],
)
def test_a_misshapen_frame_is_refused(client, card, features, words):
    assert words in score(client, card, features).json()["error"]["message"]


def test_kept_cells_come_back_as_they_came(client, card):
    rows = frame(2).assign(plan="p", id=["007", None], n=[2**60, 5])
    records = json.loads(rows.to_json(orient="records"))
    reply = checked(score(client, card, records, keep=["n", "id"]))
    assert reply["kept"] == {"n": [2**60, 5], "id": ["007", None]}
    split = {"columns": [*NAMES, "plan", "n"], "data": [[0, 0.5, 1, None, 2**60 + 1]]}
    assert checked(score(client, card, split, keep="n"))["kept"] == {"n": [2**60 + 1]}
    reply = checked(score(client, card, rows.to_csv(), keep=["n", "id", "a"]))
    assert reply["kept"] == {"n": [str(2**60), "5"], "id": ["007", None], "a": ["0.126", "0.105"]}
    assert reply["probabilities"] == pytest.approx(expected(card, rows).tolist())


@pytest.mark.parametrize("form", ["dense", "sparse"])
@pytest.mark.parametrize("classes", [2, 3])
def test_reasons_are_the_largest_contributions(client, classes, form):
    matrix = (frame(60) * (frame(60, 1) > -0.5)).to_numpy()
    lines = [" ".join(f"{at}:{v}" for at, v in enumerate(row, 1) if v) for row in matrix]
    body, media = "".join(f"{at % classes} {x}\n" for at, x in enumerate(lines)), "text/x-libsvm"
    training = {"content": body, "headers": {"content-type": media}}
    if form == "dense":
        body = matrix.tolist()
        training = {"json": {"features": body, "labels": [at % classes for at in range(60)]}}
    card = client.post("/train?l2=1", **training).json()
    reply = checked(score(client, card, body, media, explain=True, reasons=2))
    table = csv.DictReader(
        score(client, card, body, media, "text/csv", reasons=2).text.splitlines()
    )
    lists = (reply["predictions"], reply["explanations"], reply["reasons"], table)
    for predicted, explanation, reasons, line in zip(*lists, strict=True):
        parts = explanation["contributions"]
        own = {name: v if classes == 2 else v[predicted] for name, v in parts.items()}
        top = sorted(own.items(), key=lambda item: -abs(item[1]))[:2]
        assert [(reason["column"], reason["value"]) for reason in reasons] == top
        named = [(line[f"reason_{n}"], line[f"reason_{n}_value"]) for n in (1, 2)]
        assert [(name, float(value)) for name, value in named if name] == top


GOOD = {"a": 1, "100%s": 2, "=c": 3, "plan": "p"}
BAD = [
    (GOOD | {"a": "many"}, "'many' is not a number"),
    (GOOD | {"a": [1]}, "list"),
    (GOOD | {"a": 1e308, "100%s": -1e308}, "too large"),
    (GOOD | {"plan": "gold"}, "strict"),
    ({"a": 1}, "lacks"),
    ([1, 2, 3, "p"], "must be an object"),
]


@pytest.mark.parametrize("media", ["application/json", "application/x-ndjson"])
def test_bad_rows_are_reported_and_the_rest_scored(client, card, media):
    rows = [row for bad, _ in BAD for row in (GOOD, bad)]
    body = json.dumps(rows) if media == "application/json" else "\n".join(map(json.dumps, rows))
    options = {"strict": True, "explain": True, "reasons": 1}
    assert score(client, card, body, media, **options).status_code == 422
    reply = checked(score(client, card, body, media, on_error="report", **options))
    alone = checked(score(client, card, GOOD, **options))
    for name in ("predictions", "probabilities", "explanations", "reasons"):
        assert reply[name] == [alone[name][0], None] * len(BAD)
    assert [error["row"] for error in reply["errors"]] == list(range(2, 13, 2))
    for error, (_, words) in zip(reply["errors"], BAD, strict=True):
        assert words in error["message"]
        assert f"row {error['row']}" in error["message"]
    assert reply["notices"] == []


@pytest.mark.parametrize("accept", ["application/json", "text/csv", PARQUET])
def test_every_row_may_be_bad(client, card, accept):
    reply = score(client, card, [[1], [1, 2]], accept=accept, on_error="report", reasons=1)
    if accept == "application/json":
        assert (checked(reply)["predictions"], len(reply.json()["errors"])) == ([None, None], 2)
    else:
        table = (pd.read_csv if accept == "text/csv" else pd.read_parquet)(
            io.BytesIO(reply.content)
        )
        assert table["probability"].isna().tolist() == table["error"].notna().tolist() == [True] * 2


@pytest.mark.parametrize("good", [[0, 0, 0, "p"], dict.fromkeys(NAMES, 0) | {"plan": "p"}])
def test_a_bad_first_row_does_not_make_one_vector_of_all(client, card, good):
    reply = checked(score(client, card, [None, good, 7, good], on_error="report"))
    assert [error["row"] for error in reply["errors"]] == [1, 3]
    assert reply["probabilities"][1::2] == [pytest.approx(expit(card["coefficients"][0][0]))] * 2


def test_what_is_no_rows_fault_is_still_refused(client, card):
    assert score(client, card, "a\n1\n", on_error="report").status_code == 422
    assert score(client, card, GOOD, on_error="report", interval=True).status_code == 422


@pytest.fixture(scope="module")
def long():
    """More than one block of text, and several batches once it is explained."""
    rows = frame(120_000, 3).assign(plan="p", id=np.arange(120_000), pad="x" * 50)
    rows.loc[[2, 119_000], "plan"] = "gold"
    lines = rows.to_csv(index=False).splitlines()
    lines[110_001] = lines[110_001].replace(",p,", ",p,q,")
    lines[115_001] = "n.a." + lines[115_001]
    return rows, "\n".join([*lines, ",,,,,\n"])


def test_a_bad_row_far_down_is_refused_by_its_number(client, card, long):
    for text, row in ((long[1], 110_001), (long[1].replace(",p,q,", ",p,"), 115_001)):
        reply = score(client, card, text, accept="text/csv")
        assert (reply.status_code, f"row {row}" in reply.json()["error"]["message"]) == (422, True)


def test_many_batches_make_one_reply(client, card, long):
    rows, text = long
    usual = ~rows["id"].isin([2, 110_000, 115_000, 119_000])
    options = {"on_error": "report", "keep": "id", "reasons": 1}
    reply = score(client, card, text, **options).json()
    found = np.array(reply["probabilities"], float)
    np.testing.assert_allclose(found[usual], expected(card, rows)[usual], rtol=1e-9)
    assert np.flatnonzero(np.isnan(found)).tolist() == [110_000, 115_000]
    assert [error["row"] for error in reply["errors"]] == [110_001, 115_001]
    assert reply["kept"]["id"][-1] == "119999"
    assert len(reply["reasons"]) == len(reply["predictions"]) == len(reply["kept"]["id"]) == 120_000
    assert [notice["code"] for notice in reply["notices"]] == ["dropped_rows", "unseen_level"]
    assert "2 rows have" in reply["notices"][1]["message"]
    assert "rows 3, 119001." in reply["notices"][1]["message"]
    for accept, read in (("text/csv", pd.read_csv), (PARQUET, pd.read_parquet)):
        answer = score(client, card, text, accept=accept, **options)
        assert answer.headers["x-notices"] == "dropped_rows, unseen_level"
        assert answer.headers["x-errors"] == "2"
        table = read(io.BytesIO(answer.content))
        np.testing.assert_allclose(table["probability"], found, rtol=1e-9)
        assert table["error"].dropna().tolist() == [error["message"] for error in reply["errors"]]
        assert table["notices"].dropna().to_dict() == dict.fromkeys(
            [2, 119_000], "unseen_level: plan"
        )


@pytest.mark.parametrize(
    ("accept", "media"),
    [
        ("text/csv;q=0", "application/json"),
        ("text/csv; q=0.0, */*", "application/json"),
        ("text/csv;q=0.2, application/json;q=0.5", "application/json"),
        ("application/json;q=0.1, text/csv;q=0.9", "text/csv"),
        ("application/json, text/csv", "application/json"),
        ("TEXT/CSV;charset=utf-8, application/json", "text/csv"),
        ("*/*, text/csv", "text/csv"),
        ("text/*", "text/csv"),
        ("text/html, application/xml;q=0.9, */*;q=0.8", "application/json"),
        ("text/plain", "application/json"),
        (PARQUET, PARQUET),
    ],
)
def test_accept(client, card, accept, media):
    assert score(client, card, GOOD, accept=accept).headers["content-type"].startswith(media)
