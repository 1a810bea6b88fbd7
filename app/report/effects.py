"""Coefficients as odds ratios: which to show, for what step, and where each stands on a line."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from app.report import wording
from app.schemas.document import ModelDocument
from core.arrays import Floats
from core.model import Model
from core.terms.blanks import Blanks
from core.terms.categorical import Indicators
from core.terms.encoding import Encoding
from core.terms.numeric import Linear

MOST_TERMS = 30
MOST_TERMS_OF_A_CLASS = 12

# Past this log-odds ratio a mark sits at the end of the line, so that the rest stay apart.
_WIDEST = math.log(1000)
_ROUND_RATIOS = (1.05, 1.1, 1.25, 1.5, 2, 4, 5, 10, 20, 50, 100)
# The share of rows with a blank is not kept; for ranking, about one in twenty-five is assumed.
_FLAG_SPREAD = 0.2
# A coefficient under this is hard to see for one unit, and is shown for a longer step.
_FAINT = 0.1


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
    """One classifier's terms, on a line that runs `reach` each way from no effect."""

    code: int
    intercept: float
    shown: list[Effect]
    total: int
    zeros: int
    reach: float

    def place(self, log_odds: float) -> float:
        """How far along the line, in percent."""
        return round(50 + 47 * max(-1.0, min(1.0, log_odds / self.reach)), 1)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        """The places and labels of no effect, and of a round odds ratio either side of it."""
        ratio = max(ratio for ratio in _ROUND_RATIOS if math.log(ratio) <= 0.85 * self.reach)
        return [
            (self.place(math.log(r)), wording.figure(r, 2 + (r > 1))) for r in (1 / ratio, 1, ratio)
        ]


def tables(
    document: ModelDocument, model: Model, codes: Sequence[int], drawn: list[slice]
) -> list[Effects]:
    """For a binary model its one classifier; otherwise those of the classes `codes`.

    Terms keep the model's order if there is room for all. Otherwise the largest come first. The
    design columns `drawn` are shown elsewhere.
    """
    encoding, binary = model.encoding, len(model.classes) == 2
    room = MOST_TERMS if binary else MOST_TERMS_OF_A_CLASS
    known = {term: index for index, term in enumerate(encoding.terms)}
    columns = np.array([known[term] for term in document.terms], dtype=np.intp)
    listed = set(document.terms)
    spreads = _spreads(encoding)[columns]
    apart = np.zeros(encoding.width, bool)
    for span in [slice(1), *drawn]:
        apart[span] = True
    own = np.flatnonzero(~apart[columns])
    found = []
    for row in [0] if binary else codes:
        coefficients = document.coefficients[row]
        chosen = own[np.flatnonzero(np.take(coefficients, own))]
        zeros = len(own) - len(chosen)
        if len(chosen) > room:
            with np.errstate(over="ignore"):
                sizes = np.abs(model.weights[row, columns[chosen]]) * spreads[chosen]
            chosen = chosen[np.argsort(-sizes, kind="stable")[:room]]
        shown = [
            Effect(
                document.terms[at],
                coefficients[at],
                *_uncertainty(document, row, at),
                *_comparison(encoding, int(columns[at]), coefficients[at], listed),
            )
            for at in chosen.tolist()
        ]
        ends = [abs(end * e.step) for e in shown for end in e.interval or (e.coefficient,)]
        reach = min(max([0.1, *ends]), _WIDEST)
        found.append(Effects(row + binary, coefficients[0], shown, len(own), zeros, reach))
    return found


def _spreads(encoding: Encoding) -> Floats:
    """Roughly how much each design column varies, so that weights can be compared."""
    spreads = np.sqrt(np.abs(encoding.variances)).clip(max=1e300)
    for group, span in zip(encoding.groups, encoding.spans, strict=True):
        spreads[span][~(spreads[span] > 0)] = _FLAG_SPREAD if isinstance(group, Blanks) else 1
    return spreads


def _uncertainty(
    document: ModelDocument, row: int, term: int
) -> tuple[tuple[float, float] | None, float | None]:
    if (inference := document.inference) is None:
        return None, None
    lower, upper = inference.ci_lower[row][term], inference.ci_upper[row][term]
    return None if lower is None or upper is None else (lower, upper), inference.p_values[row][term]


def _comparison(
    encoding: Encoding, design_column: int, coefficient: float, listed: set[str]
) -> tuple[float, str]:
    """The step that an odds ratio is shown for, and that comparison in words."""
    group, column = encoding.locate(design_column)[0], int(encoding.owners[design_column])
    if isinstance(group, Indicators):
        levels = encoding.inputs.levels[column]
        if levels.names and f"{encoding.names[column]}={levels.names[0]}" not in listed:
            return 1, f"against {wording.label(levels.names[0], 40)}"
        return 1, ""
    if not isinstance(group, Linear) or group.degree > 1:
        return 1, ""
    if encoding.kinds[column] == "boolean":
        return 1, "true against false"
    if encoding.kinds[column] == "date":
        return (
            (365, "for a year later") if abs(coefficient) < _FAINT / 10 else (1, "for a day later")
        )
    # One unit, unless that is far more than the column varies, or too little to show.
    size = float(encoding.inputs.deviation[column]) or 1
    if size >= 0.2 and (size < 10 or abs(coefficient) >= _FAINT):
        size = 1
    step = 10.0 ** math.floor(math.log10(min(max(size, 1e-300), 1e300)))
    return step, f"for {wording.figure(step)} more"
