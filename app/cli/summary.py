"""The service's replies, laid out for a person."""

import heapq
import shutil
import sys
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

from rich.cells import cell_len

from app.cli.terminal import harmless

Json: TypeAlias = dict[str, Any]

MAX_TERMS = 60
MAX_CLASSES = 12

_MAX_RANKED = 20
_MAX_CELL = 60
_MAX_COLUMNS = 6
_METRICS = {
    "accuracy": "accuracy",
    "auc": "AUC",
    "log_loss": "log loss",
    "pr_auc": "PR AUC",
    "brier": "Brier",
    "ks": "KS",
}
_AT_THRESHOLD = ("value", "precision", "recall")


def show_card(card: Json, url: str) -> None:
    classes, fit = card["classes"], card["fit"]
    named = f" is {card['name']}:{card['version']}" if card["version"] else ""
    _paragraph(f"Model {card['model_id']}{named}")
    target = card["options"].get("target") or "the label"
    if len(classes) == 2:
        negative, positive = map(harmless, classes)
        _paragraph(f"It gives the probability that {target} is {positive}, not {negative}.")
    else:
        _paragraph(f"It sorts {target} into {len(classes):,} classes ({card['multiclass']}).")
    if fit:
        outcome = "converged" if fit["converged"] else "did NOT converge"
        penalties = "".join(f", {name} = {fit[name]:.4g}" for name in ("l2", "l1") if fit[name])
        _paragraph(
            f"{fit['rows']:,} rows; {fit['solver']} {outcome} in {fit['iterations']:,} iterations "
            f"and {fit['seconds']:.2g} s; cost {fit['cost']:.6g}{penalties}."
        )
    sources = {"training": "training rows", "cross_validated": "cross-validated"}
    _overall({label: card["metrics"][key] for key, label in sources.items()})
    _importance(card["importance"] or [])
    _coefficients(card)
    if card["inference"]:
        _inference(card["inference"])
    _notices(card["notices"])
    print(f"\nReport: {url}/models/{card['model_id']}/report")


def show_evaluation(evaluation: Json) -> None:
    _paragraph(f"Model {evaluation['model_id']}")
    _overall({f"{evaluation['rows']:,} rows": evaluation})
    per_class, figures = evaluation["per_class"], ("precision", "recall", "f1", "auc")
    largest = heapq.nlargest(MAX_CLASSES, per_class, key=lambda entry: entry["support"])
    _table(
        ("class", "rows", "precision", "recall", "F1", "AUC"),
        [
            (entry["label"], _count(entry["support"]), *(_share(entry[key]) for key in figures))
            for entry in per_class
            if entry in largest
        ],
    )
    if len(per_class) > MAX_CLASSES:
        print(f"These are the largest of {len(per_class):,} classes; --json gives all.")
    else:
        labels = [entry["label"] for entry in per_class]
        matrix = zip(labels, evaluation["confusion_matrix"], strict=True)
        _table(("actual \\ predicted", *labels), [(a, *map(_count, row)) for a, row in matrix])
    if best := evaluation["best_thresholds"]:
        _table(
            ("best for", "threshold", "value", "precision", "recall"),
            [
                (goal, f"{at['threshold']:.6g}", *map(_share, (at[k] for k in _AT_THRESHOLD)))
                for goal, at in best.items()
            ],
        )
    if comparison := evaluation["comparison"]:
        _comparison(comparison)
    _notices(evaluation["notices"])


def show_drift(drift: Json) -> None:
    _paragraph(f"Model {drift['model_id']}")
    if not drift["rows"]:
        print("It has scored no rows in that time.")
        return
    print(f"{drift['rows']:,} rows; the score's PSI is {_share(drift['score']['psi'])}.")
    drifted, figures = drift["drifted"], ("psi", "missing_rate", "unseen_rate", "out_of_range_rate")
    columns = sorted(drift["columns"], key=lambda c: (c["name"] not in drifted, -(c["psi"] or 0)))
    rows = [(c["name"], *(_share(c[key]) for key in figures)) for c in columns[:_MAX_RANKED]]
    _table(("column", "PSI", "missing", "unseen", "out of range"), rows)
    if len(columns) > _MAX_RANKED:
        print(f"These are the first of {len(columns):,} columns; --json gives all.")
    print()
    _paragraph(f"Drifted: {', '.join(drifted)}" if drifted else "No column has drifted.")
    _notices(drift["notices"])


def show_models(listing: Json) -> None:
    if not listing["models"]:
        print("There are no models yet; make one with `logitd train`.")
        return
    rows = [
        (
            model["model_id"],
            _versions(model),
            model["created_at"][:16].replace("T", " "),
            model["target"] or "-",
            _count(model["rows"]),
            _count(model["term_count"]),
            _share(model["auc"]),
        )
        for model in listing["models"]
    ]
    heads = ("model", "name", "created (UTC)", "target", "rows", "terms", "training AUC")
    _table(heads, rows, words=4, gap=False)
    if any(model["served_as"] for model in listing["models"]):
        print("* marks the version that a name serves.")
    if listing["next"]:
        print("There are older ones; --all lists them.")


