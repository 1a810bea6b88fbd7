"""A model exported as SQL gives what /predict gives."""

import subprocess
from datetime import datetime, timedelta

import numpy as np
import pytest
import sqlglot
from sqlglot import exp

from tests.running import LOGITD
from tests.service.engines import RUN, connected, run

DIALECTS = (*RUN, "bigquery", "snowflake", "spark")
DOUBLE = "DOUBLE PRECISION"
TYPES = {
    "age": "INTEGER",
    "income": DOUBLE,
    "member": "BOOLEAN",
    "joined": "TIMESTAMP",
    "dose": "TEXT",
    "plan": "TEXT",
    "city": "TEXT",
    "zip": "INTEGER",
}
ODD_CELLS = {
    "age": [-999, 0, 140],
    "income": [1e-3, 1e12],
    "joined": ["1969-12-31 23:59:59", "2024-02-29 00:00:00", "2100-03-01 12:00:00.250"],
    "dose": [" <5 ", "TRACE", "n/a", "Unknown", "", " 7.5 "],
    "plan": ["PRO", " basic\t", "never seen", "", "unknown", "NA", "ÉCOLE", "e\u0301cole"],
    "city": ["rare 16", "Atlantis", " ", "null"],
    "zip": [1, 99999],
}
AWKWARD = ["it's", 'a "b"', "back\\", "\\'; --", "/* c", "*/ `d`", "{0} %s ?", "${env:X}", "a\nb"]


def customers(count, seed):
    random = np.random.default_rng(seed)
    rows = []
    for at in range(count):
        joined = datetime(2021, 1, 1) + timedelta(seconds=int(random.integers(10**8)))
        row = {
            "age": int(random.integers(18, 80)) if at % 31 else -999,
            "income": float(random.lognormal(10, 0.5)),
            "member": bool(random.integers(2)),
            "joined": joined.isoformat(" "),
            "dose": str(random.choice([f"{random.uniform(5, 50):.2f}"] * 10 + ["<5", "trace"])),
            "plan": str(random.choice(["basic", "Pro", "école", "unknown"])),
            "city": str(random.choice(["Oslo", "Lima", "Pune"])) if at % 16 else f"rare {at}",
            "zip": str(random.choice(["02134", "10001", "00501"])),
        }
        score = (
            np.sin(row["age"] / 8)
            + 2 * (row["plan"] == "Pro") * np.sign(row["income"] - 22_000)
            + 2 * (joined.weekday() > 4)
            + random.logistic(scale=0.5)
        )
        if at % 5 == 0:
            row[str(random.choice(["income", "joined", "dose", "plan", "member"]))] = None
        rows.append(row | {"y": bool(score > 0.5), "tier": int(np.digitize(score, [0, 1.5]))})
    return rows


def strangers():
    rows = customers(30, seed=2)
    odd = [{name: cell} for name in TYPES for cell in [None, *ODD_CELLS.get(name, ())]]
    rows += [rows[1] | change for change in [*odd, dict.fromkeys(TYPES)]]
    return [{name: row[name] for name in TYPES} for row in rows]


def created(reply):
    assert reply.status_code in (200, 201), reply.text
    return reply.json()


def trained(client, rows, **options):
    return created(client.post("/train", json={"features": rows, **options}))


def imported(client, classes, features, coefficients, **more):
    document = {"classes": classes, "features": features, "coefficients": coefficients, **more}
    return created(client.post("/models", json=document))["model_id"]


def export(client, ref, dialect, **options):
    params = {"format": "sql", "dialect": dialect, **options}
    return client.get(f"/models/{ref}/export", params=params)


@pytest.fixture(scope="module", params=RUN)
def engine(request, service):
    """Gives a model's results in SQL, having compared them with those of /predict."""
    dialect, client = request.param, service.client

    def score(ref, types, rows, sent=None, **options):
        reply = export(client, ref, dialect, **options)
        assert reply.status_code == 200, reply.text
        found = run(connection, dialect, reply.text, types, rows)
        body = {"model_id": ref, "features": sent or rows, "on_error": "report"}
        expected = created(client.post("/predict", json=body))
        assert [row["prediction"] for row in found] == expected["predictions"]
        probabilities = expected.get("class_probabilities") or expected["probabilities"]
        for row, wanted in zip(found, probabilities, strict=True):
            given = [value for name, value in row.items() if name.startswith("probability")]
            if wanted is None:
                assert set(given) == {None}
            else:
                assert given == pytest.approx(np.ravel(wanted), abs=1e-9, rel=0)
        return found

    score.dialect = dialect
    with connected(dialect, request) as connection:
        yield score


