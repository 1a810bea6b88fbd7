"""The one entry point for training: a fit, and how good it is."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial, reduce
from time import perf_counter

from core.arrays import Floats
from core.data import folds
from core.data.labels import Labelled, Piece
from core.data.parts import Parts
from core.data.table import Examples
from core.drift import learning
from core.errors import DataError
from core.fit import Fit, fit_labelled, prepare
from core.metrics import summary
from core.metrics.evaluate import score_piece
from core.metrics.skill import skill
from core.metrics.summary import Metrics
from core.metrics.tally import Tally, merge, tally
from core.model import Model
from core.notices import Notice, joined
from core.options import Limits, Options
from core.progress import Reporter
from core.results import Watcher
from core.solvers.tuning import LEAST_CLASS_ROWS
from core.stats import boundary
from core.stats.boundary import Boundary
from core.stats.importance import Importance, importance

# With this many rows, half are enough to learn from.
_ROWS_FOR_TWO_FOLDS = 1000


@dataclass(frozen=True)
class Trained(Fit):
    training: Metrics
    cross_validated: Metrics | None
    importance: list[Importance] | None
    boundary: Boundary | None


def train(
    data: Examples | Parts[Examples],
    options: Options,
    limits: Limits = Limits(),  # noqa: B008
    watch: Watcher | None = None,
    notices: Sequence[Notice] = (),
    vet: bool = False,
) -> Trained:
    """A fit and its measures. `notices` say what was decided as the data was read.

    With `vet`, a model that its training rows cannot tell from chance is cross-validated.
    """
    started = perf_counter()
    reporter = Reporter(watch)
    labelled = prepare(data, options, limits, reporter)
    if options.folds:
        folds.require_rows(labelled, 2, "folds")
        if options.folds > (count := labelled.groups.size if labelled.groups else labelled.rows):
            units = "rows" if options.group is None else "groups"
            raise DataError("invalid_option", f"folds is more than the {count:,} {units}")
    fitted = fit_labelled(labelled, options, limits, reporter, started)
    fitted = replace(fitted, notices=joined([*notices, *fitted.notices]))
    model = fitted.model
    if not model.encoding.used.any():
        _refuse_featureless(fitted, options)
    reporter.report("assessing", 0)
    whole = labelled.pieces.reduce(partial(_tally, model, labelled.unbalance), merge)
    training, held_out = _summarise(whole, labelled), None
    if options.folds:
        held_out = _cross_validate(labelled, fitted, options, limits, reporter, options.folds)
    elif vet and _may_be_chance(fitted, training) and folds.most(labelled) > 1:
        count = 2 if labelled.rows >= _ROWS_FOR_TWO_FOLDS else 3
        with suppress(DataError):  # What the caller did not ask for must not fail the fit.
            held_out = _cross_validate(
                labelled, fitted, options, limits, reporter, count, tune=False
            )
    ranking = importance(model, labelled)
    reference = learning.measure(model, labelled, ranking)
    return Trained(
        **vars(replace(fitted, model=replace(model, reference=reference))),
        training=training,
        cross_validated=held_out,
        importance=ranking,
        boundary=boundary.survey(labelled.pieces, model),
    )


def _refuse_featureless(fitted: Fit, options: Options) -> None:
    """Such a model gives every row the base rate, which only a formula can mean to ask for."""
    reasons = [notice.message for notice in fitted.notices if notice.code == "dropped_column"]
    if reasons or options.formula is None:
        remedy = "Send a column that varies"
        remedy += ", or `exclude` fewer" if options.exclude and not reasons else ""
        message = " ".join(["no column is left to predict from.", *reasons, remedy])
        raise DataError("no_features", message)


def _may_be_chance(fitted: Fit, training: Metrics) -> bool:
    found = skill(training, fitted.model.encoding.width - 1)
    return fitted.fit.converged and found is not None and not found.beats_chance


def _cross_validate(
    data: Labelled,
    fitted: Fit,
    options: Options,
    limits: Limits,
    reporter: Reporter,
    count: int,
    tune: bool = True,
) -> Metrics:
    """The held-out rows of `count` folds, scored together.

    Each fold has the whole fit's kind of penalty, but learns its own encoding and, with `tune`,
    any strength.
    """
    inner = replace(options, inference=False, errors=None, initial_coefficients=None)
    if options.inference:
        inner = replace(inner, l2=0.0)  # So that curves go unsmoothed, as the model's do.
    tallies = []
    for fold in range(count):
        reporter.report("assessing", fold / count)
        rest, held = folds.hold_out(data, fold, count)
        penalty = fitted.penalty
        if not tune or folds.most(rest) < LEAST_CLASS_ROWS:
            penalty = penalty._replace(l2=fitted.fit.l2, l1=fitted.fit.l1)
        try:
            model = fit_labelled(
                rest, inner, limits, Reporter(reporter.heartbeat), 0, penalty
            ).model
        except DataError as error:
            raise DataError(
                error.code, f"with one of the {count} folds held out, {error}"
            ) from None
        tallies.append(held.reduce(partial(_tally, model, data.unbalance), merge))
    return _summarise(reduce(merge, tallies), data)


def _summarise(whole: Tally, data: Labelled) -> Metrics:
    return summary.summarise(replace(whole, rows=data.given_rows), data.classes)


def _tally(model: Model, unbalance: Floats, piece: Piece) -> Tally:
    """`class_weight` shapes the fit, but not the measure of it."""
    if piece.weights is not None:
        piece = piece._replace(weights=piece.weights * unbalance[piece.labels])
    return tally(score_piece(model, piece)[0])
