"""The Open Inference Protocol: tensors in, `predict` and `predict_proba` out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import IO, Any

import numpy as np
import orjson

from app.columns.sequences import LISTS
from app.formats.indices import indices_of, table_to_score
from app.formats.payload import Payload
from app.formats.sheet import check_size
from app.protocols.messages import content_of, read_message
from app.protocols.tensors import DTYPES, Array, read_tensors, text_to_bytes
from app.replies.writer import Reply
from app.schemas.protocols import Datatype, InferParameters, InferRequest, TensorMetadata
from app.services.cache import Served
from app.tables.scoring import Batch, table_from_columns, table_from_rows
from core.arrays import Floats, Integers
from core.data.table import Kind, Label, Table, level_text
from core.errors import DataError, quote
from core.model import Model, Prediction
from core.notices import Notice
from core.options import Limits
from core.scorer import Asked, ScoredBatch
from core.terms.encoding import Encoding

JSON_LENGTH = "inference-header-content-length"

_COLUMN_TYPES: dict[Kind, Datatype] = {
    "number": "FP64",
    "boolean": "BOOL",
    "date": "BYTES",
    "category": "BYTES",
    "text": "BYTES",
    "vector": "FP64",
    "tags": "BYTES",
}
_INT64 = range(-(2**63), 2**63)


class TensorQuestion:
    """`json_length` is the header that says where the JSON ends and binary tensors begin."""

    light = True

    def __init__(self, ref: str, json_length: str | None, payload: Payload) -> None:
        content = content_of(payload)
        end = len(content) if json_length is None else _position(json_length, len(content))
        request = read_message(InferRequest, content[:end])
        parameters = request.parameters or InferParameters()  # type: ignore[call-arg]
        self.ref = ref
        self.asked = Asked(parameters.threshold, parameters.strict)
        self._id = request.id
        self._inputs = read_tensors(request.inputs, memoryview(content)[end:])

        default = parameters.binary_data_output
        self._binary: dict[str, bool] = {}
        for output in request.outputs or ():
            chosen = output.parameters.binary_data if output.parameters else None
            self._binary[output.name] = default if chosen is None else chosen
        self._binary = self._binary or {"predict": default, "predict_proba": default}

    def batches(self, model: Model, limits: Limits) -> list[Batch]:
        return [Batch(self._table(model.encoding, limits))]

    def writer(self, served: Served, sink: IO[bytes] | None) -> "_TensorWriter":
        return _TensorWriter(served, self.ref.partition(":")[0], self._id, self._binary)

    def _table(self, encoding: Encoding, limits: Limits) -> Table:
        (name, array), *others = self._inputs.items()
        is_column = array.size == len(array) and name in encoding.names
        lists = [name for name, kind in encoding.required.items() if kind in LISTS]
        if others or is_column or name in lists:
            check_size(len(array), len(self._inputs), limits)
            return table_from_columns(_columns(self._inputs, lists), encoding)
        if array.ndim == 1:
            array = array[:, None] if len(encoding.names) == 1 else array[None, :]
        check_size(len(array), array.shape[1], limits)
        if array.dtype == object or "date" in encoding.kinds:
            return table_from_rows(array.tolist(), encoding)
        return table_to_score(array.astype(np.float64, copy=False), encoding)


@dataclass
class _TensorWriter:
    """A tensor's shape comes before its data, so the batches are held until the last."""

    served: Served
    name: str
    id: str | None
    binary: dict[str, bool]  # by output
    predictions: list[Prediction] = field(default_factory=list)

    def add(self, scored: ScoredBatch, kept: object) -> None:
        self.predictions.append(scored.prediction)

    def finish(self, notices: Sequence[Notice]) -> Reply:
        served = self.served
        indices = np.concatenate([prediction.indices for prediction in self.predictions])
        probabilities = np.concatenate(
            [prediction.probabilities for prediction in self.predictions]
        )
        outputs: list[dict[str, Any]] = []
        blobs: list[bytes] = []
        for output, binary in self.binary.items():
            if output == "predict":
                datatype, values = _labels(served.model.classes, indices, binary)
            else:
                datatype, values = "FP64", _both(probabilities)
            tensor: dict[str, Any] = {"name": output, "datatype": datatype, "shape": values.shape}
            if binary:
                blobs.append(b"".join(values) if datatype == "BYTES" else values.tobytes())
                tensor["parameters"] = {"binary_data_size": len(blobs[-1])}
            else:
                tensor["data"] = values.tolist() if datatype == "BYTES" else values.ravel()
            outputs.append(tensor)

        parameters = {"model_id": served.model_id}
        if notices:
            parameters["notices"] = "\n".join(f"{n.code}: {n.message}" for n in notices)
        message = {"model_name": self.name, "parameters": parameters, "outputs": outputs}
        if served.version is not None:
            message["model_version"] = str(served.version)
        if self.id is not None:
            message["id"] = self.id
        text = orjson.dumps(message, option=orjson.OPT_SERIALIZE_NUMPY)
        if not blobs:
            return Reply(text)
        headers = ((JSON_LENGTH.encode(), b"%d" % len(text)),)
        return Reply(b"".join([text, *blobs]), b"application/octet-stream", headers)


