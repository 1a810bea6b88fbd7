"""KServe's v1 form: `instances` in, `predictions` out."""

from app.formats.payload import Payload
from app.formats.replies import json_reply
from app.formats.scoring import table_from_rows
from app.formats.sheet import check_size
from app.protocols.messages import content_of, read_message
from app.schemas.protocols import InstancesRequest, ScoringParameters
from app.services.cache import Served
from app.services.prediction import Reply
from core.data.table import Table
from core.model import Prediction
from core.options import Limits
from core.terms.encoding import Encoding


class InstancesQuestion:
    explain = False

    def __init__(self, ref: str, payload: Payload) -> None:
        request = read_message(InstancesRequest, content_of(payload))
        parameters = request.parameters or ScoringParameters.model_construct()
        self.ref = ref
        self.threshold = parameters.threshold
        self.strict = parameters.strict
        # An instance is always a row, so a bare value is a row of one feature.
        self._rows = [row if isinstance(row, list | dict) else [row] for row in request.instances]

    def table(self, encoding: Encoding, limits: Limits) -> Table:
        check_size(len(self._rows), len(encoding.names), limits)
        return table_from_rows(self._rows, encoding)

    def reply(self, served: Served, prediction: Prediction) -> Reply:
        return Reply(json_reply(served.model_id, served.model, prediction))
