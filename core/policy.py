"""Which options go together, and the penalty that a fit gets when the caller names none."""

from typing import NamedTuple

from core.data.labels import Labelled
from core.errors import DataError, quote
from core.notices import Notice, notice
from core.objective.cost_model import MAX_DENSE_TERMS
from core.objective.loss import Loss
from core.options import Limits, Options, Strength
from core.solvers.tuning import LEAST_CLASS_ROWS
from core.terms.encoding import Encoding

_FEW_TERMS = 15
_ROWS_A_TERM = 10


class Penalty(NamedTuple):
    l2: Strength
    l1: Strength
    standardize: bool
    notices: tuple[Notice, ...] = ()

    @property
    def applies(self) -> bool:
        return bool(self.l2 or self.l1)


def leaves_penalty_open(options: Options) -> bool:
    given = (options.l2, options.l1, options.learning_rate)
    return given == (None, None, None) and not (options.firth or options.inference)


def choose_penalty(data: Labelled, encoding: Encoding, options: Options) -> Penalty:
    if not leaves_penalty_open(options):
        tuned = "cv" in (options.l2, options.l1) and not data.sparse
        standardize = tuned if options.standardize is None else options.standardize
        return Penalty(options.l2 or 0.0, options.l1 or 0.0, standardize)
    terms = encoding.width - len(encoding.held(penalised=False))
    if terms > _FEW_TERMS and data.support.min() < _ROWS_A_TERM * terms:
        foldable = data.counts.sum(axis=0).min() >= LEAST_CLASS_ROWS
        message = (
            f"The smallest class, {quote(data.classes[data.support.argmin()])}, has "
            f"{data.support.min():,.10g} rows for {terms:,} terms, too few to fit without a "
            f"penalty. A ridge penalty was added, "
            + ("chosen by cross-validation." if foldable else "l2 = 1.")
        )
        return ridge(data, options, "cv" if foldable else 1.0, notice("few_rows", message))
    if terms > MAX_DENSE_TERMS:
        message = f"There are {terms:,} terms, so a ridge penalty was added, l2 = 1."
        return ridge(data, options, 1.0, notice("many_terms", message))
    return Penalty(0.0, 0.0, False)


def ridge(data: Labelled, options: Options, l2: Strength, why: Notice) -> Penalty:
    standardize = not data.sparse if options.standardize is None else options.standardize
    return Penalty(l2, 0.0, standardize, (why,))


def check_options(options: Options) -> None:
    penalised = bool(options.l2 or options.l1)
    literal = options.learning_rate is not None
    standardized = options.standardize or (options.standardize is None and options.l2 == "cv")
    conflicts = (
        (
            options.formula is not None and options.degree > 1,
            "a formula spells out its own products, as in I(x^2) or a:b: leave out degree",
        ),
        (literal and options.solver != "gd", "learning_rate is for solver=gd alone"),
        (bool(options.l1) and options.solver != "auto", "l1 needs solver=auto"),
        (options.firth and options.solver != "auto", "firth needs solver=auto"),
        (options.firth and penalised, "firth is a penalty itself: leave out l2 and l1"),
        (
            options.inference and penalised,
            "inference needs an unpenalised or Firth fit: leave out l2 and l1",
        ),
        (
            literal and penalised and bool(standardized) and options.degree > 1,
            "learning_rate works on the raw columns, so it cannot standardize before products",
        ),
    )
    for found, message in conflicts:
        if found:
            raise DataError("bad_option", message)


def check_size(
    data: Labelled, encoding: Encoding, loss: Loss, options: Options, limits: Limits
) -> None:
    if options.firth and len(data.classes) > 2:
        raise DataError("bad_option", f"firth is for two classes, not {len(data.classes)}")
    terms = encoding.width
    remedy = "lower degree" if options.degree > 1 else "exclude some columns"
    remedy = "shorten the formula" if options.formula else remedy
    size = f"{terms:,} terms" if terms < 10**15 else "over 10^15 terms"
    if encoding.size * loss.outputs > limits.max_terms:
        raise DataError(
            "too_many_terms",
            f"the model would have {size} for each of {loss.outputs} classifiers, over the limit "
            f"of {limits.max_terms:,} coefficients (LOGITD_MAX_TERMS); {remedy}",
        )
    dense = 0 if data.sparse and encoding.keeps_sparse else encoding.dense_width
    if data.rows * (dense + loss.outputs) > limits.max_cells:
        raise DataError(
            "too_many_terms",
            f"{data.rows:,} rows of {size} and {len(data.classes)} classes are over the limit of "
            f"{limits.max_cells:,} cells (LOGITD_MAX_CELLS); {remedy}",
        )
    if not (options.l2 or options.l1):
        terms -= len(encoding.held(penalised=False))
    needs_hessian = {
        "inference": options.inference * terms * (loss.outputs - 1 if loss.coupled else 1),
        "firth": options.firth * terms,
        f"solver={options.solver}": (options.solver in ("bfgs", "newton")) * terms,
    }
    for name, count in needs_hessian.items():
        if count > MAX_DENSE_TERMS:
            raise DataError(
                "too_many_terms",
                f"{name} takes up to {MAX_DENSE_TERMS:,} terms, and this model has {count:,}; "
                f"leave the option out, or {remedy}",
            )
