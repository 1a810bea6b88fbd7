"""The requests that the drills send, and how they end."""

import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import numpy as np


def examples(seed: int, rows: int = 200, columns: int = 5) -> dict:
    """A training body. Each seed gives another model."""
    random = np.random.default_rng(seed)
    features = random.normal(size=(rows, columns)).round(6)
    scores = features @ random.normal(size=columns) / columns**0.5
    labels = (scores + random.logistic(size=rows) > 0).astype(int)
    return {"features": features.tolist(), "labels": labels.tolist()}


def question(ref: str, columns: int = 5) -> dict:
    return {"model_id": ref, "features": [[1.0] * columns]}


def predicts_as_its_card(client, card: dict) -> bool:
    """With every feature at 1, the log-odds are the sum of the acknowledged coefficients."""
    reply = client.post("/predict", json=question(card["model_id"], len(card["features"])))
    expected = 1 / (1 + np.exp(-sum(card["coefficients"][0])))
    return reply.status_code == 200 and abs(reply.json()["probabilities"][0] - expected) < 1e-12


def integrity(store: Path) -> str:
    with closing(sqlite3.connect(store / "logitd.sqlite")) as database:
        return database.execute("PRAGMA integrity_check").fetchone()[0]


def conclude(passed: bool) -> None:
    print("passed" if passed else "FAILED")
    sys.exit(not passed)
