"""The guard on a name stops what would harm its callers, and nothing else."""

import random
from datetime import date, timedelta

import pytest

from tests.service.fits import fresh_name, refusal, shuffled, train


def month(seed=0, rows=200, **columns):
    """Records in which `a` tells much of `y`. A column may be set to a value, or to a function."""
    pick = random.Random(seed)

    def record():
        a = round(pick.gauss(0, 1), 3)
        row = {"a": a, "b": round(pick.random(), 3), "plan": pick.choice(["basic", "pro"])}
        row |= {k: v(pick) if callable(v) else v for k, v in columns.items()}
        return row | {"y": "yes" if 2 * a + pick.gauss(0, 1.7) > 0 else "no"}

    return [record() for _ in range(rows)]


def only(columns, rows):
    return [{column: row[column] for column in [*columns.split(), "y"]} for row in rows]


def dates(pattern):
    return lambda pick: (date(2024, 1, 1) + timedelta(pick.randrange(300))).strftime(pattern)


class Name:
    def __init__(self, client):
        self.client, self.name = client, fresh_name()

    def post(self, rows, **options):
        body = {"features": rows, "target": "y", "name": self.name, **options}
        return self.client.post("/train", json=body)

    def train(self, rows, **options):
        reply = self.post(rows, **options)
        assert reply.status_code == 201, reply.text
        return reply.json()

    def refuses(self, rows, words, **options):
        reply = self.post(rows, **options)
        assert refusal(reply) == (409, "breaking_change")
        assert words in reply.json()["error"]["message"]

    def put(self, ref, **body):
        ref = f"{self.name}:{ref}" if isinstance(ref, int) else ref
        return self.client.put(f"/names/{self.name}", json={"model_id": ref, **body})

    def predict(self, row):
        reply = self.client.post("/predict", json={"model_id": self.name, "features": [row]})
        assert reply.status_code == 200, reply.text
        return reply.json()


@pytest.fixture
def name(client):
    return Name(client)


@pytest.mark.parametrize(
    "idle", [{"b": 0}, {"b": None}, {"plan": "basic"}, {"plan": None}, {"plan": 0}]
)
def test_a_column_may_be_idle_for_a_month(name, idle):
    versions = [name.train(rows)["version"] for rows in (month(**idle), month(1), month(2, **idle))]
    assert [*versions, name.put(2).json()["version"]] == [1, 2, 3, 4]


def test_a_rollback_is_refused_only_if_callers_have_had_to_change(name):
    name.train(month())
    name.train(month(1), exclude=["b"])
    assert name.put(1).json()["version"] == 3
    name.train([row | {"y": row["y"] == "yes"} for row in month()], force=True)
    assert refusal(name.put(3)) == (409, "breaking_change")


def test_a_column_that_callers_never_had_to_send_is_new(name):
    name.train(month(), formula="y ~ a + plan")
    name.refuses(month(), "new column 'b'")
    name.refuses(month(c=lambda pick: pick.random()), "new column 'c'", formula="y ~ a + c")
    assert name.train(month(b=1), formula="y ~ .", force=True)["version"] == 2
    assert name.train(month(), formula="y ~ .")["version"] == 3


def wide(rows):
    pick = random.Random(0)
    return [row | {f"n{index}": round(pick.random(), 2) for index in range(150)} for row in rows]


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        (list, {}),
        (list, {"class_weight": "balanced"}),
        (list, {"folds": 4}),
        (wide, {"l2": 0.5}),
        (lambda rows: [r | {"w": 1000.5 + r["b"]} for r in rows], {"weight": "w"}),
        (lambda rows: [r | {"y": "top" if r["a"] > 1 else r["y"]} for r in rows], {}),
    ],
)
def test_shuffled_labels_do_not_replace_real_ones(name, shape, options):
    name.train(shape(month()), **options)
    for seed in range(3):
        card = name.train(shuffled(shape(month(seed)), seed), **options)
        assert (card["version"], "base rate" in card["withheld"]) == (None, True)
    assert name.client.get(card["links"]["card"]).json()["withheld"] == card["withheld"]
    assert name.train(shape(month(9)), **options)["version"] == 2
    assert name.put(card["model_id"]).json()["version"] == 3
    assert name.client.get(card["links"]["card"]).json()["withheld"] is None


