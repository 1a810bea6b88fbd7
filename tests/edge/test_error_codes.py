"""The same mistake gets the same code, in whatever form the rows come."""

import json
import math
import re
from typing import get_args

import pandas as pd
import pytest

from app.errors import ErrorCode
from tests.edge.models import error_of
from tests.project.manual import ROOT


def columns(name=None, value=None, rows=60):
    good = {
        "x": [n * 37 % 61 / 8 for n in range(rows)],
        "w": [1.0] * rows,
        "y": [n % 3 % 2 for n in range(rows)],
    }
    if name:
        good[name][5] = value
    return good


def requests(table):
    """Each form of the table, as the arguments of a request."""
    records = [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]
    frame = pd.DataFrame(table)
    files = {"a.csv": frame.to_csv(index=False), "a.jsonl": "\n".join(map(json.dumps, records))}
    if not any(frame.dtypes == "object"):  # A typed file cannot mix text with numbers.
        files["a.parquet"] = frame.to_parquet()
    named = {"params": {"target": "y", "weight": "w"}}
    forms = {name: named | {"files": {"file": (name, body)}} for name, body in files.items()}
    vectors = {"features": [[x] for x in table["x"]], "labels": table["y"], "weight": table["w"]}
    return forms | {
        "records": named | {"content": json.dumps({"features": records})},
        "vectors": {"content": json.dumps(vectors)},
    }


@pytest.mark.parametrize(
    ("table", "code"),
    [
        (columns("x", "oops"), "invalid_value"),
        (columns("w", "heavy"), "invalid_value"),
        (columns("y", "maybe"), "invalid_value"),
        (columns("x", math.inf), "not_finite"),
        (columns("w", math.inf), "not_finite"),
        (columns("w", -1.0), "bad_weight"),
        (columns("w", None), "bad_weight"),
        (columns(rows=0), "no_rows"),
        (columns() | {"y": [1] * 60}, "one_class"),
    ],
)
def test_a_mistake_in_a_table(client, table, code):
    forms = requests(table).items()
    found = {form: error_of(client.post("/train", **sent), 422)["code"] for form, sent in forms}
    assert found == dict.fromkeys(found, code)


def test_a_row_that_is_too_long(client):
    for reply in (
        client.post("/train?target=y", files={"file": ("a.csv", "x,y\n1,0\n2,1,3\n3,1\n")}),
        client.post("/train", json={"features": [[1], [2, 3], [3]], "labels": [0, 1, 1]}),
    ):
        assert error_of(reply, 422)["code"] == "wrong_feature_count"


@pytest.mark.parametrize(
    ("pair", "code"),
    [("1:oops", "invalid_value"), ("1:inf", "not_finite"), ("1", "invalid_libsvm")],
)
def test_a_mistake_in_libsvm(client, pair, code):
    reply = client.post("/train", files={"file": ("a.libsvm", f"0 1:2\n1 {pair}\n")})
    assert error_of(reply, 422)["code"] == code


def test_every_listed_code_is_in_use():
    source = "".join(p.read_text() for top in ("app", "core") for p in (ROOT / top).rglob("*.py"))
    words = re.findall(r'"(\w+)"', source)
    assert [code for code in get_args(ErrorCode) if words.count(code) < 2] == []
