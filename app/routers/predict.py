"""POST /predict"""

from functools import partial

from fastapi import APIRouter, Request, Response

from app.edge import bodies, openapi
from app.protocols.native import NativeQuestion
from app.routers import answers
from app.schemas.predict import PredictOptions, PredictRequest, PredictResponse

_EXAMPLES = {"vectors": {"model_id": openapi.EXAMPLE_NAME, "features": [[70, 85], [40, 50]]}}

router = APIRouter(tags=["prediction"])


@router.post(
    "/predict",
    summary="Score rows",
    openapi_extra=openapi.body(PredictRequest, files=True, examples=_EXAMPLES)
    | openapi.parameters(PredictOptions),
    responses=openapi.replies(PredictResponse, "text/csv") | openapi.errors(404),
)
async def predict(request: Request) -> Response:
    """JSON names its model in the body; a file names it in the query string.

    With `Accept: text/csv` the reply is CSV, in the same row order. The `X-Model-Id` header has
    the ID of the model that answered.
    """
    payload = await answers.receive(request)
    as_csv = _prefers_csv(dict(request.scope["headers"]).get(b"accept", b"").lower())
    read = partial(NativeQuestion, bodies.query(request), as_csv)
    return await answers.answer(request, read, payload)


def _prefers_csv(accept: bytes) -> bool:
    """Whether CSV is named, and before JSON."""
    return b"text/csv" in accept.partition(b"application/json")[0]
