"""The drift of the rows in a request, a batch at a time. This runs in a child process."""

from dataclasses import replace

from app.formats.payload import Payload
from app.formats.sheet import no_rows
from app.schemas.query import Query
from app.services.cache import Served
from app.tables.scoring import read_scoring
from core.drift.comparison import Drift, compare
from core.drift.counting import RowCounter
from core.notices import notice
from core.options import Limits
from core.scorer import Asked, Scorer


def measure(payload: Payload, query: Query, served: Served, limits: Limits) -> Drift:
    model, first_fault = served.model, ""
    scorer, counter = Scorer(model, Asked()), RowCounter(model)
    scoring = read_scoring(payload, [*query, ("model_id", served.model_id)])
    for batch in scoring.batches(model, limits):
        for scored in scorer.score(batch.table, batch.faults):
            counter.add(scored.prediction)
            first_fault = first_fault or next(iter(scored.faults.values()), "")
    if not scorer.rows:
        raise no_rows()
    drift = compare(model, counter.total().histograms)
    notices = [*batch.notices, *drift.notices]
    if first_fault:
        message = f"Left out {scorer.rows - drift.rows:,} of the rows; for one, {first_fault}."
        notices.append(notice("dropped_rows", message))
    return replace(drift, notices=notices)