FITS = {
    "plain": {"target": "y"},
    "degree": {"target": "y", "degree": 3},
    "one-vs-all": {"target": "tier"},
    "softmax": {"target": "tier", "multiclass": "softmax", "l1": 5},
    "formula": {
        "formula": "y ~ plan * city + plan:log(income) + age:dose:member + I(-age^2 / 7) + zip"
        " + sqrt(age) + log1p(dose) + s(income) + s(joined) + offset(I(age / 100))",
        "missing": ["unknown", -999],
    },
    "flexible": {"target": "y", "flexible": True},
    "flexible classes": {"target": "tier", "flexible": True, "max_interactions": 2},
}


@pytest.fixture(scope="module")
def cards(service):
    rows, cards = customers(1000, seed=1), {}
    for name, options in FITS.items():
        label = options.get("target", "y")
        table = [{column: row[column] for column in [*TYPES, label]} for row in rows]
        cards[name] = trained(service.client, table, **{"missing": ["unknown"], **options})
    return cards


@pytest.mark.parametrize("fit", FITS)
def test_every_kind_of_term_scores_as_predict_does(engine, cards, fit):
    found = engine(cards[fit]["model_id"], TYPES, strangers())
    assert all(row["prediction"] is not None for row in found)


def test_the_fits_have_the_terms_that_they_stand_for(cards):
    assert {"dose=<5", "age is missing", "city is rare", "zip=02134"} <= {*cards["plain"]["terms"]}
    flexible = cards["flexible"]["terms"]
    assert any("weekday(joined)" in term for term in flexible)
    assert any("plan=Pro" in term and "income at" in term for term in flexible)


@pytest.mark.parametrize("dialect", DIALECTS[3:])
def test_dialects_that_are_not_run_parse_as_one_select_over_input(client, cards, dialect):
    reply = export(client, cards["formula"]["model_id"], dialect)
    (query,) = sqlglot.parse(reply.text, dialect)
    assert query.named_selects == ["probability", "prediction"]
    steps = {step.alias for step in query.find_all(exp.CTE)}
    assert {table.name for table in query.find_all(exp.Table)} - steps == {"input"}


@pytest.mark.parametrize("part", ["month", "day", "weekday", "hour"])
def test_calendar_parts_hold_across_centuries(client, engine, part):
    axis = {"column": 0, "knots": [0, 31], "shares": [0.5, 0.5], "part": part}
    group = {"kind": "splines", "columns": [0], "axes": [axis], "splines": [[0]]}
    feature = {"name": "when", "type": "date", "mean": 19_000.3}
    ref = imported(client, [0, 1], [feature], [[0, -2, 2]], groups=[group])
    start = datetime(1895, 12, 31, 23, 59, 59)
    days = [start + timedelta(days=397 * at, hours=5 * at) for at in range(200)]
    days += [datetime(year, 3, 1) - timedelta(seconds=s) for year in (1900, 2000) for s in (0, 1)]
    engine(ref, {"when": "TIMESTAMP"}, [{"when": str(day)} for day in days] + [{"when": None}])


@pytest.mark.parametrize(
    ("held", "cells"),
    [
        ("DATE", ["2024-01-31", "9999-12-31"]),
        ("TIMESTAMPTZ", ["2024-01-31 23:30:00-05:00", "2024-01-31 01:00:00Z"]),
        ("TEXT", ["2024-01-31", "2024-01-31T23:30:00+02:00", "2024-01-31 10:00", "", "NaT"]),
    ],
)
def test_dates_are_read_in_utc_from_any_type(client, engine, held, cells):
    feature = {"name": "when", "type": "date", "mean": 19_752}
    conventions = {"sentinels": {"when": [2_932_896]}}
    ref = imported(client, [0, 1], [feature], [[-19_753, 1]], conventions=conventions)
    engine(ref, {"when": held}, [{"when": cell} for cell in cells])


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize(
    ("levels", "held", "cells"),
    [
        (["1", "2.5", "10", "0", "-3"], DOUBLE, [1.0, 2.5, 10.0, 0.0, -3.0, 100.0, None]),
        (["1", "007", "2.50", "0"], "TEXT", ["01", "1.0", "7", "007", "2.5", "2.50", ".", "", "x"]),
        (["No", "Yes"], "BOOLEAN", [True, False, None]),
        (["No", "Yes"], "TEXT", ["y", "TRUE", "0", " yes", "maybe"]),
        (["a", "Б", "NA"], "TEXT", ["a", "A", " a", "Б", "б", "NA", "na", "?", None]),
    ],
)
def test_levels_are_matched_as_predict_matches_them(client, engine, levels, held, cells, exact):
    feature = {"name": "x", "type": "category", "levels": levels, "exact": exact}
    feature["missing_level"] = True
    ref = imported(client, [0, 1], [feature], [np.sqrt(range(len(levels) + 2)).tolist()])
    engine(ref, {"x": held}, [{"x": cell} for cell in cells])


