"""Reading a document from outside. What passes here must be safe to score, show and report on."""

import math
from collections import Counter, defaultdict
from itertools import pairwise

import numpy as np
from pydantic import ValidationError

from app.documents.fit_checks import check_record, damaged, require
from app.documents.migration import upgrade
from app.formats.indices import index_in
from app.schemas.document import EncodedFeature, PortableModel, describe
from app.schemas.groups import state_of
from app.schemas.query import nearest
from core.arrays import Floats
from core.errors import DataError, quote, some
from core.options import Limits
from core.stats.intervals import MAX_WEIGHTS
from core.terms.encoding import Encoding
from core.terms.group import StateError

_CATEGORY_KEYS = {"levels", "shares", "pooled", "missing_level", "exact"}
_MAX_GROUPS = 10_000


def read_document(content: bytes, limits: Limits) -> PortableModel:
    """The document, checked, and with whatever a hand-written one leaves out filled in."""
    try:
        document = PortableModel.model_validate_json(upgrade(content))
    except ValidationError as error:
        raise _unreadable(error) from None
    rows = _check_classes(document, limits)
    _check_features(document)
    encoding = document.encoding()
    _check_groups(encoding)
    if rows * encoding.size > limits.max_terms:
        message = (
            f"the document describes over {limits.max_terms:,} coefficients; "
            "check its `groups`, or raise LOGITD_MAX_TERMS"
        )
        raise DataError("too_many_terms", message)

    document.features = [*describe(encoding.inputs)]
    document.groups = list(map(state_of, encoding.groups))
    document.terms = document.terms or [encoding.terms[c] for c in encoding.order.tolist()]
    require(document.terms[0] == "intercept", "terms", 'must start with "intercept"')
    coefficients = _matrix("coefficients", document.coefficients, rows, document.terms)
    if document.weights is None:
        document.weights = _weights_for(coefficients, document.terms, encoding).tolist()
    else:
        weights = _matrix("weights", document.weights, rows, encoding.terms)
        _check_agreement(weights, coefficients, document.terms, encoding)
    if (root := document.covariance_root) is not None:
        size = rows * encoding.width
        sound = 0 < len(root) <= size <= MAX_WEIGHTS and all(len(row) == size for row in root)
        require(sound, "covariance_root", f"must be up to {size:,} lists of as many numbers")
    check_record(document, encoding)
    return document


def _unreadable(error: ValidationError) -> DataError:
    fault = error.errors(include_url=False, include_input=False, include_context=False)[0]
    # A union adds the name of the alternative that it tried.
    steps = [step for step in fault["loc"] if step not in ("EncodedFeature", "bool")]
    place = "".join(f"[{s}]" if isinstance(s, int) else f".{s[:40]}" for s in steps).lstrip(".")
    if fault["type"] == "extra_forbidden" and len(steps) == 1:
        return damaged(
            place, f"is not a known field ({nearest(place, PortableModel.model_fields)})"
        )
    if fault["type"] == "missing":
        return damaged(place, "is missing")
    return damaged(place or "the body", f"is not valid: {fault['msg']}")


def _check_classes(document: PortableModel, limits: Limits) -> int:
    """Returns the number of classifiers."""
    classes = document.classes
    require(len(classes) >= 2, "classes", "must hold at least two labels")
    if len(classes) > limits.max_classes:
        message = f"the document has over {limits.max_classes:,} classes; raise LOGITD_MAX_CLASSES"
        raise DataError("too_many_classes", message)
    require(len(set(classes)) == len(classes), "classes", "repeats a label")
    types = {float if type(label) is int else type(label) for label in classes}
    require(len(types) == 1, "classes", "must be all text, all numbers or all booleans")
    sized = all(-(2**63) <= label < 2**64 for label in classes if isinstance(label, int))
    require(sized, "classes", "holds a whole number of over 64 bits")
    if len(classes) == 2:
        return 1
    # Libraries differ in their default, and the wrong one gives plausible, wrong probabilities.
    reason = 'is missing: say "softmax" (as scikit-learn fits) or "ovr"'
    require("multiclass" in document.model_fields_set, "multiclass", reason)
    return len(classes)


def _check_features(document: PortableModel) -> None:
    columns = document.columns()
    for name, count in Counter(column["name"] for column in columns).most_common(1):
        require(count == 1, "features", f"repeats the name {quote(name)}")
    if ends := document.conventions.indices:
        indices = [
            index_in(c["name"]) if c.get("type", "number") == "number" else None for c in columns
        ]
        steps = [ends[0] - 1, *(-1 if index is None else index for index in indices), ends[1] + 1]
        sound = columns and all(before < after for before, after in pairwise(steps))
        require(sound, "features", "must be numbers named xN, in order, in `conventions.indices`")
    for index, column in enumerate(columns):
        if column.get("type") == "category":
            _check_category(column, f"features[{index}]")
        elif not _CATEGORY_KEYS.isdisjoint(column):
            raise damaged(f"features[{index}]", 'has levels, so its `type` must be "category"')


