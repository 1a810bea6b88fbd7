"""POST /models/{ref}/evaluate"""

from fastapi import APIRouter, Request, Response

from app.edge import bodies, openapi
from app.routers.connection import large_body, services_of, while_connected
from app.schemas.evaluation import Evaluation
from app.schemas.train import EvaluateOptions, EvaluateRequest

_EXAMPLES = {
    "vectors": {"features": [[45, 85], [35, 48], [78, 80], [60, 42]], "labels": [1, 0, 1, 0]}
}

router = APIRouter(tags=["models"])


@router.post(
    "/models/{ref}/evaluate",
    summary="Judge a model on labelled rows",
    openapi_extra=openapi.body(EvaluateRequest, files=True, examples=_EXAMPLES)
    | openapi.parameters(EvaluateOptions),
    response_model=Evaluation,
    responses=openapi.errors(404),
)
async def evaluate(request: Request, ref: str) -> Response:
    """Takes data in any form that /train takes. The model does not change.

    `against` adds a paired comparison with another model; `cost_fp` and `cost_fn` add the threshold
    that costs least.
    """
    await services_of(request).registry.resolve(ref)  # Refuse a wrong name before a long upload.
    async with large_body(request) as payload:
        work = request.app.state.predictor.evaluate(ref, payload, bodies.query(request))
        evaluation = await while_connected(request, work)
    return Response(evaluation, media_type="application/json")
