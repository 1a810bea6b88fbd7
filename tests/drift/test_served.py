"""`out_of_range`, the drift routes, the report and the metrics, over HTTP."""

import io
import json

import numpy as np
import polars as pl
import pytest

from tests.edge.watching import samples
from tests.service.fits import fresh_name, refusal, train
from tests.service.releases import FIXTURES


def customers(rows, seed=0):
    rng = np.random.default_rng(seed)
    fee = rng.uniform(20, 120, rows).round(2)
    columns = {
        "fee": fee,
        "plan": rng.choice(["basic", "pro"], rows),
        "joined": np.datetime64("2024-01-01") + rng.integers(0, 700, rows),
        "y": np.where(rng.logistic(size=rows) < (fee - 70) / 20, "left", "stayed"),
    }
    return pl.DataFrame(columns).with_columns(pl.col("joined").cast(pl.String))


def upload(frame):
    return {"files": {"file": ("rows.csv", frame.write_csv())}}


def by_name(reply):
    assert reply.status_code == 200, reply.text
    return {column["name"]: column for column in reply.json()["columns"]}


ROW = {"fee": 50, "plan": "pro", "joined": "2024-06-01"}


@pytest.fixture
def name(client):
    return train(
        client, None, params={"target": "y", "name": fresh_name()}, **upload(customers(400))
    )["name"]


def test_values_out_of_range_are_noticed_or_refused(client, name):
    rows = [ROW, ROW | {"fee": 5000}, ROW | {"fee": 150}, ROW | {"joined": "1970-01-01"}]
    body = {"model_id": name, "features": rows}
    (found,) = client.post("/predict", json=body).json()["notices"]
    assert (found["code"], found["columns"]) == ("out_of_range", ["fee", "joined"])
    assert "'fee': 5000; 'joined': '1970-01-01'): rows 2, 4." in found["message"]

    lines = client.post("/predict", json=body, headers={"accept": "text/csv"}).text.splitlines()
    notices = [line.split(",")[-1] for line in lines[1:]]
    assert notices == ["", "out_of_range: fee", "", "out_of_range: joined"]

    assert refusal(client.post("/predict?strict=true", json=body)) == (422, "out_of_range")
    reported = client.post("/predict?strict=true&on_error=report", json=body).json()
    assert [error["row"] for error in reported["errors"]] == [2, 4]
    assert client.get(f"/models/{name}/drift").json()["rows"] == 4 + 4 + 2


def test_a_percentage_sent_as_a_whole_number_is_noticed(client):
    text = "share,y\n" + "".join(f"{4 * n}%,{n % 3 // 2}\n" for n in range(1, 10))
    model_id = train(client, None, params={"target": "y"}, files={"file": text})["model_id"]
    for value, codes in ((12, ["out_of_range"]), ("12%", []), (0.6, [])):
        reply = client.post("/predict", json={"model_id": model_id, "features": {"share": value}})
        assert [notice["code"] for notice in reply.json()["notices"]] == codes


def test_every_protocol_is_counted(client, name):
    assert client.get(f"/models/{name}/drift").json()["rows"] == 0
    assert 'id="drift"' not in client.get(f"/models/{name}/report").text
    inputs = [
        {"name": key, "shape": [1], "datatype": "FP64" if key == "fee" else "BYTES", "data": [cell]}
        for key, cell in (ROW | {"plan": "gold"}).items()
    ]
    cents = customers(97, seed=1).with_columns(pl.col("fee") * 100)
    replies = [
        client.post("/predict", json={"model_id": name, "features": ROW | {"fee": None}}),
        client.post(f"/v2/models/{name}/infer", json={"inputs": inputs}),
        client.post(f"/v1/models/{name}:predict", json={"instances": [ROW]}),
        client.post(f"/predict?model_id={name}", **upload(cents)),
    ]
    assert [reply.status_code for reply in replies] == [200] * 4
    client.post(f"/models/{name}/drift", **upload(cents))
    client.post(f"/models/{name}/evaluate", **upload(cents))

    reply = client.get(f"/models/{name}/drift?hours=1")
    drift, (fee, plan, _) = reply.json(), by_name(reply).values()
    assert (drift["rows"], drift["drifted"], drift["notices"]) == (100, ["fee"], [])
    assert (fee["missing_rate"], fee["out_of_range_rate"], plan["unseen_rate"]) == (
        0.01,
        0.97,
        0.01,
    )
    assert drift["score"]["psi"] > 1
    assert "fee <b>drifted</b>" in client.get(f"/models/{name}/report").text

    found = samples(client)
    kinds = {"rows": 100, "missing_cells": 1, "unseen_cells": 1, "out_of_range_cells": 97}
    assert {kind: found[f"logitd_name_{kind}_total", name] for kind in kinds} == kinds
    scored = replies[-1].json()
    own = scored["predictions"].count("left")
    assert own <= found["logitd_name_predictions_total", *sorted(["left", name])] <= own + 3
    assert 0 <= found["logitd_name_score_sum", name] - sum(scored["probabilities"]) <= 3
    client.delete(f"/names/{name}")
    assert not [key for key in samples(client) if name in key]


