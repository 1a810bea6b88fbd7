"""POST /predict"""

from functools import partial

from fastapi import APIRouter, Request, Response

from app.edge import bodies, openapi
from app.protocols.native import NativeQuestion
from app.replies.media import MEDIA_TYPES, preferred
from app.routers import answers
from app.schemas.predict import PredictOptions, PredictRequest, PredictResponse

_EXAMPLES = {"vectors": {"model_id": openapi.EXAMPLE_NAME, "features": [[70, 85], [40, 50]]}}

router = APIRouter(tags=["prediction"])


@router.post(
    "/predict",
    summary="Score rows",
    openapi_extra=openapi.body(PredictRequest, files=True, examples=_EXAMPLES)
    | openapi.parameters(PredictOptions),
    responses=openapi.replies(PredictResponse, MEDIA_TYPES["csv"], MEDIA_TYPES["parquet"])
    | openapi.errors(404),
)
async def predict(request: Request) -> Response:
    """JSON names its model in the body; a file names it in the query string.

    With `Accept: text/csv` the reply is CSV, in the same row order, and likewise Parquet. The
    `X-Model-Id` header has the ID of the model that answered.
    """
    payload = await answers.receive(request)
    form = preferred(dict(request.scope["headers"]).get(b"accept", b""))
    read = partial(NativeQuestion, bodies.query(request), form)
    return await answers.answer(request, read, payload)
