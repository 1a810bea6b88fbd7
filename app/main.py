"""The application: `create_app(settings)`, and `app` for `uvicorn app.main:app`."""

import logging
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, closing
from importlib.metadata import version
from types import SimpleNamespace
from typing import Any, cast

from fastapi import FastAPI
from fastapi.middleware.asyncexitstack import AsyncExitStackMiddleware
from fastapi.routing import APIRoute
from starlette.datastructures import State
from starlette.types import ASGIApp, Receive, Scope, Send

from app import scratch, startup
from app.edge import logs, openapi
from app.edge.access import Access
from app.edge.draining import Drain
from app.edge.gateway import Gateway
from app.edge.metrics import Metrics
from app.edge.routes import Routes
from app.edge.stalls import StallWatch
from app.errors import ApiError
from app.routers import (
    docs,
    drift,
    evaluate,
    health,
    inference_protocol,
    jobs,
    kserve,
    models,
    names,
    predict,
    report,
    train,
)
from app.services.lifespan import Services
from app.services.prediction import Predictor
from app.settings import Settings, load_settings
from app.store.engines import StoreSetupError

# In the order that /docs shows them.
ROUTERS = (
    train,
    predict,
    models,
    evaluate,
    drift,
    report,
    names,
    jobs,
    inference_protocol,
    kserve,
    health,
    docs,
)
DIRECT_HANDLERS = (predict.predict, inference_protocol.infer, kserve.kserve_predict)

logger = logging.getLogger("logitd")


class Application(FastAPI):
    """FastAPI, with the gateway in place of its error-handling middleware."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # As Starlette has it, without FastAPI's telemetry, which costs time even when it is off.
        scope["app"] = self
        if self.middleware_stack is None:
            self.middleware_stack = self.build_middleware_stack()
        await self.middleware_stack(scope, receive, send)

    def build_middleware_stack(self) -> ASGIApp:
        state = self.state
        routes = [route for route in self.routes if isinstance(route, APIRoute)]
        state.metrics = Metrics((m, route.path) for route in routes for m in route.methods or ())
        state.request_log = logs.RequestLog(state.settings.log_level)
        stack: ASGIApp = Gateway(
            AsyncExitStackMiddleware(self.router),
            Routes(routes, DIRECT_HANDLERS),
            Access(state.settings),
            state.metrics,
            state.request_log,
        )
        for middleware, arguments, keywords in reversed(self.user_middleware):
            stack = middleware(stack, *arguments, **keywords)
        return stack

    def openapi(self) -> dict[str, Any]:
        if self.openapi_schema is None:
            for route in self.routes:
                if isinstance(route, APIRoute):  # Generated clients name their functions by it.
                    route.operation_id = route.name
            self.openapi_schema = openapi.complete(super().openapi())
        return self.openapi_schema


def create_app(settings: Settings, url: str | None = None) -> FastAPI:
    """`url` is where it will listen, to be logged once it can answer."""
    application = Application(
        title="logitd",
        summary="Trains and serves logistic regression.",
        description="Try **POST /train** with its example, and then **POST /predict**.",
        version=version("logitd"),
        lifespan=_lifespan,
        openapi_url=None,
        docs_url=None,
        redoc_url=None,
    )
    # Plain attributes: Starlette's own State takes a microsecond over each look-up.
    application.state = cast(State, SimpleNamespace(settings=settings, url=url))
    for module in ROUTERS:
        # One flat list: an included router is matched again on every request.
        application.router.routes.extend(module.router.routes)
    return application


@asynccontextmanager
async def _lifespan(application: FastAPI) -> AsyncIterator[None]:
    state = application.state
    logs.configure(state.settings.log_level)
    drain = Drain(state.settings.drain_seconds)
    async with AsyncExitStack() as stack:
        stack.callback(state.metrics.close)
        stack.callback(state.request_log.flush)
        state.stalls = stack.enter_context(closing(StallWatch(state.settings.max_stall_seconds)))
        try:
            state.settings.check_workers(state.metrics.workers())
            services = Services.open(state.settings, drain.seconds_left)
            state.services = await stack.enter_async_context(services)
        except (ApiError, StoreSetupError, ValueError) as error:
            logger.error("cannot start: %s", error)
            raise
        except Exception:
            logger.exception("cannot start")
            raise
        state.predictor = Predictor(state.services)
        startup.end()
        if state.url:
            logger.info("listening on %s; try it at %s/docs", state.url, state.url)
        yield


def __getattr__(name: str) -> FastAPI:
    """`app` is made on demand, so that importing the factory does not read the environment."""
    if name != "app":
        raise AttributeError(name)
    scratch.require_folder()
    startup.obey_cpu_quota()
    application = globals()["app"] = create_app(load_settings())
    return application
