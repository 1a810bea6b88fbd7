"""Jobs: status and cancel."""

from fastapi import APIRouter, Request

from app.edge import openapi
from app.routers.connection import services_of
from app.schemas.jobs import Job

router = APIRouter(tags=["training"])


@router.get("/jobs/{job_id}", summary="How a job is going", responses=openapi.errors(404))
async def get_job(request: Request, job_id: str) -> Job:
    return await services_of(request).jobs.get(job_id)


@router.delete("/jobs/{job_id}", summary="Cancel a job", responses=openapi.errors(404, 409, 504))
async def cancel_job(request: Request, job_id: str) -> Job:
    """Stops the fit and stores no model. A job that has succeeded or failed is a 409."""
    return await services_of(request).jobs.cancel(job_id)
