"""Tables in, cards and probabilities out, over HTTP."""

import numpy as np
import pytest

from tests.formats.reading import delimited
from tests.formats.test_served import post

# A quarter are 1 among the first four, and three quarters among the last.
QUARTERS = [1, 0, 0, 0, 1, 1, 1, 0]


def table(**columns):
    return delimited([list(columns), *zip(*columns.values(), strict=True)])


def outcomes(values, seed=0):
    """Labels that grow likelier with `values`."""
    scores = (values - np.mean(values)) / np.std(values)
    return (2 * scores + np.random.default_rng(seed).logistic(size=len(values)) > 0).astype(int)


class Trained:
    def __init__(self, client, body, format="csv", **options):
        reply = post(client, "/train", body, format, **{"target": "y", **options})
        assert reply.status_code == 201, reply.text
        self.client, self.card = client, reply.json()
        self.types = {f["name"]: f["type"] for f in self.card["features"] if f.get("used", True)}
        self.terms = dict(zip(self.card["terms"], self.card["coefficients"][0], strict=True))

    def notice(self, code):
        """The messages that have this code."""
        return " ".join(n["message"] for n in self.card["notices"] if n["code"] == code)

    def ask(self, *rows, **options):
        body = {"model_id": self.card["model_id"], "features": list(rows), **options}
        return self.client.post("/predict", json=body).json()

    def at(self, name, value):
        """The probability for one cell, which must be the same however it is sent."""
        (alone,) = self.ask({name: value}, strict=True)["probabilities"]
        text = table(other=["a"], **{name: [str(value).lower() if value is True else value]})
        filed = post(self.client, "/predict", text, "csv", model_id=self.card["model_id"]).json()
        for reply in (filed, self.ask({name: value}, {name: value})):
            assert reply["probabilities"][0] == pytest.approx(alone)
        if len(self.card["features"]) == 1:
            assert self.ask([value])["probabilities"] == pytest.approx([alone])
        return alone
