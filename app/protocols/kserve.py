"""KServe's v1 form: `instances` in, `predictions` out."""

from typing import IO

from app.formats.payload import Payload
from app.formats.sheet import check_size
from app.protocols.messages import content_of, read_message
from app.replies.json import JsonWriter
from app.replies.writer import Extras
from app.schemas.protocols import InstancesRequest, ScoringParameters
from app.services.cache import Served
from app.tables.scoring import Batch, table_from_rows
from core.model import Model
from core.options import Limits
from core.scorer import Asked


class InstancesQuestion:
    light = True

    def __init__(self, ref: str, payload: Payload) -> None:
        request = read_message(InstancesRequest, content_of(payload))
        parameters = request.parameters or ScoringParameters.model_construct()
        self.ref = ref
        self.asked = Asked(parameters.threshold, parameters.strict)
        # An instance is always a row, so a bare value is a row of one feature.
        self._rows = [row if isinstance(row, list | dict) else [row] for row in request.instances]

    def batches(self, model: Model, limits: Limits) -> list[Batch]:
        encoding = model.encoding
        check_size(len(self._rows), len(encoding.names), limits)
        return [Batch(table_from_rows(self._rows, encoding))]

    def writer(self, served: Served, sink: IO[bytes] | None) -> JsonWriter:
        return JsonWriter(sink, served.model_id, served.model, self.asked.threshold, Extras())
