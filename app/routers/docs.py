"""The interactive documentation, served with its own scripts so that it needs no internet."""

import asyncio
from importlib.resources import files

import orjson
from fastapi import APIRouter, HTTPException, Request
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import FileResponse, JSONResponse, RedirectResponse, Response

from app.routers.connection import root

_ASSETS = ("swagger-ui-bundle.js", "swagger-ui.css", "favicon-32x32.png")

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
    script, style, icon = (f"{root(request)}/docs/{name}" for name in _ASSETS)
    return get_swagger_ui_html(
        openapi_url=f"{root(request)}/openapi.json",
        title="logitd",
        swagger_js_url=script,
        swagger_css_url=style,
        swagger_favicon_url=icon,
        swagger_ui_parameters={"validatorUrl": None, "displayRequestDuration": True},
    )


@router.get("/docs/{name}")
async def asset(name: str) -> Response:
    if name not in _ASSETS:
        raise HTTPException(404)
    return FileResponse(str(files("fastapi_swagger.resources") / name))
