"""GET and POST /models/{ref}/drift"""

from typing import Annotated

from fastapi import APIRouter, Query, Request

from app.edge import bodies, openapi
from app.routers.connection import large_body, services_of, while_connected
from app.schemas.drift import DEFAULT_HOURS, DriftOptions, DriftReport, DriftRequest

_EXAMPLES = {"vectors": {"features": [[45, 85], [35, 48], [7800, 80], [6000, 42]]}}
_HOURS = "How far back to look, besides the hour under way; up to LOGITD_DRIFT_HOURS are kept."

router = APIRouter(tags=["models"])


@router.get(
    "/models/{ref}/drift",
    summary="How the rows scored lately differ from the training rows",
    responses=openapi.errors(404),
)
async def get_drift(
    request: Request,
    ref: str,
    hours: Annotated[int, Query(ge=1, description=_HOURS)] = DEFAULT_HOURS,
) -> DriftReport:
    """Every protocol, worker and replica counts, up to 10 seconds behind. No row is kept."""
    services = services_of(request)
    served = await services.registry.resolve(ref)
    drift = await services.monitor.drift(served, hours)
    return DriftReport(**vars(drift), model_id=served.model_id)


@router.post(
    "/models/{ref}/drift",
    summary="How some rows differ from the training rows",
    openapi_extra=openapi.body(DriftRequest, files=True, examples=_EXAMPLES)
    | openapi.parameters(DriftOptions),
    responses=openapi.errors(404),
)
async def measure_drift(request: Request, ref: str) -> DriftReport:
    """Takes rows in any form that /predict takes. They do not count as traffic."""
    served = await services_of(request).registry.resolve(ref)
    async with large_body(request) as payload:
        work = request.app.state.predictor.drift(served, payload, bodies.query(request))
        drift = await while_connected(request, work)
    return DriftReport(**vars(drift), model_id=served.model_id)
