"""Finding a request's route, with the methods and query parameters that its path takes."""

from collections.abc import Sequence
from dataclasses import dataclass

from fastapi import HTTPException
from fastapi.routing import APIRoute
from starlette.types import Scope

from app.edge import openapi


@dataclass(frozen=True, slots=True)
class Operation:
    """`direct` handlers take only the request, and return a ready response."""

    route: APIRoute
    query_names: frozenset[str]
    direct: bool


class Routes:
    def __init__(self, routes: Sequence[APIRoute], direct: Sequence[object]) -> None:
        self._by_method: dict[str, list[Operation]] = {}
        for route in sorted(routes, key=lambda route: route.endpoint not in direct):
            operation = Operation(route, openapi.query_names(route), route.endpoint in direct)
            for method in route.methods or ():
                self._by_method.setdefault(method, []).append(operation)

    def find(self, scope: Scope, path: str) -> Operation | None:
        """It also puts the route and the path's parameters in `scope`."""
        for operation in self._by_method.get(scope["method"], ()):
            if match := operation.route.path_regex.match(path):
                scope["route"], scope["path_params"] = operation.route, match.groupdict()
                return operation
        return None

    def refuse_method(self, path: str) -> None:
        """A 405 if any route has this path. Starlette's would name only the first one's method."""
        allowed = [
            method
            for method, operations in self._by_method.items()
            if any(operation.route.path_regex.match(path) for operation in operations)
        ]
        if allowed:
            head = ["HEAD"] if "GET" in allowed else []
            raise HTTPException(405, headers={"allow": ", ".join(sorted(allowed + head))})
