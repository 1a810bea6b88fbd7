"""KServe's v1 routes."""

from functools import partial

from fastapi import APIRouter, Request, Response

from app.edge import openapi
from app.protocols.kserve import InstancesQuestion
from app.routers import answers
from app.routers.connection import services_of
from app.schemas.protocols import InstancesRequest, InstancesResponse, ModelNames, ModelStatus

_PAGE = 1000

router = APIRouter(tags=["KServe v1"])


@router.post(
    "/v1/models/{ref}:predict",
    summary="Score instances",
    openapi_extra=openapi.body(InstancesRequest, examples={"vectors": {"instances": [[45, 85]]}}),
    responses=openapi.replies(InstancesResponse) | openapi.errors(404),
)
async def kserve_predict(request: Request) -> Response:
    read = partial(InstancesQuestion, request.path_params["ref"])
    return await answers.answer(request, read, await answers.receive(request, "json"))


@router.get("/v1/models", summary="The names that are served")
async def kserve_models(request: Request) -> ModelNames:
    registry = services_of(request).registry
    names: list[str] = []
    while page := await registry.list_names(_PAGE, names[-1] if names else None):
        names += [entry.name for entry in page]
    return ModelNames(models=names)


@router.get("/v1/models/{ref}", summary="Whether a model is ready", responses=openapi.errors(404))
async def kserve_model_ready(request: Request, ref: str) -> ModelStatus:
    await services_of(request).registry.resolve(ref)
    return ModelStatus(name=ref, ready=True)