def test_names_levels_and_labels_stay_text(client, engine):
    levels = [*AWKWARD, "v1", "nul\0"]
    names = [*AWKWARD, "v1", "select"]
    features = [{"name": name, "type": "category", "levels": levels} for name in names]
    weights = np.random.default_rng(0).normal(size=(len(AWKWARD), 1 + len(levels) * len(names)))
    ref = imported(client, AWKWARD, features, weights.tolist(), multiclass="softmax")
    cells = levels[: -1 if engine.dialect == "postgres" else None]
    found = engine(ref, dict.fromkeys(names, "TEXT"), [dict.fromkeys(names, c) for c in cells])
    assert list(found[0]) == [*(f"probability_{label}" for label in AWKWARD), "prediction"]


def test_levels_may_be_spelt_like_the_querys_own_names(client, engine):
    levels = [f"v{at}" for at in range(30)]
    features = [{"name": "release", "type": "category", "levels": levels}, "step0"]
    ref = imported(client, ["v2", "v7"], features, [np.linspace(-1, 1, 32).tolist()])
    engine(ref, {"release": "TEXT", "step0": DOUBLE}, [{"release": v, "step0": 0} for v in levels])


@pytest.mark.parametrize("dialect", DIALECTS[3:])
def test_text_stays_text_in_dialects_that_are_not_run(client, dialect):
    feature = {"name": "it's -- x", "type": "category", "levels": AWKWARD}
    ref = imported(client, ["'", "\0\\"], [feature], [list(range(len(AWKWARD) + 1))])
    sql = export(client, ref, dialect).text
    assert "\0" not in sql
    assert "${" not in sql
    (query,) = sqlglot.parse(sql, dialect)
    assert set(AWKWARD[:-2]) <= {literal.name for literal in query.find_all(exp.Literal)}
    assert [c.name for c in query.find_all(exp.Column) if c.table == "input"] == ["it's -- x"]


def test_names_that_differ_in_case_are_never_confused(client, engine):
    ref = imported(client, [0, 1], ["age", "Age"], [[0, 1, -2]])
    if engine.dialect == "postgres":
        engine(ref, {"age": DOUBLE, "Age": DOUBLE}, [{"age": 1, "Age": 2}])
    else:
        reply = export(client, ref, engine.dialect)
        assert reply.status_code == 422
        assert "'age' and 'Age'" in reply.text
    classes = ["a", "A", "b" * 70, "b" * 71]
    ref = imported(client, classes, ["x"], [[0, 1], [1, 0], [0, -1], [0, 2]], multiclass="ovr")
    (row,) = engine(ref, {"x": DOUBLE}, [{"x": 0.1}])
    assert len(row) == 5


@pytest.mark.parametrize("classes", [[False, True], [-1, 2**40], [0.5, 1.5], ["0", "1"]])
def test_labels_keep_their_types(client, engine, classes):
    ref = imported(client, classes, ["x"], [[0, 1]])
    found = engine(ref, {"x": "INTEGER"}, [{"x": -1}, {"x": 0}])
    held = int if engine.dialect == "sqlite" and classes[1] is True else type(classes[0])
    assert [type(row["prediction"]) for row in found] == [held, held]


@pytest.mark.parametrize(("count", "multiclass"), [(2, "ovr"), (3, "ovr"), (130, "softmax")])
def test_extreme_scores_do_not_overflow(client, engine, count, multiclass):
    weights = [[k / 3, 1 + k / 1000] for k in range(count if count > 2 else 1)]
    ref = imported(client, list(range(count)), ["x"], weights, multiclass=multiclass)
    cells = [sign * x for x in (30.0, 720.0, 800.0, 1e6, 1e200) for sign in (1, -1)]
    engine(ref, {"x": DOUBLE}, [{"x": x} for x in cells])


