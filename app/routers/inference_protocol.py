"""The Open Inference Protocol's REST routes, as Triton, KServe and MLServer have them."""

from functools import partial
from typing import Any

from fastapi import APIRouter, Request, Response

from app.edge import openapi
from app.protocols.open_inference import (
    JSON_LENGTH,
    TensorQuestion,
    describe_inputs,
    describe_outputs,
    most_binary_texts,
)
from app.routers import answers, health
from app.routers.connection import services_of
from app.schemas.protocols import (
    InferRequest,
    InferResponse,
    ModelMetadata,
    ModelStatus,
    ServerMetadata,
    ServerStatus,
)

_MATRIX = {"name": "input-0", "shape": [1, 2], "datatype": "FP64", "data": [45, 85]}
_INFER: dict[str, Any] = {
    "summary": "Score tensors",
    "openapi_extra": openapi.body(InferRequest, examples={"a matrix": {"inputs": [_MATRIX]}}),
    "responses": openapi.replies(InferResponse, "application/octet-stream") | openapi.errors(404),
}
_METADATA: dict[str, Any] = {"summary": "A model's tensors", "responses": openapi.errors(404)}
_READY: dict[str, Any] = {"summary": "Whether a model is ready", "responses": openapi.errors(404)}

router = APIRouter(tags=["Open Inference Protocol"])


@router.post("/v2/models/{ref}/versions/{version}/infer", name="infer_version", **_INFER)
@router.post("/v2/models/{ref}/infer", **_INFER)
async def infer(request: Request) -> Response:
    """With the `Inference-Header-Content-Length` header, binary tensors follow the JSON."""
    json_length = request.headers.get(JSON_LENGTH)
    read = partial(TensorQuestion, _ref(request), json_length)
    payload = await answers.receive(request, "json")
    return await answers.answer(request, read, payload, most_binary_texts(json_length, payload))


@router.get("/v2/models/{ref}/versions/{version}", name="version_metadata", **_METADATA)
@router.get("/v2/models/{ref}", **_METADATA)
async def model_metadata(request: Request) -> ModelMetadata:
    registry = services_of(request).registry
    served = await registry.resolve(_ref(request))
    versions = (await registry.history(served.name, None)).versions if served.name else []
    return ModelMetadata(
        name=served.name or served.model_id,
        versions=[str(entry.version) for entry in versions],
        platform="logitd",
        inputs=describe_inputs(served.model.encoding),
        outputs=describe_outputs(served.model),
    )


@router.get("/v2/models/{ref}/versions/{version}/ready", name="version_ready", **_READY)
@router.get("/v2/models/{ref}/ready", **_READY)
async def model_ready(request: Request) -> ModelStatus:
    await services_of(request).registry.resolve(_ref(request))
    return ModelStatus(name=request.path_params["ref"], ready=True)


@router.get("/v2", summary="The server's name and extensions")
async def server_metadata(request: Request) -> ServerMetadata:
    return ServerMetadata(
        name="logitd", version=request.app.version, extensions=["binary_tensor_data"]
    )


@router.get("/v2/health/live", summary="Whether the process is alive")
async def server_live() -> ServerStatus:
    return ServerStatus(live=True, ready=True)


@router.get("/v2/health/ready", summary="Whether the store answers", responses=openapi.errors(503))
async def server_ready(request: Request) -> ServerStatus:
    await health.ready(request)
    return ServerStatus(live=True, ready=True)


def _ref(request: Request) -> str:
    given = request.path_params
    return f"{given['ref']}:{given['version']}" if "version" in given else given["ref"]
