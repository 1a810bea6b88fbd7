"""GET /models/{ref}/report"""

import asyncio

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse

from app.edge import openapi
from app.schemas.document import ModelDocument
from app.services.container import Services

router = APIRouter(tags=["models"])


@router.get(
    "/models/{ref}/report",
    summary="A model's report",
    response_class=HTMLResponse,
    responses=openapi.errors(404),
)
async def report(request: Request, ref: str) -> HTMLResponse:
    """One self-contained page: it loads nothing, runs no script, and can be saved and sent on."""
    services: Services = request.app.state.services
    document = await services.registry.document(ref)
    url = str(request.base_url).rstrip("/")
    return await asyncio.to_thread(_page, document, url, bool(services.settings.api_keys))


def _page(document: ModelDocument, url: str, needs_key: bool) -> HTMLResponse:
    from app.report import page  # Jinja is kept out of the service's start-up.

    headers = {
        "content-security-policy": f"{page.POLICY}; frame-ancestors 'none'",
        "content-disposition": f'inline; filename="{document.model_id}.html"',
        "x-content-type-options": "nosniff",
    }
    return HTMLResponse(page.render(document, url, needs_key), headers=headers)
