"""Which options go together, and the penalty that a fit gets when the caller names none."""

from dataclasses import replace
from typing import NamedTuple

from core.data.labels import Labelled
from core.errors import DataError, quote
from core.formula.formula import read_formula
from core.notices import Notice, notice
from core.objective.cost_model import MAX_DENSE_TERMS
from core.objective.loss import Loss
from core.options import Limits, Options, Strength
from core.solvers.tuning import LEAST_CLASS_ROWS
from core.stats.purity import count_regions
from core.stats.separation import Separation
from core.terms.encoding import Encoding

_FEW_TERMS = 15
_ROWS_A_TERM = 10
# Past this many rows times terms, separation is looked for by counting before it is by fitting.
_QUICK_FIT_CELLS = 500_000


class Penalty(NamedTuple):
    l2: Strength
    l1: Strength
    standardize: bool
    notices: tuple[Notice, ...] = ()

    @property
    def applies(self) -> bool:
        return bool(self.l2 or self.l1)


def leaves_penalty_open(options: Options) -> bool:
    """Whether the fit may get a default penalty."""
    given = (options.l2, options.l1, options.learning_rate)
    return given == (None, None, None) and not (options.firth or options.inference)


def choose_penalty(data: Labelled, encoding: Encoding, options: Options) -> Penalty:
    """The caller's penalty; else a ridge if the rows cannot bear the terms; else none."""
    if not leaves_penalty_open(options):
        tuned = "cv" in (options.l2, options.l1) and not data.sparse
        standardize = tuned if options.standardize is None else options.standardize
        return Penalty(options.l2 or 0.0, options.l1 or 0.0, standardize)
    terms = encoding.width - len(encoding.held(penalised=False))
    evidence = data.counts.sum(axis=0) if data.fractional else data.support
    foldable = data.counts.sum(axis=0).min() >= LEAST_CLASS_ROWS
    if encoding.has_text:
        why = notice("many_terms", f"With the n-grams of prose there are {terms:,} terms")
        penalty = _ridge(data, options, why, tuned=foldable)
    elif terms > _FEW_TERMS and evidence.min() < _ROWS_A_TERM * terms:
        cause = (
            f"The smallest class, {quote(data.classes[evidence.argmin()])}, has "
            f"{evidence.min():,.10g} rows for {terms:,} terms, too few to fit without a penalty"
        )
        penalty = _ridge(data, options, notice("few_rows", cause), tuned=foldable)
    elif terms > MAX_DENSE_TERMS:
        penalty = _ridge(data, options, notice("many_terms", f"There are {terms:,} terms"))
    else:
        has_flags = encoding.inputs.levels or len(encoding.inputs.incomplete)
        worth_counting = has_flags and not data.sparse and data.rows * terms > _QUICK_FIT_CELLS
        found = count_regions(data, encoding).proof() if worth_counting else None
        return for_separation(data, options, found) if found else Penalty(0.0, 0.0, False)
    return penalty._replace(notices=(*penalty.notices, *leaks(data, encoding)))


def leaks(data: Labelled, encoding: Encoding) -> tuple[Notice, ...]:
    """A penalised fit has an optimum whatever the data, so it would not reveal these."""
    if data.sparse or not (leak := count_regions(data, encoding).leak()):
        return ()
    message = f"{leak.description}. Check that no column gives the answer away."
    return (notice("separation", message, leak.columns),)


def for_separation(data: Labelled, options: Options, found: Separation) -> Penalty:
    """The default penalty for data that has no finite optimum without one."""
    return _ridge(data, options, notice("separation", found.description, found.columns))


def _ridge(data: Labelled, options: Options, why: Notice, *, tuned: bool = False) -> Penalty:
    """Unless `tuned`, its strength is one row's weight."""
    standardize = not data.sparse if options.standardize is None else options.standardize
    strength = "chosen by cross-validation" if tuned else f"l2 = {data.row_weight:.4g}"
    told = replace(why, message=f"{why.message}. A ridge penalty was added, {strength}.")
    return Penalty("cv" if tuned else data.row_weight, 0.0, standardize, (told,))


def check_options(options: Options) -> None:
    """Refuse options that conflict, whatever the data."""
    penalised = bool(options.l2 or options.l1)
    literal = options.learning_rate is not None
    standardized = options.standardize or (options.standardize is None and options.l2 == "cv")
    clashes = options.steering + ["degree"] * (options.degree > 1)
    clashes += ["standardize"] * (options.standardize is False)
    conflicts = (
        (
            options.group is not None and options.group == options.target,
            "group names the labels' column; name the one that says whose each row is",
        ),
        (
            options.flexible and bool(clashes),
            f"flexible chooses its own terms, penalty and solver: leave out {', '.join(clashes)}",
        ),
        (
            options.max_interactions != Options.max_interactions and not options.flexible,
            "max_interactions is for flexible=true; add that, or leave it out",
        ),
        (
            options.formula is not None and options.degree > 1,
            "a formula spells out its own products, as in I(x^2) or a:b: leave out degree",
        ),
        (
            bool(options.bars_text and (options.text or read_formula(options.formula).texts)),
            "prose needs a penalty and has thousands of terms: "
            f"leave out {', '.join(options.bars_text)}, or the text",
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
            raise DataError("invalid_option", message)


def check_size(
    data: Labelled, encoding: Encoding, loss: Loss, options: Options, limits: Limits
) -> None:
    """Refuse a fit that is past the limits, or too large for what the options ask."""
    if options.firth and len(data.classes) > 2:
        raise DataError("invalid_option", f"firth is for two classes, not {len(data.classes)}")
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
