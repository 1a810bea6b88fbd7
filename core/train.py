"""The one entry point for training: a fit, and how good it is."""

from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import itemgetter
from time import perf_counter

import numpy as np

from core.arrays import Floats, Integers
from core.data import folds
from core.data.labels import Labelled, Piece
from core.data.parts import Parts
from core.data.table import Examples
from core.errors import DataError
from core.fit import Fit, fit_labelled, prepare
from core.metrics import summary
from core.metrics.evaluate import score_piece
from core.metrics.summary import Metrics
from core.metrics.tally import Tally, merge, tally
from core.model import Model
from core.options import Limits, Options
from core.progress import Reporter
from core.results import Watcher
from core.stats import boundary
from core.stats.boundary import Boundary


@dataclass(frozen=True)
class Trained(Fit):
    training: Metrics
    cross_validated: Metrics | None
    boundary: Boundary | None


def train(
    data: Examples | Parts[Examples],
    options: Options,
    limits: Limits = Limits(),  # noqa: B008
    watch: Watcher | None = None,
) -> Trained:
    started = perf_counter()
    reporter = Reporter(watch)
    labelled = prepare(data, options, limits, reporter)
    if options.folds:
        folds.require_rows(labelled, 2, "folds")
        if options.folds > labelled.rows:
            raise DataError("bad_option", f"folds is more than the {labelled.rows:,} rows")
    fitted = fit_labelled(labelled, options, limits, reporter, started)
    reporter.report("assessing", 0)
    model = fitted.model
    training = labelled.pieces.reduce(partial(_tally, model, labelled.unbalance), merge)
    return Trained(
        **vars(fitted),
        training=summary.summarise(training, model.classes),
        cross_validated=_cross_validate(labelled, options, limits, reporter),
        boundary=boundary.survey(labelled.pieces.map(itemgetter(0, 1)), model),
    )


def _cross_validate(
    data: Labelled, options: Options, limits: Limits, reporter: Reporter
) -> Metrics | None:
    """Each fold learns its own encoding and penalty, and the held-out rows are scored together."""
    if not (count := options.folds):
        return None
    inner = replace(options, inference=False, errors=None, initial_coefficients=None)
    if options.inference:
        inner = replace(inner, l2=0.0)
    before = folds.rows_before(data)
    tallies = []
    for fold in range(count):
        reporter.report("assessing", fold / count)
        pieces = data.pieces.map_with(partial(_fold, count, fold, False), before)
        counts, weights = pieces.reduce(partial(_census, len(data.classes)), _merge_censuses)
        support = weights * data.unbalance
        rest = replace(
            data, pieces=pieces, counts=np.array(counts), weights=weights, support=support
        )
        try:
            model = fit_labelled(rest, inner, limits, Reporter(reporter.heartbeat), 0).model
        except DataError as error:
            raise DataError(
                error.code, f"with one of the {count} folds held out, {error}"
            ) from None
        held = data.pieces.map_with(partial(_fold, count, fold, True), before)
        tallies.append(held.reduce(partial(_tally, model, data.unbalance), merge))
    return summary.summarise(reduce(merge, tallies), data.classes)


def _tally(model: Model, unbalance: Floats, piece: Piece) -> Tally:
    """`class_weight` shapes the fit, but not the measure of it."""
    if piece.weights is not None:
        piece = piece._replace(weights=piece.weights * unbalance[piece.labels])
    return tally(score_piece(model, piece)[0])


def _fold(count: int, fold: int, held_out: bool, piece: Piece, before: Integers) -> Piece:
    chosen = (folds.assign(piece.labels, before, count) == fold) == held_out
    return piece.take(np.flatnonzero(chosen))


Census = tuple[list[Integers], Floats]


def _census(classes: int, piece: Piece) -> Census:
    counts = np.bincount(piece.labels, minlength=classes)
    return [counts], np.bincount(piece.labels, piece.weights, classes).astype(float)


def _merge_censuses(a: Census, b: Census) -> Census:
    return a[0] + b[0], a[1] + b[1]
