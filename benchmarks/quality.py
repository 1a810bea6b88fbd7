"""Held-out log loss of logitd's default model beside a tuned scikit-learn pipeline's."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from benchmarks import servers
from benchmarks.tables import print_table

SPLITS = 5
HELD_OUT = 0.25
ALLOWED_EXCESS = 0.02


def tuned_pipeline(training, held_out, target):
    """Set up as its user would: columns that are IDs are taken out first."""
    text = training.drop(columns=target).select_dtypes(exclude="number")
    features = training.columns.drop([target, *(name for name in text if text[name].is_unique)])
    numbers = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler())
    pipeline = make_pipeline(
        make_column_transformer(
            (numbers, make_column_selector(dtype_include="number")),
            remainder=OneHotEncoder(handle_unknown="ignore"),
        ),
        LogisticRegressionCV(
            Cs=20,
            l1_ratios=(0,),
            scoring="neg_log_loss",
            solver="newton-cg",
            use_legacy_attributes=False,
        ),
    ).fit(training[features], training[target])
    probabilities = pipeline.predict_proba(held_out[features])
    return log_loss(held_out[target], probabilities, labels=pipeline.classes_)


def default_model(client, training, held_out, target):
    def post(route, rows, **query):
        body, headers = rows.to_csv(index=False), {"Content-Type": "text/csv"}
        reply = client.post(route, params=query, content=body, headers=headers)
        if not reply.is_success:
            raise SystemExit(reply.text)
        return reply.json()

    card = post("/train", training, target=target)
    reply = post("/predict", held_out.drop(columns=target), model_id=card["model_id"])
    probabilities = reply.get("probabilities") or reply["class_probabilities"]
    return log_loss(held_out[target], probabilities, labels=reply["classes"])


def compare(client, path, target, training_rows):
    table = pd.read_csv(path, sep=None, engine="python", na_values=" ").dropna(subset=target)
    splitter = StratifiedShuffleSplit(
        SPLITS, test_size=HELD_OUT, train_size=training_rows, random_state=0
    )
    losses = []
    for training, held_out in splitter.split(table, table[target]):
        split = table.iloc[training], table.iloc[held_out], target
        losses.append((default_model(client, *split), tuned_pipeline(*split)))
    ours, theirs = np.mean(losses, axis=0)
    excess = f"{ours / theirs - 1:+.1%}" + (" (over)" * int(ours > theirs * (1 + ALLOWED_EXCESS)))
    cells = f"{len(training):,}", f"{ours:.4f}", f"{theirs:.4f}", excess, f"{ALLOWED_EXCESS:+.0%}"
    return [Path(path).name, *cells]


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.quality", description=__doc__)
    parser.add_argument("files", nargs="+", metavar="CSV TARGET", help="one pair or more")
    parser.add_argument("--rows", type=int, help="also train on only this many rows")
    arguments = parser.parse_args()
    if len(arguments.files) % 2:
        parser.error("each CSV needs the name of its target column after it")
    with servers.logitd("memory") as server:
        rows = [
            compare(server.client, path, target, training_rows)
            for path, target in zip(arguments.files[::2], arguments.files[1::2], strict=True)
            for training_rows in dict.fromkeys([None, arguments.rows])
        ]
    header = ["file", "training rows", "logitd", "tuned scikit-learn", "excess", "allowed"]
    print_table("Held-out log loss", header, rows)


if __name__ == "__main__":
    main()