def _check_groups(encoding: Encoding) -> None:
    in_use = np.flatnonzero(encoding.used)
    for field, groups in (("groups", encoding.groups), ("offsets", encoding.offsets)):
        require(len(groups) <= _MAX_GROUPS, field, "is longer than any fit gives")
        for index, group in enumerate(groups):
            columns, place = group.columns, f"{field}[{index}]"
            sound = len(columns) and np.isin(columns, in_use).all() and (np.diff(columns) > 0).all()
            require(sound, f"{place}.columns", "must be places of features in use, in order")
            try:
                group.check()
            except StateError as error:
                raise damaged(f"{place}.{error.args[0]}", error.args[1]) from None
    described = {int(group.columns[0]) for group in encoding.groups}
    for column in encoding.inputs.sequential:
        require(column in described, f"features[{column}]", "has no terms in `groups`")


def _check_category(column: EncodedFeature, place: str) -> None:
    if "levels" not in column:
        require(not column.get("used", True), f"{place}.levels", "is missing")
        return
    levels = column["levels"]
    require(len(set(levels)) == len(levels), f"{place}.levels", "repeats a level")
    slots = len(levels) + column.get("pooled", False) + column.get("missing_level", False)
    require(slots > 0 or not column.get("used", True), f"{place}.levels", "is empty")
    if "shares" in column and slots:
        shares = column["shares"]
        sound = len(shares) == slots and math.isclose(sum(shares), 1, abs_tol=1e-3)
        require(sound, f"{place}.shares", f"must be {slots:,} numbers that add up to 1")


def _matrix(place: str, values: list[list[float]], rows: int, terms: list[str]) -> Floats:
    require(
        len(values) == rows and all(len(row) == len(terms) for row in values),
        place,
        f"must be {rows} list{'s' * (rows > 1)} of {len(terms):,} numbers, "
        f"for the terms {some(terms, len(terms))}",
    )
    return np.array(values, dtype=np.float64)


def _places(listed: list[str], encoding: Encoding, idle: list[bool]) -> list[int]:
    """Where each listed term stands among all the terms. Those left out count as zero."""
    if listed == encoding.terms:
        return list(range(len(listed)))
    candidates = defaultdict(list)
    for place, term in enumerate(encoding.terms):
        candidates[term].append(place)
    # Two terms can be spelt alike: a column named "a=b", and level b of a.
    queues = {}
    for term, count in Counter(listed).items():
        if count > len(candidates[term]):
            known = some(encoding.terms, len(encoding.terms))
            reason = "twice" if candidates[term] else f"but the features give {known}"
            raise damaged("terms", f"lists {quote(term)} {reason}")
        queues[term] = iter(sorted(sorted(candidates[term], key=idle.__getitem__)[:count]))
    return [next(queues[term]) for term in listed]


def _weights_for(coefficients: Floats, terms: list[str], encoding: Encoding) -> Floats:
    weights = np.zeros((len(coefficients), encoding.width))
    weights[:, _places(terms, encoding, [False] * encoding.width)] = coefficients
    with np.errstate(all="ignore"):
        as_given = (encoding.to_caller_units(weights) == weights).all()
    require(as_given, "weights", "is missing, although a group has a `centre` or `scale`")
    return weights


@np.errstate(all="ignore")
def _check_agreement(
    weights: Floats, coefficients: Floats, terms: list[str], encoding: Encoding
) -> None:
    """The card shows the coefficients and the weights score, so they must be one model."""
    idle = np.count_nonzero(weights, axis=0) == 0
    places = _places(terms, encoding, idle.tolist())
    idle[encoding.unlisted(weights)] = True
    require(np.delete(idle, places).all(), "terms", "leaves out a term that has a weight")
    expected = encoding.to_caller_units(weights)[:, places]
    # A coefficient is a sum in which much may cancel; rounding goes by the size of its parts.
    # Random multiples of the weights, in which nothing cancels, show that size.
    multiples = np.random.default_rng(0).normal(size=(3, encoding.width))
    parts = np.max([abs(encoding.to_caller_units(weights * each)) for each in multiples], axis=0)
    agree = (abs(coefficients - expected) <= 1e-9 * parts[:, places] + 1e-300).all(axis=0)
    require(
        agree.all(),
        "coefficients",
        f"disagrees with `weights` at {quote(terms[int(agree.argmin())])} (to import edited "
        "coefficients, remove `weights`, and make each group's `centre` 0 and `scale` 1)",
    )