def most_binary_texts(json_length: str | None, payload: Payload) -> int:
    """A bound, found without parsing, for a body in memory: each text has a 4-byte length."""
    if json_length is None or not isinstance(payload.content, bytes):
        return 0
    end = _position(json_length, payload.size)
    return (payload.size - end) // 4 if payload.content.find(b"BYTES", 0, end) >= 0 else 0


def describe_inputs(encoding: Encoding) -> list[TensorMetadata]:
    """A matrix if one can hold the model's columns, and otherwise a tensor a column."""
    if set(encoding.kinds) <= {"number"}:
        return [
            TensorMetadata(name="input-0", datatype="FP64", shape=[-1, len(indices_of(encoding))])
        ]
    return [
        TensorMetadata(name=name, datatype=_COLUMN_TYPES[kind], shape=[-1] * (1 + (kind in LISTS)))
        for name, kind in encoding.required.items()
    ]


def describe_outputs(model: Model) -> list[TensorMetadata]:
    return [
        TensorMetadata(name="predict", datatype=_label_type(model.classes), shape=[-1]),
        TensorMetadata(name="predict_proba", datatype="FP64", shape=[-1, len(model.classes)]),
    ]


def _position(header: str, size: int) -> int:
    if header.isdecimal() and len(header) < 20 and int(header) <= size:
        return int(header)
    message = (
        f"Inference-Header-Content-Length is {quote(header)}; "
        f"give the length of the JSON that starts the body's {size:,} bytes"
    )
    raise DataError("bad_tensor", message)


def _columns(inputs: Mapping[str, Array], lists: list[str]) -> dict[str, Array | list[Any]]:
    """A column of `lists` has a second dimension."""
    rows = len(next(iter(inputs.values())))
    for name, array in inputs.items():
        if len(array) != rows or (array.size != rows and name not in lists):
            message = (
                f"input {quote(name)} has shape {list(array.shape)}; with several inputs, "
                f"each is one column, of shape [{rows}] or [{rows}, 1]"
            )
            raise DataError("bad_tensor", message)
    columns = {name: array if name in lists else array.ravel() for name, array in inputs.items()}
    return {
        name: array.tolist() if array.dtype == object or name in lists else array
        for name, array in columns.items()
    }


def _label_type(classes: Sequence[Label]) -> Datatype:
    types = set(map(type, classes))
    if types == {bool}:
        return "BOOL"
    if types == {int}:
        return "INT64" if all(label in _INT64 for label in classes) else "BYTES"
    return "FP64" if types <= {int, float} else "BYTES"


def _labels(classes: Sequence[Label], indices: Integers, binary: bool) -> tuple[Datatype, Array]:
    datatype = _label_type(classes)
    labels: Sequence[object] = classes
    if datatype == "BYTES":
        texts = list(map(level_text, classes))
        labels = list(map(text_to_bytes, texts)) if binary else texts
    return datatype, np.array(labels, DTYPES[datatype]).take(indices)


def _both(given: Floats) -> Array:
    """A column a class, also for two classes, as scikit-learn's `predict_proba` has it."""
    if given.ndim == 2:
        return given
    both = np.empty((len(given), 2))
    both[:, 0], both[:, 1] = 1 - given, given
    return both
