"""GET /models/{ref}/report"""

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse

from app.edge import openapi
from app.routers.connection import services_of

router = APIRouter(tags=["models"])


@router.get(
    "/models/{ref}/report",
    summary="A model's report",
    response_class=HTMLResponse,
    responses=openapi.errors(404),
)
async def get_report(request: Request, ref: str) -> HTMLResponse:
    """One self-contained page: it loads nothing, runs no script, and can be saved and sent on."""
    services = services_of(request)
    url = str(request.base_url).rstrip("/")
    needs_key = bool(services.settings.api_keys)
    page = await services.registry.report(ref, url, needs_key, services.monitor.recent)
    headers = {
        "content-security-policy": f"{page.content_policy}; frame-ancestors 'none'",
        "content-disposition": f'inline; filename="{page.model_id}.html"',
        "x-content-type-options": "nosniff",
    }
    return HTMLResponse(page.html, headers=headers)
