"""What to time. Given a bench and a size, each feature prepares and returns one action."""

from collections.abc import Callable
from typing import NamedTuple

from benchmarks.wide.bench import MEDIA_TYPES

USUAL_ROWS = 30_000
MODEL_ROWS = 5000


class Feature(NamedTuple):
    group: str
    title: str
    prepare: Callable
    size: int = USUAL_ROWS
    job_growth: int = 10  # how much more there is to do at ten times the size


def _train(shape="usual", ending="parquet", **options):
    return lambda bench, rows: bench.train(bench.file(rows, shape, ending), **options)


def _predict(ending="parquet", **options):
    def prepare(bench, rows):
        model = bench.model(MODEL_ROWS, ending=ending)
        return bench.post("/predict", bench.file(rows, ending=ending), model_id=model, **options)

    return prepare


def _judge(route):
    def prepare(bench, rows):
        return bench.post(f"/models/{bench.model(MODEL_ROWS)}/{route}", bench.file(rows))

    return prepare


def _view(view, shape):
    return lambda bench, rows: bench.get(f"/models/{bench.model(rows, shape)}/{view}")


def _command(line, shape=None):
    """`{file}` is a CSV of the given size. The model grows with it only if `shape` is given."""

    def prepare(bench, rows):
        model = bench.model(rows, shape) if shape else bench.model(MODEL_ROWS)
        file = bench.file(rows, ending="csv").name
        return bench.command(*line.format(model=model, file=file).split())

    return prepare


def _among_models(action):
    def prepare(bench, count):
        bench.fill_store(count)
        return action(bench)

    return prepare


FEATURES = [
    *(
        Feature("solvers", f"train, solver={solver}", _train(solver=solver))
        for solver in ("auto", "gd", "cg", "bfgs", "lbfgs", "newton")
    ),
    Feature("shapes", "train, 0.1% positives", _train("rare")),
    Feature("shapes", "train, sorted rows", _train("sorted")),
    Feature("shapes", "train, a level every 20 rows", _train("many-levels")),
    Feature("shapes", "train, 100 classes", _train("100-classes", l2=1), 10_000),
    Feature(
        "shapes",
        "train, 100 classes, softmax",
        _train("100-classes", l2=1, multiclass="softmax"),
        10_000,
    ),
    Feature("options", "train, inference", _train(inference=True)),
    Feature("options", "train, firth", _train(firth=True)),
    Feature("options", "train, folds=5", _train(folds=5)),
    Feature("options", "train, l1=cv", _train(l1="cv")),
    Feature("options", "train, degree=2", _train(degree=2), 10_000),
    Feature("options", "train, errors=robust", _train(errors="robust")),
    Feature("options", "train, group", _train("many-levels", group="group", inference=True)),
    Feature("options", "train, formula", _train(formula="label ~ . + group:column_0")),
    Feature("options", "train, flexible", _train(flexible=True), 10_000),
    *(Feature("formats", f"train, {ending}", _train(ending=ending)) for ending in MEDIA_TYPES),
    *(Feature("formats", f"predict, {ending}", _predict(ending)) for ending in MEDIA_TYPES),
    Feature("scoring", "predict, CSV reply", _predict("csv", accept="text/csv", keep="label")),
    Feature("scoring", "predict, explain", _predict(explain=True), 10_000),
    Feature("scoring", "predict, reasons=3", _predict(reasons=3)),
    Feature("scoring", "predict, on_error=report", _predict("csv", on_error="report")),
    Feature("scoring", "evaluate", _judge("evaluate")),
    Feature("scoring", "drift of a file", _judge("drift")),
    Feature("reports", "report, two features", _view("report", "two-features"), job_growth=1),
    Feature("reports", "report, a level every 20 rows", _view("report", "many-levels")),
    Feature("reports", "export, a level every 20 rows", _view("export", "many-levels")),
    Feature("reports", "export as SQL, likewise", _view("export?format=sql", "many-levels")),
    Feature("cli", "`logitd train`", _command("train {file} --target label")),
    Feature("cli", "`logitd predict`", _command("predict {model} {file} -o scored.csv")),
    Feature("cli", "`logitd evaluate`", _command("evaluate {model} {file}")),
    Feature("cli", "`logitd report`", _command("report {model} -o report.html", "many-levels")),
    Feature("cli", "`logitd export`", _command("export {model} -o model.json", "many-levels")),
    Feature("listing", "list models", _among_models(lambda b: b.get("/models")), 10_000, 1),
    Feature("listing", "`logitd models`", _among_models(lambda b: b.command("models")), 10_000, 1),
]
