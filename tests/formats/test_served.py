"""The formats over real HTTP, as far as the model and its predictions."""

import csv

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm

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
