"""Checks on an imported document's record of its fit, which the card and the report rely on."""

import math
from collections.abc import Iterable
from dataclasses import astuple
from itertools import zip_longest

from app.schemas.document import PortableModel
from app.schemas.query import validated
from app.schemas.train import TrainOptions
from core.data.table import NUMERIC, Label
from core.drift import reference
from core.errors import DataError
from core.metrics.summary import Metrics, Roc
from core.notices import MAX_COLUMNS
from core.results import FitSummary, Inference
from core.stats.boundary import CELLS, Boundary
from core.terms.encoding import Encoding

_MAX_COUNT = 2**62
_MAX_NOTICES = 100
_ROUNDING = 1e-9


def damaged(place: str, reason: str) -> DataError:
    message = f"in the model document, `{place}` {reason}; correct it, or export the model again"
    return DataError("invalid_document", message)


def require(condition: object, place: str, reason: str) -> None:
    if not condition:
        raise damaged(place, reason)


def check_record(document: PortableModel, encoding: Encoding) -> None:
    try:
        options = validated(TrainOptions, document.options, "options.")
    except DataError as error:
        raise damaged("options", f"is not valid ({error})") from None
    document.options = options.model_dump(mode="json", exclude_unset=True)

    notices = document.notices
    bounded = len(notices) <= _MAX_NOTICES and all(len(n.columns) <= MAX_COLUMNS for n in notices)
    require(bounded, "notices", "is longer than any fit gives")
    if document.fit:
        _check_fit(document.fit)
    ranking = document.importance or []
    sound = all(entry.column in encoding.required and entry.value >= 0 for entry in ranking)
    require(sound, "importance", "must give columns in use, with values from 0 up")
    if document.inference:
        _check_inference(document.inference, len(document.coefficients), len(document.terms))
    for kind, metrics in document.metrics:
        if metrics:
            _check_metrics(metrics, document.classes, f"metrics.{kind}")
    if document.boundary:
        _check_boundary(document.boundary, encoding, len(document.classes))
    if document.reference:
        _check_reference(document.reference, encoding)


def _check_fit(fit: FitSummary) -> None:
    require(_are_counts([fit.iterations, fit.rows]), "fit", "has a count out of range")
    require(min(fit.l1, fit.l2, fit.seconds) >= 0, "fit", "has a negative penalty or time")


def _check_inference(inference: Inference, rows: int, terms: int) -> None:
    for name, table in vars(inference).items():
        if isinstance(table, list) and name != "term_tests":
            shaped = len(table) == rows and all(len(row) == terms for row in table)
            require(shaped, f"inference.{name}", "must have the shape of `coefficients`")
    sound = all(map(_are_rates, inference.p_values))
    require(sound, "inference.p_values", "must be from 0 to 1")
    tests = inference.term_tests
    counts = [inference.groups or 0, *(test.df for test in tests)]
    sound = len(tests) < terms and _are_counts(counts) and _are_rates(t.p_value for t in tests)
    require(sound, "inference", "has a count, or a p-value in `term_tests`, out of range")


def _check_metrics(metrics: Metrics, classes: list[Label], place: str) -> None:
    labels = [entry.label for entry in metrics.per_class]
    require(labels == classes, f"{place}.per_class", "must follow `classes`")
    confused = [label for m in metrics.common_mistakes for label in (m.actual, m.predicted)]
    require(set(confused) <= set(classes), f"{place}.common_mistakes", "names an unknown class")
    matrix = metrics.confusion_matrix
    square = matrix is None or {len(matrix), *map(len, matrix)} == {len(classes)}
    require(square, f"{place}.confusion_matrix", "must have a row and a column for each class")

    rates = [metrics.accuracy, metrics.auc, metrics.pr_auc, metrics.ks, metrics.threshold]
    counts = [metrics.rows, *(m.count for m in metrics.common_mistakes)]
    counts += [cell for row in matrix or () for cell in row]
    curves = [metrics.roc]
    for entry in metrics.per_class:
        rates += [entry.precision, entry.recall, entry.f1, entry.auc]
        counts.append(entry.support)
        curves.append(entry.roc)
    for part in metrics.calibration:
        rates += [part.lower, part.upper, part.predicted, part.observed]
        counts.append(part.count)
    if metrics.best_thresholds:
        best = metrics.best_thresholds
        rates += [
            *astuple(best["accuracy"]),
            *astuple(best["balanced_accuracy"]),
            *astuple(best["f1"]),
        ]
    require(_are_rates(rates), place, "has a rate that is not from 0 to 1")
    require(_are_counts(counts), place, "has a count out of range")
    require(all(map(_is_curve, filter(None, curves))), place, "has a broken ROC curve")


def _check_boundary(boundary: Boundary, encoding: Encoding, classes: int) -> None:
    axes, used = (boundary.x, boundary.y), encoding.required
    matches = [axis.name for axis in axes] == list(used) and NUMERIC.issuperset(used.values())
    require(matches, "boundary", "must have the model's two numeric features as its axes")
    sound = all(0 < axis.upper - axis.lower < float("inf") for axis in axes)
    require(sound, "boundary", "has an axis whose bounds are out of order")
    require(boundary.cells == CELLS, "boundary.cells", f"must be {CELLS}")
    inside = all(
        0 <= x < CELLS and 0 <= y < CELLS and 0 <= code < classes and 0 < rows < _MAX_COUNT
        for x, y, code, rows in boundary.counts
    )
    require(inside and _are_counts([boundary.omitted]), "boundary", "has a count out of range")


def _check_reference(given: reference.Reference, encoding: Encoding) -> None:
    names = {histogram.name for histogram in given.columns}
    sound = len(given.columns) == len(names & encoding.required.keys()) <= reference.MAX_COLUMNS
    require(sound, "reference", "must give columns in use, each once (it may be left out)")
    for histogram in (given.score, *given.columns):
        low, high = histogram.bounds or (-math.inf, math.inf)
        cuts, counts, spare = [low, *histogram.edges, high], histogram.counts, histogram.spare
        sound = len(cuts) <= reference.MAX_BINS + 1 and cuts == sorted(cuts)
        require(sound, "reference", "has too many edges, or some out of order")
        sound = len(spare) <= len(counts) <= reference.WIDTH and (any(counts) or not counts)
        pairs = zip_longest(spare, counts, fillvalue=0)
        sound = sound and all(0 <= few <= count < _MAX_COUNT for few, count in pairs)
        require(sound, "reference", "has too many counts, or one out of range")


def _is_curve(roc: Roc) -> bool:
    across, up = roc.false_positive_rate, roc.true_positive_rate
    return len(across) == len(up) > 1 and _are_rates(across + up)


def _are_rates(values: Iterable[float | None]) -> bool:
    return all(value is None or -_ROUNDING <= value <= 1 + _ROUNDING for value in values)


def _are_counts(values: Iterable[float]) -> bool:
    """Weighted counts may be any size; whole ones must fit the integers that JSON writers take."""
    return all(v >= 0 and (isinstance(v, float) or v < 2**64) for v in values)
