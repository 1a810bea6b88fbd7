"""The formats over real HTTP, as far as the model and its predictions."""

import csv
import gzip

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm

from app.edge.bodies import IN_MEMORY_BYTES
from tests.formats.reading import MEDIA, written


def post(client, path, body, format, **options):
    return client.post(path, content=body, params=options, headers={"content-type": MEDIA[format]})


def test_every_format_gives_the_model_that_statsmodels_does(client):
    random = np.random.default_rng(3)
    frame = pl.DataFrame(
        {
            "fee": random.normal(size=600),
            "member": random.random(600) < 0.5,
            "joined": pl.Series(random.integers(19_000, 20_000, 600)).cast(pl.Date),
            "postcode": random.choice(["01234", "90210"], 600),
            "left": random.choice(["no", "yes"], 600),
        }
    )
    days = pl.col("joined").to_physical()
    matrix = frame.select("fee", "member", days, pl.col("postcode") == "90210").cast(pl.Float64)
    reference = sm.Logit((frame["left"] == "yes").to_numpy(), sm.add_constant(matrix.to_numpy()))
    expected = reference.fit(disp=0)
    rows = frame.filter(postcode="90210").head(3)
    probabilities = expected.predict()[(frame["postcode"] == "90210").to_numpy()][:3]
    for format in MEDIA:
        card = post(client, "/train", written(frame, format), format, target="left").json()
        assert card["terms"] == ["intercept", "fee", "member", "joined", "postcode=90210"]
        assert card["coefficients"][0] == pytest.approx(expected.params, rel=1e-6)
        reply = post(client, "/predict", written(rows, format), format, model_id=card["model_id"])
        assert reply.json()["probabilities"] == pytest.approx(probabilities, rel=1e-6)


def test_a_scored_file_keeps_its_ids(client):
    body = "x;y\n" + "0,5;a\n" * 3 + "0,5;b\n1,5;a\n" + "1,5;b\n" * 3
    card = post(client, "/train", body, "csv", target="y").json()
    reply = client.post(
        "/predict",
        files={"file": ("new.csv", "id,x\n007,1.5\n008,0.5\n")},
        params={"model_id": card["model_id"], "keep": "id"},
        headers={"accept": "text/csv"},
    )
    rows = list(csv.DictReader(reply.text.splitlines()))
    assert [(row["id"], row["prediction"]) for row in rows] == [("007", "b"), ("008", "a")]
    assert [float(row["probability"]) for row in rows] == pytest.approx([0.75, 0.25])


@pytest.mark.parametrize("cell", ["inf", "1e999"])
def test_an_infinite_cell_is_refused(client, cell):
    reply = post(client, "/train", f"x,y\n1.5,0\n2.5,1\n{cell},0\n", "csv", target="y")
    assert (reply.status_code, reply.json()["error"]["code"]) == (422, "not_finite")


@pytest.mark.parametrize("format", [*MEDIA, "feather"])
def test_a_body_on_disk_reads_as_a_small_one(client, format):
    noise = np.random.default_rng(0).bytes(IN_MEMORY_BYTES * 2).hex()
    size = len(noise) // 80
    frame = pl.DataFrame(
        {
            "x": [0, 0, 0, 0, 1, 1, 1, 1] * 10,
            "y": [0, 0, 0, 1, 0, 1, 1, 1] * 10,
            "note": [f"n{noise[row * size : (row + 1) * size]}" for row in range(80)],
        }
    )
    body = frame.write_ipc(None).getvalue() if format == "feather" else written(frame, format)
    assert len(body) > IN_MEMORY_BYTES
    media = {"content-type": MEDIA.get(format, MEDIA["arrow"])}
    for way in (
        {"content": body, "headers": media},
        {"content": gzip.compress(body, 0), "headers": media | {"content-encoding": "gzip"}},
        {"files": {"file": (f"rows.{format}", body)}},
    ):
        model = client.post("/train?target=y", **way).json()["model_id"]
        found = client.post(f"/predict?model_id={model}", **way).json()["probabilities"]
        assert found == pytest.approx(([0.25] * 4 + [0.75] * 4) * 10)


def test_force_goes_wherever_other_options_do(client):
    rows = {"name": "forced-in-body", "features": [[1], [2], [3], [4]]}
    assert client.post("/train", json=rows | {"labels": [0, 1, 0, 1]}).json()["version"] == 1
    rows["labels"] = list("abab")
    assert client.post("/train", json=rows).status_code == 409
    card = client.post("/train", json=rows | {"force": True}).json()
    assert (card["version"], "force" in card["options"]) == (2, False)
    form = {"name": rows["name"], "target": "y", "force": "true"}
    upload = {"file": ("rows.csv", "x,y\n1,p\n2,q\n3,p\n4,q\n")}
    assert client.post("/train", data=form, files=upload).json()["version"] == 3


def test_many_records_read_as_few_do(client):
    rows = [{"x": i % 7, "late": i % 3, "y": i % 5 < 2} for i in range(1300)]
    rows[700]["x"], rows[1200]["late"] = None, "2"
    whole = client.post("/train", json={"features": rows, "target": "y", "l2": 1}).json()
    assert whole["terms"] == ["intercept", "x", "x is missing", "late"]

    def score(records):
        return client.post("/predict", json={"model_id": whole["model_id"], "features": records})

    apart = [
        p for at in range(0, 1300, 100) for p in score(rows[at : at + 100]).json()["probabilities"]
    ]
    assert score(rows).json()["probabilities"] == apart
    del rows[1100]["x"]
    assert "row 1101 lacks 'x'" in score(rows).json()["error"]["message"]


def test_a_file_that_lost_its_line_breaks_says_how(client):
    headers = {"content-type": "text/csv"}
    reply = client.post("/train?target=y", content=b"x,y1,02,1", headers=headers)
    assert (reply.status_code, "--data-binary" in reply.text) == (422, True)
