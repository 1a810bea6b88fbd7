"""/predict's own form."""

from app.formats.payload import Payload
from app.formats.replies import csv_reply, json_reply
from app.formats.scoring import read_scoring
from app.schemas.query import Query
from app.services.cache import Served
from app.services.prediction import Reply
from core.data.table import Table
from core.errors import DataError
from core.model import Prediction
from core.options import Limits
from core.terms.encoding import Encoding


class NativeQuestion:
    def __init__(self, query: Query, as_csv: bool, payload: Payload) -> None:
        self._scoring = read_scoring(payload, query)
        self._as_csv = as_csv
        options = self._scoring.options
        self.ref = options.model_id
        self.threshold = options.threshold
        self.strict = options.strict
        self.explain = options.explain
        if options.keep and not as_csv:
            message = "`keep` copies columns into a CSV reply; send Accept: text/csv, or drop it"
            raise DataError("invalid_option", message)
        if self.explain and as_csv:
            message = "explanations come only in a JSON reply; drop `explain` or Accept: text/csv"
            raise DataError("invalid_option", message)

    def table(self, encoding: Encoding, limits: Limits) -> Table:
        return self._scoring.table(encoding, limits)

    def reply(self, served: Served, prediction: Prediction) -> Reply:
        if self._as_csv:
            text = csv_reply(served.model, prediction, self._scoring.kept())
            return Reply(text, b"text/csv; charset=utf-8")
        return Reply(json_reply(served.model_id, served.model, prediction))
