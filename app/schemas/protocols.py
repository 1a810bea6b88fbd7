"""The Open Inference Protocol and KServe's v1 form. Clients add fields; those are ignored."""

from typing import Annotated, Any, Literal, TypeAlias

from pydantic import BaseModel, ConfigDict, Field

from app.schemas.predict import PredictResponse
from app.schemas.rows import LabelValue, Threshold

Datatype: TypeAlias = Literal[
    "BOOL",
    "UINT8",
    "UINT16",
    "UINT32",
    "UINT64",
    "INT8",
    "INT16",
    "INT32",
    "INT64",
    "FP16",
    "FP32",
    "FP64",
    "BYTES",
]
OutputName: TypeAlias = Literal["predict", "predict_proba"]
Size: TypeAlias = Annotated[int, Field(ge=0, strict=True)]


class _Message(BaseModel):
    model_config = ConfigDict(defer_build=True)


class ScoringParameters(_Message):
    threshold: Threshold | None = Field(None, description="Use this in place of the model's.")
    strict: bool = Field(
        False, description="Refuse unseen levels, and missing values where training had none."
    )


class InferParameters(ScoringParameters):
    binary_data_output: bool = Field(False, description="Send the outputs as binary tensors.")


class TensorParameters(_Message):
    binary_data_size: Size | None = Field(None, description="Its bytes, after the JSON.")


class InputTensor(_Message):
    name: str = Field(description="A column's name; any name for a lone matrix.")
    shape: list[Size] = Field(min_length=1, max_length=2, fail_fast=True)
    datatype: Datatype
    parameters: TensorParameters | None = None
    data: list[Any] | None = Field(None, description="The values row by row, flat or nested.")


class OutputParameters(_Message):
    binary_data: bool | None = Field(None, description="Send this output as a binary tensor.")
    classification: Literal[0] = Field(0, description="Triton's top-k form is not offered.")


class RequestedOutput(_Message):
    name: OutputName
    parameters: OutputParameters | None = None


class InferRequest(_Message):
    """One matrix, or one tensor a column."""

    id: str | None = Field(None, max_length=1000)
    parameters: InferParameters | None = None
    inputs: list[InputTensor] = Field(min_length=1, fail_fast=True)
    outputs: list[RequestedOutput] | None = Field(
        None, max_length=2, fail_fast=True, description="Both, if left out."
    )


class TensorMetadata(_Message):
    name: str
    datatype: Datatype
    shape: list[int]


class OutputTensor(TensorMetadata):
    parameters: TensorParameters | None = None
    data: list[LabelValue] | None = None


class ReplyParameters(_Message):
    model_id: str = Field(description="The ID of the model that answered.")
    notices: str | None = Field(None, description="What the service doubts, a line each.")


class InferResponse(_Message):
    model_name: str
    model_version: str | None = None
    id: str | None = None
    parameters: ReplyParameters
    outputs: list[OutputTensor]


class ModelMetadata(_Message):
    name: str
    versions: list[str]
    platform: str
    inputs: list[TensorMetadata]
    outputs: list[TensorMetadata]


class ServerMetadata(_Message):
    name: str
    version: str
    extensions: list[str]


class ServerStatus(_Message):
    """The specification prints `live` where KServe's client reads `ready`, so both are sent."""

    live: bool
    ready: bool


class ModelStatus(_Message):
    name: str
    ready: bool


class ModelNames(_Message):
    models: list[str]


class InstancesRequest(_Message):
    instances: list[Any] = Field(min_length=1, description="The rows, as vectors or as records.")
    parameters: ScoringParameters | None = None


class InstancesResponse(PredictResponse):
    """KServe's `predictions`, and beside them the rest of /predict's reply."""

    model_config = ConfigDict(defer_build=True)
