"""Judging a model on labelled rows. This runs in a child process."""

from dataclasses import replace
from typing import NamedTuple

import orjson

from app.formats.payload import Payload
from app.schemas.evaluation import Comparison, Evaluation
from app.schemas.query import Query
from app.schemas.train import EvaluateOptions
from app.services.cache import Served
from core.errors import DataError
from core.metrics.comparison import compare
from core.metrics.evaluate import score_examples
from core.metrics.summary import summarise
from core.metrics.tally import Scored, tally
from core.metrics.thresholds import Costs
from core.notices import Notice
from core.options import Limits


class Rows(NamedTuple):
    """A request's rows, still unread. `target` is the model's own, for a request with none."""

    payload: Payload
    query: Query
    target: str | None
    limits: Limits


def evaluate(rows: Rows, served: Served, other: Served | None) -> bytes | str:
    """The reply as JSON; or the `against` of a JSON body, if that model has yet to be supplied."""
    scored, count, notices, options = _score(rows, served)
    if options.against is not None and other is None:
        return options.against
    if options.threshold is not None:
        scored = scored._replace(threshold=options.threshold)
    classes = served.model.classes
    metrics = summarise(
        replace(tally(scored, exact=True), rows=count), classes, _costs(options, len(classes))
    )
    comparison = None
    if other:
        # Each model reads the rows for itself, since the two may type a column differently.
        try:
            theirs, _, their_notices, _ = _score(rows, other)
        except DataError as error:
            raise DataError(error.code, f"for the model in `against`, {error}") from None
        found = compare(scored, theirs)
        comparison = Comparison(**vars(found), model_id=other.model_id, notices=their_notices)
    return orjson.dumps(
        Evaluation(
            **vars(metrics), model_id=served.model_id, notices=notices, comparison=comparison
        )
    )


def _score(rows: Rows, served: Served) -> tuple[Scored, int, list[Notice], EvaluateOptions]:
    from app.tables.training import read_labelled

    model = served.model
    payload, query, target, limits = rows
    examples, options, notices = read_labelled(payload, query, model.encoding, limits, target)
    scored, count, later = score_examples(model, examples, options.target, options.weight)
    return scored, count, notices + later, options


def _costs(options: EvaluateOptions, classes: int) -> Costs | None:
    if options.cost_fp is None and options.cost_fn is None:
        return None
    if classes > 2:
        raise DataError(
            "invalid_option",
            f"cost_fp and cost_fn choose a threshold between two classes, and this model has "
            f"{classes}; leave them out",
        )
    return Costs(options.cost_fp or 1, options.cost_fn or 1)
