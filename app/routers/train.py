"""POST /train."""

import re
from dataclasses import asdict
from typing import Annotated

from fastapi import APIRouter, Header, Request, Response
from fastapi.responses import JSONResponse

from app.edge import bodies, openapi
from app.routers.connection import card_reply, large_body, root, services_of, while_connected
from app.schemas.jobs import Job
from app.schemas.models import ModelCard
from app.schemas.query import from_query
from app.schemas.train import TrainOptions, TrainRequest
from app.services.training import Order

router = APIRouter(tags=["training"])

_RESPOND_ASYNC = re.compile(r"(^|,)\s*respond-async\s*($|[,;])", re.IGNORECASE)
_EXAMPLES = {
    "vectors and labels": {
        "name": openapi.EXAMPLE_NAME,
        "feature_names": ["exam1", "exam2"],
        "features": [
            *([35, 78], [30, 44], [36, 73], [45, 56], [76, 47], [54, 52], [69, 53], [62, 81]),
            *([60, 86], [79, 75], [61, 97], [75, 46], [76, 87], [84, 43], [50, 76], [52, 61]),
        ],
        "labels": [0] * 8 + [1] * 8,
    },
    "records and a target": {
        "target": "churned",
        "features": [
            {"age": age, "plan": plan, "churned": churned}
            for age, plan, churned in (
                *((23, "basic", "yes"), (31, "basic", "no"), (44, "basic", "yes")),
                *((28, "basic", "yes"), (52, "basic", "no"), (35, "pro", "yes")),
                *((27, "pro", "no"), (48, "pro", "no"), (61, "pro", "no")),
            )
        ],
    },
}


@router.post(
    "/train",
    summary="Train a model",
    status_code=201,
    response_model=ModelCard,
    responses={
        202: {"model": Job, "description": "With `Prefer: respond-async`: the job."},
        **openapi.errors(404, 409, 429, 504),
    },
    openapi_extra=openapi.body(TrainRequest, files=True, examples=_EXAMPLES)
    | openapi.parameters(TrainOptions),
)
async def train(
    request: Request,
    prefer: Annotated[
        str | None, Header(description="`respond-async` returns a job at once.")
    ] = None,
    idempotency_key: Annotated[
        str | None, Header(description="A retry with the same key returns the first model.")
    ] = None,
) -> Response:
    """Options go in the JSON body or the query string; with a file, in the query string."""
    services = services_of(request)
    as_job = any(map(_RESPOND_ASYNC.search, request.headers.getlist("prefer")))
    # A wrong value is refused before a long upload, and before it becomes a job.
    if in_url := bodies.query(request):
        from_query(TrainOptions, in_url)
    size = int(request.headers.get("content-length", 0))
    services.training.expect(size, as_job=as_job, retry=bool(idempotency_key))

    async with large_body(request) as payload:
        order = Order(payload, bodies.query(request), idempotency_key or None)
        if as_job:
            job = await services.training.submit(order)
            headers = {
                "location": f"{root(request)}/jobs/{job.job_id}",
                "preference-applied": "respond-async",
            }
            return JSONResponse(asdict(job), 202, headers)
        card = await while_connected(request, services.training.train(order))
    return card_reply(request, card, 201)
