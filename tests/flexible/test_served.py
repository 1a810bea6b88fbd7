"""Flexible models over HTTP: what is stored says all that scoring does."""

import json
import random

import numpy as np
import pandas as pd
import pytest
from scipy.interpolate import RegularGridInterpolator
from scipy.special import expit, logit

from tests.flexible.test_fits import columns, crossed, labelled
from tests.formula.test_served import upload
from tests.service.fits import refusal, train
from tests.service.test_documents import ODD_VALUES, check_damage, damage, places, table


def made(rows, seed):
    frame = columns(rows, seed)
    hours = np.random.default_rng(seed).integers(20_000, size=rows)
    when = pd.Timestamp("2021-01-01") + pd.to_timedelta(hours, "h")
    frame = labelled(frame, crossed(frame) + 1.5 * (when.day_of_week >= 5), seed)
    return frame.assign(c=frame.c.mask(frame.index % 9 == 0), when=when)


FRAME, FRESH = made(4000, 0), made(120, 1)
FRESH.loc[:3, "a"], FRESH.loc[2:5, "plan"] = [-50, 50, 0, 1], "new"


@pytest.fixture(scope="module")
def card(service):
    reply = upload(service.client, "/train", FRAME, target="y", flexible=True, folds=2)
    assert reply.status_code == 201, reply.text
    return reply.json()


def scored(client, card, frame=FRESH, **options):
    return upload(client, "/predict", frame, model_id=card["model_id"], **options).json()


def place_on(axis, feature):
    """Each fresh row's place among an axis's knots, as the manual describes it."""
    values, knots = FRESH[feature["name"]], axis["knots"]
    if feature["type"] == "category":
        chosen = {feature["levels"][int(slot)]: place for place, slot in enumerate(knots)}
        return values.map(chosen).fillna(len(knots))
    if axis["part"]:
        values = getattr(values.dt, axis["part"].replace("weekday", "day_of_week")) + (
            axis["part"] == "weekday"
        )
    elif feature["type"] == "date":
        values = (values - pd.Timestamp(0)) / pd.Timedelta(days=1)
    return np.nan_to_num(np.interp(values, knots, range(len(knots))), nan=len(knots))


def test_scores_are_the_documents_tables_interpolated(client, card):
    document = client.get(card["links"]["export"]).json()
    (_, group), features = document["groups"], document["features"]
    (intercept,), levels, rest = np.split(document["weights"][0], [1, 4])
    plan = next(feature for feature in features if feature["name"] == "plan")
    by_level = dict(zip(plan["levels"], levels, strict=True))
    score = intercept + FRESH.plan.map(by_level).fillna(levels @ plan["shares"])
    for spline in group["splines"]:
        axes = [group["axes"][index] for index in spline]
        shape = [len(axis["shares"]) for axis in axes]
        values, rest = np.split(rest, [np.prod(shape)])
        where = np.transpose([place_on(axis, features[axis["column"]]) for axis in axes])
        score += RegularGridInterpolator(list(map(range, shape)), values.reshape(shape))(where)
    assert {"weekday(when) at 6", "c is missing"} < set(card["terms"])
    assert sum(len(spline) == 2 for spline in group["splines"]) >= 2
    assert scored(client, card)["probabilities"] == pytest.approx(expit(score), abs=1e-12)


def test_a_record_scores_exactly_as_it_does_in_a_file(client, card):
    records = json.loads(FRESH[:10].astype({"when": str}).to_json(orient="records"))
    rounded = pd.concat([pd.DataFrame(records)] * 10)
    alone = [
        client.post("/predict", json={"model_id": card["model_id"], "features": [record]}).json()
        for record in records
    ]
    assert [r["probabilities"][0] for r in alone] == scored(client, card, rounded)["probabilities"][
        :10
    ]


def test_explain_adds_up_by_column(client, card):
    reply = scored(client, card, explain=True)
    found = reply["explanations"]
    assert set(found[0]["contributions"]) == {"a", "b", "c", "d", "plan", "when"}
    total = [row["baseline"] + sum(row["contributions"].values()) for row in found]
    assert total == pytest.approx(logit(reply["probabilities"]), abs=1e-9)


def test_folds_measure_it_on_rows_that_it_did_not_see(card):
    losses = [card["metrics"][kind]["log_loss"] for kind in ("training", "cross_validated")]
    assert losses[0] < losses[1] < losses[0] + 0.05


def test_export_and_import(client, card):
    document = client.get(card["links"]["export"]).content
    copy = client.post("/models", content=document).json()
    assert client.get(copy["links"]["export"]).content == document
    assert scored(client, copy)["probabilities"] == scored(client, card)["probabilities"]


@pytest.mark.parametrize("options", [{"flexible": True}, {"formula": "y ~ s(age) + plan"}])
def test_damaged_groups_never_earn_a_500(client, options):
    rows = [
        row | {"y": ((row["age"] or 0) > 40) == (row["plan"] == "Pro") or row["id"] % 7 == 0}
        for row in table()
    ]
    card = train(client, {"features": rows, "target": "y", **options})
    document = client.get(card["links"]["export"]).json()
    paths = [path for path in places(document) if path[:1] == ("groups",)]
    pick = random.Random(0)
    for path in pick.choices(paths, k=25):
        check_damage(client, damage(document, path, pick.choice(ODD_VALUES)))


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"flexible": True, "l2": 1, "degree": 2}, "leave out l2, degree"),
        ({"flexible": True, "inference": True}, "leave out inference"),
        ({"max_interactions": 3}, "is for flexible=true"),
    ],
)
def test_options_that_clash(client, options, named):
    reply = upload(client, "/train", FRAME[:50], target="y", **options)
    assert refusal(reply) == (422, "invalid_option")
    assert named in reply.text
