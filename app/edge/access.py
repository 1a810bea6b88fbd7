"""Who may do what: by key if there are keys, and otherwise by where a request comes from."""

import re
from collections.abc import Mapping
from enum import IntEnum
from functools import lru_cache
from hashlib import blake2s
from hmac import compare_digest
from ipaddress import IPv6Address, ip_address

from starlette.types import Scope

from app.errors import ApiError
from app.settings import Settings
from core.errors import quote

Headers = Mapping[bytes, bytes]


class Need(IntEnum):
    NOTHING = 0
    PREDICT = 1
    FULL = 2


_OPEN = re.compile(r"/|/healthz|/readyz|/v2/health/(live|ready)|/openapi\.json|/docs(/[^/]*)?")
_PREDICTING = re.compile(r"/predict|/v2|/v2/models/.+|/v1/models/.+")
_HOST = re.compile(r"(?:\[(?P<address>.+)\]|(?P<name>[^:]*))(?::\d*)?")


def need_of(method: str, path: str) -> Need:
    """The key that a route takes. A route that is not listed here takes a full one."""
    if _PREDICTING.fullmatch(path):
        return Need.PREDICT
    if method in ("GET", "HEAD") and _OPEN.fullmatch(path):
        return Need.NOTHING
    return Need.FULL


class Access:
    def __init__(self, settings: Settings) -> None:
        self._keys = [(_digest(key.encode()), Need.PREDICT) for key in settings.predict_keys]
        self._keys += [(_digest(key.encode()), Need.FULL) for key in settings.api_keys]
        self._beyond_loopback = settings.allow_no_keys
        self._hosts = frozenset(name.lower() for name in settings.allowed_hosts)
        self._answers_to = lru_cache(maxsize=64)(self._is_own_name)

    def check(self, need: Need, scope: Scope, headers: Headers) -> None:
        """Raise unless the request may go on. It reads no part of the body."""
        if need is Need.NOTHING:
            return
        if self._keys:
            self._check_key(need, headers.get(b"authorization", b""))
        else:
            self._check_address(scope)
            self._check_browser(headers)

    def _check_key(self, need: Need, authorization: bytes) -> None:
        scheme, _, key = authorization.partition(b" ")
        # Digests are all one length, and every one is compared: the time taken says nothing.
        offered = _digest(key.strip())
        granted = Need.NOTHING
        for digest, grant in self._keys:
            if compare_digest(digest, offered):
                granted = grant
        if granted is Need.NOTHING or scheme.lower() != b"bearer":
            message = "no valid key was sent; add the header Authorization: Bearer <key>"
            raise ApiError(401, "unauthorized", message)
        if granted < need:
            message = "this key may only predict; use one from LOGITD_API_KEYS"
            raise ApiError(403, "forbidden", message)

    def _check_address(self, scope: Scope) -> None:
        # Another launcher may have bound any address, so the test is the one that was reached.
        # The caller's own address would not do: uvicorn rewrites it from X-Forwarded-For.
        reached, port = scope.get("server") or ("", None)
        on_unix_socket = port is None
        if not (self._beyond_loopback or on_unix_socket or is_loopback(reached)):
            message = (
                "without keys, this service answers only on loopback; "
                "set LOGITD_API_KEYS, or on a trusted network LOGITD_ALLOW_NO_KEYS=true"
            )
            raise ApiError(403, "keys_required", message)

    def _check_browser(self, headers: Headers) -> None:
        host = headers.get(b"host", b"localhost")
        if not self._answers_to(host):
            message = (
                f"without keys, this service does not answer to {quote(host.decode('latin-1'))}; "
                "add that name to LOGITD_ALLOWED_HOSTS, or set LOGITD_API_KEYS"
            )
            raise ApiError(403, "host_not_allowed", message)
        if (b"origin" in headers or b"sec-fetch-site" in headers) and _is_foreign(host, headers):
            message = "without keys, pages from other origins are refused; set LOGITD_API_KEYS"
            raise ApiError(403, "origin_not_allowed", message)

    def _is_own_name(self, host: bytes) -> bool:
        """Whether no stranger could point this name at the service, through public DNS."""
        match = _HOST.fullmatch(host.decode("latin-1").lower())
        if not match:
            return False
        name = match["address"] or match["name"]
        if name in self._hosts or name == "localhost" or name.endswith(".localhost"):
            return True
        try:
            ip_address(name)
        except ValueError:
            # Names that only a private network resolves: logitd, host.docker.internal.
            private = "." not in name or name.endswith((".internal", ".svc", ".cluster.local"))
            return self._beyond_loopback and private
        return True


@lru_cache(maxsize=64)
def is_loopback(host: str) -> bool:
    try:
        address = ip_address(host)
    except ValueError:
        return host.lower() == "localhost"
    if isinstance(address, IPv6Address) and address.ipv4_mapped:
        return address.ipv4_mapped.is_loopback
    return address.is_loopback


def _is_foreign(host: bytes, headers: Headers) -> bool:
    """Whether a browser sent this for another origin's page."""
    if b"origin" in headers:
        return headers[b"origin"].lower().partition(b"://")[2] != host.lower()
    # Images, scripts and frames carry no Origin. A link may open a report: its page sees nothing.
    is_link = headers.get(b"sec-fetch-dest") == b"document"
    return headers[b"sec-fetch-site"] not in (b"same-origin", b"none") and not is_link


def _digest(key: bytes) -> bytes:
    return blake2s(key).digest()
