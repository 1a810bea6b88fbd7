"""A model's scores, probabilities and prediction, as one SELECT over a table named `input`."""

import re
from collections.abc import Sequence

import numpy as np

from app.documents.sql.cells import CellReader
from app.documents.sql.dialects import DIALECTS, Dialect
from app.documents.sql.expressions import ExpressionWriter
from app.documents.sql.steps import Steps, added, folded
from app.schemas.export import ExportOptions
from core.data.table import Label, level_text
from core.errors import DataError, some
from core.model import Model
from core.terms.expressions import Expression, total

# PostgreSQL fails on an exponential that underflows, as well as on one that overflows.
_LARGEST_EXPONENT = 600


def write(model: Model, options: ExportOptions) -> str:
    """A row that a prediction would refuse gets nulls."""
    dialect = DIALECTS[options.dialect]
    steps = Steps(dialect)
    scores, labels = _scores(model, steps), _labels(model.classes, dialect)
    if len(labels) == 2:
        odds = steps.share(_exp(scores[0], dialect))
        probability, cut = steps.share(f"{odds} / (1 + {odds})"), dialect.double(model.threshold)
        results = [("probability", probability)]
        prediction = (
            f"CASE WHEN {probability} >= {cut} THEN {labels[1]} "
            f"WHEN {probability} < {cut} THEN {labels[0]} END"
        )
    else:
        probabilities, prediction = _among_classes(scores, labels, model.loss.coupled, steps)
        names = [f"probability_{level_text(label)}" for label in model.classes]
        results = list(zip(names, probabilities, strict=True))
    results.append(("prediction", prediction))
    results += [(name, steps.read(name)) for name in dict.fromkeys(options.keep or ())]
    return steps.select(_distinctly_named(results, dialect))


def _scores(model: Model, steps: Steps) -> list[str]:
    cells, double = CellReader(model.encoding, steps), steps.dialect.double
    sums = list(map(ExpressionWriter(cells, steps).write, _expressions(model)))
    refusals = " ".join(f"WHEN {condition} THEN NULL" for condition in cells.unsound())
    null_if_refused = f" + {steps.share(f'CASE {refusals} ELSE 0 END')}" if refusals else ""
    return [
        steps.share(f"CASE WHEN ABS({score}) < {double(1e300)} THEN {score}{null_if_refused} END")
        for score in map(steps.share, sums)
    ]


def _expressions(model: Model) -> list[Expression]:
    """Each classifier's score."""
    parts: list[list[Expression]] = [[intercept] for intercept in model.weights[:, 0].tolist()]
    encoding = model.encoding
    spans = zip(encoding.groups, encoding.spans, strict=True)
    weighted = [(group, group.scoring_weights(model.weights[:, span])) for group, span in spans]
    weighted += [(group, np.ones((len(parts), group.width))) for group in encoding.offsets]
    for group, weights in weighted:
        for own, row in zip(parts, weights, strict=True):
            if (part := group.expression(row)) is None:
                names = [encoding.names[column] for column in group.columns.tolist()]
                raise DataError(
                    "not_exportable",
                    f"SQL cannot compute the {group.kind} terms of {some(names, len(names))}; "
                    "score with /predict, or train a model that leaves those columns out",
                )
            own.append(part)
    return list(map(total, parts))


def _among_classes(
    scores: Sequence[str], labels: Sequence[str], softmax: bool, steps: Steps
) -> tuple[list[str], str]:
    """The probabilities and the prediction. Each class is measured against the likeliest."""
    dialect = steps.dialect
    greatest = "MAX" if dialect.name == "sqlite" else "GREATEST"
    top = steps.share(folded(lambda run: f"{greatest}({', '.join(run)})", scores))

    def share_of(score: str) -> str:
        if softmax:
            return _exp(f"{score} - {top}", dialect)
        # A sigmoid is exp(min(s, 0)) / (1 + exp(-|s|)).
        own, most = (f"CASE WHEN {each} > 0 THEN 0 ELSE {each} END" for each in (score, top))
        return f"{_exp(f'{own} - {most}', dialect)} / (1 + {_exp(f'-ABS({score})', dialect)})"

    shares = [steps.share(share_of(score)) for score in scores]
    whole = steps.share(added(shares))
    cases = " ".join(f"WHEN {s} THEN {label}" for s, label in zip(scores, labels, strict=True))
    likeliest = steps.share(f"CASE {top} {cases} END")
    return [f"{s} / {whole}" for s in shares], f"CASE WHEN {whole} > 0 THEN {likeliest} END"


def _exp(power: str, dialect: Dialect) -> str:
    """Clipped with a CASE, since LEAST and GREATEST skip a null in some engines."""
    low, high = dialect.double(-_LARGEST_EXPONENT), dialect.double(_LARGEST_EXPONENT)
    clipped = f"WHEN {power} < {low} THEN {low} WHEN {power} > {high} THEN {high} ELSE {power}"
    return f"EXP(CASE {clipped} END)"


def _labels(classes: Sequence[Label], dialect: Dialect) -> list[str]:
    """A column has one type, so labels of several become text."""
    types = set(map(type, classes))
    if types in ({bool}, {int}):
        return [str(label).upper() for label in classes]
    if types <= {int, float}:
        return [dialect.double(float(label)) for label in classes]
    return [dialect.text(level_text(label)) for label in classes]


def _distinctly_named(results: list[tuple[str, str]], dialect: Dialect) -> list[tuple[str, str]]:
    """A name that the engine cannot hold, or cannot tell from an earlier one, is changed."""
    named: dict[bytes, tuple[str, str]] = {}
    for wanted, sql in results:
        name = allowed = re.sub(dialect.not_in_names, "_", wanted)
        count = 1
        while dialect.identity(name) in named:
            count += 1
            name = f"{allowed.encode()[:50].decode(errors='ignore')}_{count}"
        named[dialect.identity(name)] = name, sql
    return list(named.values())