def test_rows_that_predict_refuses_get_nulls(client, engine, cards):
    rows = [strangers()[1] | change for change in ({"income": -1.0}, {"age": -4}, {})]
    found = engine(cards["formula"]["model_id"], TYPES, rows)
    assert [row["probability"] is None for row in found] == [True, True, False]
    ref = imported(client, [0, 1], ["x", {"name": "z", "mean": 3}], [[0, 1, 1]])
    rows = [{"x": None, "z": 1}, {"x": 1, "z": float("inf")}, {"x": 1, "z": float("nan")}]
    sent = [rows[0], {"x": 1, "z": "inf"}, {"x": 1, "z": None}]
    found = engine(ref, {"x": DOUBLE, "z": DOUBLE}, rows, sent)
    assert [row["probability"] is None for row in found] == [True, True, False]
    if engine.dialect == "sqlite":
        assert engine(ref, {"x": DOUBLE, "z": DOUBLE}, [{"x": 1, "z": "12 apples"}]) == found[:1]


def test_many_columns_and_levels_fit_the_engines_limits(client, engine):
    numbers, levels = [f"x{at}" for at in range(1100)], [f"level {at}" for at in range(3000)]
    features = [*numbers, {"name": "c", "type": "category", "levels": levels}]
    random = np.random.default_rng(0)
    ref = imported(client, [0, 1], features, random.normal(0, 0.05, (1, 4101)).tolist())
    rows = [
        dict(zip(numbers, random.integers(-2, 3, 1100).tolist(), strict=True), c=level)
        for level in ("level 0", "level 1777", "level 2999", "other")
    ]
    engine(ref, dict.fromkeys(numbers, "INTEGER") | {"c": "TEXT"}, rows)


def test_a_version_brings_its_threshold_and_keep_copies_columns(client, engine):
    name = f"sql-{engine.dialect}"
    ref = imported(client, ["no", "yes"], ["x"], [[0, 1]])
    created(client.put(f"/names/{name}", json={"model_id": ref, "threshold": 0.9}))
    types, rows = {"x": DOUBLE, "key": "TEXT"}, [{"x": 1, "key": "a"}, {"x": 3, "key": "b"}]
    found = engine(name, types, rows, keep="key")
    assert [(row["key"], row["prediction"]) for row in found] == [("a", "no"), ("b", "yes")]
    assert [row["prediction"] for row in engine(ref, types, rows)] == ["yes", "yes"]


def test_a_model_with_no_terms_scores_every_row(client, engine):
    ref = imported(client, [0, 1], ["x"], [[0.3, 0]])
    assert len(engine(ref, {"x": DOUBLE}, [{"x": 1}, {"x": 2}])) == 2


@pytest.mark.parametrize(
    ("kind", "cells", "options"),
    [
        ("text", ["good and quick", "bad and slow"], {"text": ["x"]}),
        ("vector", [[0.5, 1.0], [0.25, -1.0]], {}),
        ("tags", [["a", "b"], ["c"]], {}),
    ],
)
def test_terms_that_sql_cannot_compute_are_refused(client, kind, cells, options):
    rows = [{"x": cells[at % 2], "y": int(at % 2 and at % 7 > 0)} for at in range(60)]
    reply = export(client, trained(client, rows, target="y", **options)["model_id"], "duckdb")
    assert reply.status_code == 422
    assert "not_exportable" in reply.text
    assert f"{kind} terms of 'x'" in reply.text


@pytest.mark.parametrize(
    ("features", "query", "said"),
    [
        (["x"], {"format": "sql", "dialect": "oracle"}, "'snowflake'"),
        (["x"], {"format": "xml"}, "'sql'"),
        (["x"], {"dialect": "sqlite"}, "add `format=sql`"),
        (["x\0"], {"format": "sql"}, "no column can be named"),
        (["x`"], {"format": "sql", "dialect": "bigquery"}, "no column can be named"),
        ([f"x{at}" for at in range(1700)], {"format": "sql", "dialect": "postgres"}, "1,664"),
    ],
)
def test_a_refusal_names_its_cause(client, features, query, said):
    ref = imported(client, [0, 1], features, [[1] * (1 + len(features))])
    reply = client.get(f"/models/{ref}/export", params=query)
    assert reply.status_code == 422
    assert said in reply.text


def test_the_command_line_saves_the_same_sql(service, client):
    ref = imported(client, [0, 1], ["x"], [[0, 1]])
    flags = ["--format", "sql", "--dialect", "postgres", "--keep", "id", "--url", service.url]
    saved = subprocess.run([LOGITD, "export", ref, *flags], capture_output=True, check=True)
    assert saved.stdout == export(client, ref, "postgres", keep="id").content