def test_a_file_in_any_format_gives_the_same_drift(client, name):
    rows, path = customers(300, seed=2), f"/models/{name}/drift"
    parquet = io.BytesIO()
    rows.write_parquet(parquet)
    drift = client.post(path, **upload(rows)).json()
    assert (drift["rows"], drift["drifted"]) == (300, [])
    assert client.post(path, json={"features": rows.to_dicts()}).json() == drift
    assert client.post(path, files={"file": ("a.parquet", parquet.getvalue())}).json() == drift

    spoilt = {"features": [ROW, ROW | {"fee": "lots"}]}
    assert refusal(client.post(path, json=spoilt)) == (422, "invalid_value")
    partial = client.post(f"{path}?on_error=report", json=spoilt).json()
    assert (partial["rows"], partial["notices"][0]["code"]) == (1, "dropped_rows")
    assert refusal(client.post(path, **upload(rows.drop("fee")))) == (422, "missing_column")
    assert client.get(f"{path}?hours=0").status_code == 422
    assert client.get("/models/no-such-model/drift").status_code == 404


def test_prose_vectors_and_tags_are_watched_by_length(client):
    def notes(words):
        return [
            {"note": f"{'good' if n % 2 else 'bad'} " * words + "x" * (n % 9), "n": n % 7}
            | {"place": [n % 5, n % 3], "tags": ["a", "b"][: 1 + n % 2]}
            for n in range(120)
        ]

    body = {"features": notes(8), "labels": [n % 2 for n in range(120)], "text": ["note"]}
    path = f"/models/{train(client, body)['model_id']}/drift"
    assert client.post(path, json={"features": notes(8)}).json()["drifted"] == []
    assert client.post(path, json={"features": notes(1)}).json()["drifted"] == ["note"]
    found = by_name(client.post(path, json={"features": [r | {"tags": None} for r in notes(8)]}))
    assert {
        key: column["missing_rate"] for key, column in found.items() if column["psi"] > 0.1
    } == {"tags": 1}


def test_a_model_without_histograms_gives_what_it_can(client, name):
    document = client.get(f"/models/{name}/export").json()
    del document["reference"]
    by_hand = {
        "classes": [0, 1],
        "features": [{"name": "fee", "mean": 1}],
        "coefficients": [[0, 1]],
    }
    rows = customers(200, seed=3).with_columns(pl.col("fee") * 100, plan=pl.lit("pro"))
    for given, drifted in ((document, {"fee", "plan"}), (by_hand, set())):
        path = f"/models/{client.post('/models', json=given).json()['model_id']}/drift"
        assert client.post(path, **upload(customers(200, seed=3))).json()["drifted"] == []
        reply = client.post(path, **upload(rows))
        assert set(reply.json()["drifted"]) == drifted
        assert [notice["code"] for notice in reply.json()["notices"]] == ["no_reference"]
        assert list(by_name(reply)["fee"].values()) == ["fee", None, 0, 0, None]


def test_a_document_of_format_1_says_what_it_lacks(client):
    document = json.loads((FIXTURES / "document-1.json").read_text())
    model_id = client.post("/models", json=document).json()["model_id"]
    drift = client.get(f"/models/{model_id}/drift").json()
    assert (drift["score"]["psi"], drift["notices"][0]["code"]) == (None, "no_reference")


@pytest.mark.parametrize(
    "fault",
    [{"name": "y"}, {"edges": [2, 1]}, {"bounds": [1, 0]}, {"counts": [-1]}, {"counts": [1] * 30}],
)
def test_a_damaged_reference_is_refused(client, name, fault):
    document = client.get(f"/models/{name}/export").json()
    document["reference"]["columns"][0] |= fault
    assert refusal(client.post("/models", json=document)) == (422, "invalid_document")