def test_shuffled_labels_are_caught_in_prose_and_in_a_small_wide_month(client, name):
    def notes(seed):
        pick = random.Random(seed)
        words = ["".join(pick.choices("abcdefghijkl", k=6)) for _ in range(150)]
        return [
            {"note": " ".join([*pick.sample(words, 9), row["y"] * 2]), "y": row["y"]}
            for row in month(seed, 1000)
        ]

    name.train(notes(0), text=["note"], l2=1)
    assert name.train(shuffled(notes(1)), text=["note"], l2=1)["version"] is None
    assert name.train(notes(1), text=["note"], l2=1)["version"] == 2
    small = Name(client)
    small.train(month(plan=lambda pick: f"p{pick.randrange(12)}"))
    rows = month(2, 80, plan=lambda pick: f"p{pick.randrange(12)}")
    versions = [small.train(each)["version"] for each in (shuffled(rows), rows, shuffled(month(3)))]
    assert versions == [None, 2, None]


def test_a_long_run_of_shuffled_months_is_held_back(name):
    """Cross-validation's AUC strays further from chance than that of rows held out once."""
    name.train(month())
    rows = month(1, 1000, plan=lambda pick: f"p{pick.randrange(40)}")
    assert {name.train(shuffled(rows, seed), folds=2)["version"] for seed in range(30)} == {None}


def test_chance_may_replace_chance_and_force_serves_anything(name):
    assert [name.train(shuffled(month(seed)))["version"] for seed in range(2)] == [1, 2]
    name.train(month())
    assert name.train(shuffled(month()), force=True)["version"] == 4


def test_a_weaker_or_smaller_month_is_served(name):
    name.train(month(rows=2000))
    weak = month(1, rows=600) + shuffled(month(2, rows=1400))
    assert [name.train(rows)["version"] for rows in (weak, month(3, 50), month(4, 8))] == [2, 3, 4]


def test_a_month_too_small_to_judge_is_served_and_then_protected(name):
    name.train(wide(month()), l2=1)
    assert name.train(shuffled(wide(month(1, rows=50))), l2=1)["version"] == 2
    assert name.train(shuffled(month(2)))["version"] is None


def test_another_target_is_another_question(name):
    rows = [row | {"z": row["y"]} for row in month()]
    name.train(rows, exclude=["z"])
    name.refuses(rows, "predicts 'z', not 'y'", target="z", exclude=["y"])


def test_an_order_that_would_be_misread_is_refused(name):
    name.train(month())
    name.refuses(only("b a plan", month()), "feature 1 is 'b'")
    assert name.train(only("plan a b", month()))["version"] == 2


@pytest.mark.parametrize("columns", ["a plan", "plan a b", "a b plan spare"])
@pytest.mark.parametrize("as_file", [False, True])
def test_callers_who_send_vectors_keep_their_layout(name, columns, as_file):
    name.train(month())
    if as_file:
        query = {"model_id": name.name, "header": False}
        name.client.post("/predict", params=query, files={"file": ("x.csv", "1,0.5,pro\n")})
    else:
        name.predict([1, 0.5, "pro"])
    name.refuses(only(columns, month(spare=0)), "vectors")
    assert name.train(only(columns, month(spare=0)), force=True)["version"] == 2
    assert name.train(only("a", month()))["version"] == 3


def test_a_table_of_numbers_keeps_its_width_until_callers_show_that_they_send_records(name):
    name.train(only("a b", month()))
    name.refuses(only("a", month()), "vectors of 1")
    name.predict({"a": 1, "b": 0})
    assert name.train(only("a", month()))["version"] == 2


def test_callers_keep_their_spelling_of_dates(name):
    def scores(day):
        return name.predict({"a": 0, "b": 0, "plan": "pro", "day": day})["probabilities"]

    name.train(month(day=dates("%d/%m/%Y")))
    for version in (2, 3):
        assert name.train(month(version, day=dates("%Y-%m-%d")))["version"] == version
        assert scores("01/02/2024") == scores("2024-02-01") != scores("2024-01-02")
        name.refuses(month(day=dates("%m/%d/%Y")), "dates in 'day'")
    assert name.train(month(day=dates("%d-%m-%Y")))["version"] == 4
    unnamed = name.train(month(day=dates("%Y-%m-%d")), name=None)["model_id"]
    assert refusal(name.put(unnamed)) == (409, "breaking_change")


