"""The interactive documentation, served with its own scripts so that it needs no internet."""

import asyncio
from importlib.resources import files
from string import Template
from urllib.parse import quote

import orjson
from fastapi import APIRouter, HTTPException, Request
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse, RedirectResponse, Response

from app.routers.connection import root

_PAGE = files("app.routers") / "docs_page"
_SWAGGER = files("fastapi_swagger.resources")
_ASSETS = {
    "page.css": _PAGE,
    "page.js": _PAGE,
    "swagger-ui-bundle.js": _SWAGGER,
    "swagger-ui.css": _SWAGGER,
    "favicon-32x32.png": _SWAGGER,
}

router = APIRouter(include_in_schema=False)


@router.get("/")
async def home(request: Request) -> Response:
    docs = f"{root(request)}/docs"
    if "text/html" in request.headers.get("accept", ""):
        return RedirectResponse(docs, headers={"vary": "accept"})
    # KServe's v1 client asks here whether the server is alive, and follows no redirect.
    return JSONResponse({"status": "alive", "docs": docs}, headers={"vary": "accept"})


@router.get("/openapi.json")
async def description(request: Request) -> Response:
    # Building it, the first time, would hold up predictions for a noticeable part of a second.
    document = await asyncio.to_thread(request.app.openapi)
    if prefix := root(request):
        document = document | {"servers": [{"url": prefix}]}
    return Response(orjson.dumps(document), media_type="application/json")


@router.get("/docs")
async def page(request: Request) -> Response:
    settings = request.app.state.settings
    template = Template((_PAGE / "index.html").read_text("utf-8"))
    unless_keys = "" if settings.has_keys else "hidden"
    return HTMLResponse(template.substitute(root=quote(root(request)), unless_keys=unless_keys))


@router.get("/docs/{name}")
async def asset(name: str) -> Response:
    if name not in _ASSETS:
        raise HTTPException(404)
    return FileResponse(str(_ASSETS[name] / name))