def _versions(model: Json) -> str:
    if model["served_as"]:
        return ", ".join(f"{version} *" for version in model["served_as"])
    return f"{model['name']}:{model['version']}" if model["version"] else "-"


def _overall(metrics: dict[str, Json | None]) -> None:
    rows = [
        (source, *(_share(found.get(key)) for key in _METRICS))
        for source, found in metrics.items()
        if found
    ]
    if rows:
        _table(("", *_METRICS.values()), rows)


def _comparison(comparison: Json) -> None:
    print(f"\nAgainst model {comparison['model_id']}")
    figures = ("this", "other", "difference", "ci_lower", "ci_upper")
    rows = [
        (name, *(_share(comparison[key][figure]) for figure in figures))
        for key, name in _METRICS.items()
        if comparison[key]
    ]
    _table(("", "this", "other", "difference", "95% from", "to"), rows, gap=False)
    verdicts = {"this": "This model is better", "other": "The other model is better"}
    print(f"{verdicts.get(comparison['better'], 'Neither is clearly better')}, by log loss.")


def _importance(ranking: list[Json]) -> None:
    if not ranking:
        return
    most = ranking[0]["value"] or 1
    rows = [
        (entry["column"], "#" * round(20 * (entry["value"] / most)), _share(entry["value"]))
        for entry in ranking[:_MAX_RANKED]
    ]
    _table(("column", "", "importance"), rows, words=2)


def _coefficients(card: Json) -> None:
    terms, rows, inference = card["terms"], card["coefficients"], card["inference"]
    if len(terms) > MAX_TERMS and card["importance"]:
        print(f"\nThere are {len(terms):,} terms; the report shows the largest, and --json all.")
        return
    columns: list[tuple[object, list[float | None]]]
    if len(rows) > 1:
        columns = list(zip(card["classes"], rows, strict=True))[:_MAX_COLUMNS]
    else:
        columns = [("coefficient", rows[0])]
        if inference:
            heads = {"std_errors": "std error", "p_values": "p", "odds_ratios": "odds ratio"}
            heads |= {"odds_ratio_ci_lower": "95% from", "odds_ratio_ci_upper": "to"}
            columns += [(head, inference[key][0]) for key, head in heads.items()]
    _table(
        ("term", *(head for head, _ in columns)),
        [
            (term, *(_figure(values[at]) for _, values in columns))
            for at, term in enumerate(terms[:MAX_TERMS])
        ],
    )
    if len(terms) > MAX_TERMS:
        print(f"These are the first of {len(terms):,} terms; --json gives all.")
    if len(rows) > _MAX_COLUMNS:
        print(f"These are the first of {len(rows):,} classes; --json gives all.")


def _inference(inference: Json) -> None:
    kind = {"model": "model-based", "robust": "robust (sandwich)"}[inference["errors"]]
    clusters = f", clustered in {inference['groups']:,} groups" if inference["groups"] else ""
    source = {"wald": "Wald's", "profile": "from the profile likelihood"}[inference["method"]]
    _paragraph(f"Standard errors are {kind}{clusters}. Intervals and p-values are {source}.")
    if joint := [test for test in inference["term_tests"] if test["df"] > 1]:
        rows = [(test["term"], test["df"], _figure(test["p_value"])) for test in joint[:MAX_TERMS]]
        _table(("joint test", "df", "p"), rows)


def _notices(notices: list[Json]) -> None:
    if notices:
        print("\nNotices")
    for notice in notices:
        _paragraph(f"- {notice['code']}: {notice['message']}", indent="  ")


def _paragraph(text: str, indent: str = "") -> None:
    lines = [harmless(text)]
    if sys.stdout.isatty():
        width = shutil.get_terminal_size().columns
        lines = textwrap.wrap(lines[0], width, subsequent_indent=indent, break_long_words=False)
    print(*lines, sep="\n")


def _table(
    heads: Sequence[object], rows: Iterable[Sequence[object]], words: int = 1, gap: bool = True
) -> None:
    """The first `words` columns stand to the left. No row is wrapped, so IDs can be copied."""
    cells = [[_cell(value) for value in row] for row in (heads, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    if gap:
        print()
    for row in cells:
        spaces = (" " * (width - cell_len(text)) for text, width in zip(row, widths, strict=True))
        padded = (
            text + space if position < words else space + text
            for position, (text, space) in enumerate(zip(row, spaces, strict=True))
        )
        print("  ".join(padded).rstrip())


def _cell(value: object) -> str:
    text = harmless(value)
    return text if len(text) <= _MAX_CELL else f"{text[: _MAX_CELL - 3]}..."


def _figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.5g}"


def _share(value: float | None) -> str:
    return "-" if value is None else f"{value:.4f}"


def _count(value: float | None) -> str:
    return "-" if value is None else f"{value:,}" if isinstance(value, int) else f"{value:,.6g}"