def test_callers_keep_their_spellings_of_missing(name):
    def score(b):
        return name.predict({"a": 0, "b": b, "plan": "pro"})["probabilities"]

    gappy = month(b=lambda pick: pick.choice([pick.random()] * 8 + [-999, "gone"]))
    name.train(gappy, missing=["gone", 7])
    assert name.train(month(1))["version"] == 2
    assert score("gone") == score(7) == score(-999) == score(None)
    name.refuses(month(2), "'7' as missing", missing=["GONE"])
    name.train(month(2), missing=[], include=["b"], force=True)
    assert len({*score(7), *score(-999), *score(None)}) == 3


def test_a_category_may_become_prose(name):
    rows = month(plan=lambda pick: pick.choice(["wants the basic plan", "asks about pro"]))
    name.train(rows, categorical=["plan"])
    assert name.train(rows, text=["plan"])["version"] == 2


def test_callers_keep_their_decimal_mark(name):
    def post(mark):
        lines = (f"{row['a']:.2f};{row['y']}".replace(".", mark) for row in month())
        files = {"file": ("x.csv", "\n".join(["a;y", *lines]))}
        return name.client.post("/train", params={"target": "y", "name": name.name}, files=files)

    post(",")
    name.train(only("a", month()))
    files = {"file": ("x.csv", "a;other\n0,125;1\n")}
    reply = name.client.post("/predict", params={"model_id": name.name}, files=files)
    assert reply.json()["probabilities"] == name.predict({"a": 0.125})["probabilities"]
    assert refusal(post(".")) == (409, "breaking_change")


def test_threshold_and_positive_carry_over(name):
    def kept(card):
        return card["version"], card["classes"], card["threshold"]

    name.train(month(), threshold=0.2, positive="no")
    assert kept(name.train(month(1))) == (2, ["yes", "no"], 0.2)
    name.put(2, threshold=0.7)
    assert kept(name.train(month(2))) == (4, ["yes", "no"], 0.7)
    assert kept(name.train(month(3), threshold=0.5)) == (5, ["yes", "no"], 0.5)
    other = [row | {"y": row["y"] == "yes"} for row in month()]
    name.refuses(other, "its classes")
    assert name.train(other, force=True)["classes"] == [False, True]


def test_like_fills_in_what_the_request_leaves_out(client, name):
    chosen = {"l2": 3, "exclude": ["b"], "threshold": 0.3, "positive": "no", "degree": 2}
    first = name.train(month(), metadata={"month": "1"}, **chosen)
    card = train(client, {"features": month(), "like": name.name})
    assert (card["options"], card["metadata"], card["name"]) == (first["options"], {}, None)
    assert card["coefficients"] == first["coefficients"]

    text = "\n".join(",".join(map(str, row)) for row in [month()[0], *map(dict.values, month())])
    query = {"like": first["model_id"], "degree": 1}
    card = client.post("/train", params=query, files={"file": ("x.csv", text)}).json()
    assert card["options"] == first["options"] | {"degree": 1}

    rows, labels = only("a b", month()), [row["y"] for row in month()]
    body = {"features": [{"a": r["a"], "b": r["b"]} for r in rows], "labels": labels}
    assert train(client, body | {"like": name.name})["fit"]["l2"] == 3
    assert refusal(client.post("/train", json=body | {"like": "no"})) == (404, "model_not_found")


def test_inference_can_be_turned_off_beside_like(client, name):
    assert name.train(month(), errors="robust")["inference"]
    card = train(client, {"features": month(), "like": name.name, "inference": False})
    assert card["inference"] is None


def test_metadata_comes_back_on_the_card(client, name):
    metadata = {"commit": "a=b", "threshold": '<"é",'}
    card = name.train(month(), metadata=metadata)
    copy = client.post("/models", content=client.get(card["links"]["export"]).content).json()
    assert card["metadata"] == copy["metadata"] == metadata
    body = {"features": month(), "target": "y"}
    for spelt in (["commit=a=b", 'threshold=<"é",'], '{"commit":"a=b","threshold":"<\\"é\\","}'):
        assert train(client, body, params={"metadata": spelt})["metadata"] == metadata
    for bad in ({"a": 1}, {"a": "x" * 2000}, dict.fromkeys(map(str, range(99)), ""), "a", [1]):
        assert refusal(name.post(month(), metadata=bad)) == (422, "invalid_option")
