"""Jobs: status and cancel."""

from fastapi import APIRouter, Request

from app.edge import openapi
from app.schemas.jobs import Job
from app.services.lifespan import Services

router = APIRouter(tags=["training"])


@router.get("/jobs/{job_id}", summary="How a job is going", responses=openapi.errors(404))
async def get_job(request: Request, job_id: str) -> Job:
    services: Services = request.app.state.services
    return await services.jobs.get(job_id)


@router.delete("/jobs/{job_id}", summary="Cancel a job", responses=openapi.errors(404, 409, 504))
async def cancel_job(request: Request, job_id: str) -> Job:
    """Stops the fit and stores no model. A job that has succeeded or failed is a 409."""
    services: Services = request.app.state.services
    return await services.jobs.cancel(job_id)
