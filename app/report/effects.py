"""Coefficients as odds ratios: which to show, for what step, and where each stands on a line."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from app.report import wording
from app.schemas.document import ModelDocument
from core.arrays import Floats
from core.encoding import Encoding
from core.model import Model

MOST_TERMS = 30
MOST_TERMS_OF_A_CLASS = 10

# Past this log-odds ratio a mark sits at the end of the line, so that the rest stay apart.
_WIDEST = math.log(1000)
# The share of rows with a blank is not kept; for ranking, about one in twenty-five is assumed.
_FLAG_SPREAD = 0.2


@dataclass(frozen=True)
class Effect:
    """`coefficient` and `interval` are log-odds for one unit; the page shows them for `step`."""

    term: str
    coefficient: float
    interval: tuple[float, float] | None
    p: float | None
    step: float
    comparison: str


@dataclass(frozen=True)
class Effects:
    """One classifier's strongest terms, on a line that runs `reach` each way from no effect."""

    code: int
    intercept: float
    shown: list[Effect]
    total: int
    zeros: int
    reach: float

    def place(self, log_odds: float) -> float:
        """How far along the line, in percent."""
        return round(50 + 47 * max(-1.0, min(1.0, log_odds / self.reach)), 1)


def strongest(document: ModelDocument, model: Model, codes: Sequence[int]) -> list[Effects]:
    """For a binary model its one classifier; otherwise those of the classes `codes`."""
    encoding, binary = model.encoding, len(model.classes) == 2
    known = {term: index for index, term in enumerate(encoding.terms)}
    indices = np.array([known[term] for term in document.terms[1:]], dtype=np.intp)
    spreads = _spreads(encoding)[encoding.order[indices]]
    listed = set(document.terms)
    tables = []
    for row in [0] if binary else codes:
        coefficients = document.coefficients[row]
        strength = np.abs(model.weights[row, indices]) * spreads
        ranked = np.argsort(-strength, kind="stable")[
            : MOST_TERMS if binary else MOST_TERMS_OF_A_CLASS
        ]
        shown = [
            Effect(
                document.terms[at + 1],
                coefficients[at + 1],
                *_uncertainty(document, row, at + 1),
                *_comparison(encoding, int(encoding.order[indices[at]]), listed),
            )
            for at in ranked.tolist()
            if coefficients[at + 1]
        ]
        ends = (abs(end * e.step) for e in shown for end in e.interval or (e.coefficient,))
        reach = min(max(0.1, *ends, 0), _WIDEST)
        zeros = coefficients[1:].count(0)
        tables.append(Effects(row + binary, coefficients[0], shown, len(indices), zeros, reach))
    return tables


def _spreads(encoding: Encoding) -> Floats:
    """Roughly how much each design column varies, so that weights can be compared."""
    spreads = np.ones(encoding.width)
    spreads[encoding.first_slot - len(encoding.flagged) : encoding.first_slot] = _FLAG_SPREAD
    shares = np.array([s for c in encoding.categorical for s in encoding.levels[c].shares])
    spreads[encoding.first_slot :] = np.sqrt(np.abs(shares * (1 - shares)))
    return spreads


def _uncertainty(
    document: ModelDocument, row: int, term: int
) -> tuple[tuple[float, float] | None, float | None]:
    if (inference := document.inference) is None:
        return None, None
    lower, upper = inference.ci_lower[row][term], inference.ci_upper[row][term]
    return None if lower is None or upper is None else (lower, upper), inference.p_values[row][term]


def _comparison(encoding: Encoding, design_column: int, listed: set[str]) -> tuple[float, str]:
    """The step that an odds ratio is shown for, and that comparison in words."""
    column = int(encoding.owners[design_column])
    if design_column >= encoding.first_slot:
        levels = encoding.levels[column]
        if levels.names and f"{encoding.names[column]}={levels.names[0]}" not in listed:
            return 1, f"against {wording.label(levels.names[0], 40)}"
        return 1, ""
    if design_column > len(encoding.numeric) or encoding.degree > 1:
        return 1, ""
    if encoding.kinds[column] == "boolean":
        return 1, "true against false"
    # One unit may be far too much or too little to see: a cent of income, a second of time.
    step = 10.0 ** min(round(math.log10(encoding.scale[column])), 300)
    if encoding.kinds[column] == "date":
        return step, f"for {wording.count(step, 'day')} later"
    return step, f"for {wording.figure(step)} more"
