"""/predict's own form."""

from collections.abc import Iterable
from functools import lru_cache
from typing import IO

from app.formats.payload import Payload
from app.replies.csv import CsvWriter
from app.replies.json import JsonWriter
from app.replies.media import Form
from app.replies.writer import Extras, Writer
from app.schemas.query import Query
from app.services.cache import Served
from app.tables.scoring import Batch, read_scoring
from core.errors import DataError
from core.model import Model
from core.options import Limits
from core.scorer import Asked

# Making these anew would cost a one-row request a microsecond.
_asked, _extras = lru_cache(256)(Asked), lru_cache(256)(Extras)


class NativeQuestion:
    def __init__(self, query: Query, form: Form, payload: Payload) -> None:
        self._scoring = read_scoring(payload, query)
        self._form = form
        options = self._scoring.options
        self.ref = options.model_id
        self.light = form != "parquet"
        explain = options.explain or options.reasons is not None
        self.asked = _asked(options.threshold, options.strict, explain, options.interval)
        if options.explain and form != "json":
            raise DataError(
                "invalid_option",
                "`explain` comes only in a JSON reply; accept JSON, or ask for `reasons` instead",
            )

    def batches(self, model: Model, limits: Limits) -> Iterable[Batch]:
        return self._scoring.batches(model, limits)

    def writer(self, served: Served, sink: IO[bytes] | None) -> Writer:
        options, model = self._scoring.options, served.model
        extras = _extras(options.explain, options.reasons, options.on_error == "report")
        if self._form == "json":
            return JsonWriter(sink, served.model_id, model, options.threshold, extras)
        if self._form == "csv":
            return CsvWriter(sink, model.classes, extras)
        from app.replies.parquet import ParquetWriter

        assert sink
        return ParquetWriter(sink, model.classes, extras)
