"""Who may do what: by key if there are keys, and otherwise by where a request comes from."""

import re
from base64 import b64decode
from collections.abc import Mapping
from contextlib import suppress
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
    """What a route asks of its caller."""

    NOTHING = 0  # Health checks, which load balancers send under any host name.
    NO_KEY = 1
    PREDICT = 2
    FULL = 3


_PROBES = re.compile(r"/healthz|/readyz|/v2/health/(live|ready)")
_DOCS = re.compile(r"/|/openapi\.json|/docs(/[^/]*)?")
_PREDICTING = re.compile(r"/predict|/metrics|/v2|/v2/models/.+|/v1/models(/.+)?")
_REPORT = re.compile(r"/models/[^/]+/report")
_HOST = re.compile(r"(?:\[(?P<address>.+)\]|(?P<name>[^:]*))(?::\d*)?")
_PRIVATE_ENDINGS = (".internal", ".svc", ".cluster.local")
_PROXY_HEADERS = (
    *(b"forwarded", b"via", b"x-real-ip"),
    *(b"x-forwarded-for", b"x-forwarded-host", b"x-forwarded-proto"),
)

KEYLESS_REMEDY = "set LOGITD_API_KEYS, or on a trusted network LOGITD_ALLOW_NO_KEYS=true"


def need_of(method: str, path: str) -> Need:
    """The key that a route takes. A route that is not listed here takes a full one."""
    if _PREDICTING.fullmatch(path):
        return Need.PREDICT
    if method in ("GET", "HEAD"):
        if _PROBES.fullmatch(path):
            return Need.NOTHING
        if _DOCS.fullmatch(path):
            return Need.NO_KEY
    return Need.FULL


def is_report(path: str) -> bool:
    """Only this route takes Basic authentication, which a browser goes on sending unasked."""
    return bool(_REPORT.fullmatch(path))


class Access:
    def __init__(self, settings: Settings) -> None:
        self._keys = [(_digest(key.encode()), Need.PREDICT, 0) for key in settings.predict_keys]
        self._keys += [
            (_digest(key.encode()), Need.FULL, place)
            for place, key in enumerate(settings.api_keys, 1)
        ]
        self._beyond_loopback = settings.allow_no_keys
        self._hosts = frozenset(name.lower() for name in settings.allowed_hosts)
        self._check_place = lru_cache(maxsize=64)(self._check_address_and_name)

    def check(self, need: Need, path: str, scope: Scope, headers: Headers) -> int | None:
        """Raise unless the request may go on. It reads no part of the body.

        Returns the place of its key in LOGITD_API_KEYS, from 1, if it needed one and has one.
        """
        if self._keys and need > Need.NO_KEY:
            return self._check_key(need, path, headers.get(b"authorization", b"")) or None
        if not self._keys and need is not Need.NOTHING:
            self._check_keyless(scope, headers)
        return None

    def _check_key(self, need: Need, path: str, authorization: bytes) -> int:
        scheme, _, key = authorization.partition(b" ")
        as_password = scheme.lower() == b"basic" and is_report(path)
        if as_password:
            key = _password(key)
        # Digests are all one length, and every one is compared: the time taken says nothing.
        offered = _digest(key.strip())
        granted, found = Need.NOTHING, 0
        for digest, grant, place in self._keys:
            if compare_digest(digest, offered):
                granted, found = grant, place
        # As a password, a predict key is wrong: after a 403 a browser would not ask again.
        valid = granted >= need if as_password else granted and scheme.lower() == b"bearer"
        if not valid:
            message = "no valid key was sent; add the header Authorization: Bearer <key>"
            raise ApiError(401, "unauthorized", message)
        if granted < need:
            message = "this key may only predict; use one from LOGITD_API_KEYS"
            raise ApiError(403, "forbidden", message)
        return found

    def _check_keyless(self, scope: Scope, headers: Headers) -> None:
        host = headers.get(b"host", b"localhost")
        self._check_place((scope.get("server") or ("",))[0], host)
        if not self._beyond_loopback and _is_forwarded(scope, headers):
            message = f"without keys, requests through a proxy are refused; {KEYLESS_REMEDY}"
            raise ApiError(403, "keys_required", message)
        if (b"origin" in headers or b"sec-fetch-site" in headers) and _is_foreign(host, headers):
            message = "without keys, pages from other origins are refused; set LOGITD_API_KEYS"
            raise ApiError(403, "origin_not_allowed", message)

    def _check_address_and_name(self, reached: str, host: bytes) -> None:
        # Another launcher may have bound any address, so the test is of the one that was reached.
        # The caller's own address would not do: uvicorn rewrites it from X-Forwarded-For.
        # A Unix socket or an in-process client reaches a name, not an address.
        if _is_address(reached) and not is_loopback(reached) and not self._beyond_loopback:
            message = f"without keys, this service answers only on loopback; {KEYLESS_REMEDY}"
            raise ApiError(403, "keys_required", message)
        match = _HOST.fullmatch(host.decode("latin-1").lower())
        name = (match["address"] or match["name"]) if match else None
        if name is None or not (name == reached or self._is_own_name(name)):
            message = (
                f"without keys, this service does not answer to {quote(host.decode('latin-1'))}; "
                "add that name to LOGITD_ALLOWED_HOSTS, or set LOGITD_API_KEYS"
            )
            raise ApiError(403, "host_not_allowed", message)

    def _is_own_name(self, name: str) -> bool:
        """Whether no stranger could point this name at the service, through public DNS."""
        if name in self._hosts or f".{name}".endswith(".localhost") or _is_address(name):
            return True
        return self._beyond_loopback and ("." not in name or name.endswith(_PRIVATE_ENDINGS))


def _is_address(text: str) -> bool:
    try:
        ip_address(text)
    except ValueError:
        return False
    return True


def is_loopback(host: str) -> bool:
    if not _is_address(host):
        return host.lower() == "localhost"
    address = ip_address(host)
    if isinstance(address, IPv6Address) and address.ipv4_mapped:
        return address.ipv4_mapped.is_loopback
    return address.is_loopback


def _is_forwarded(scope: Scope, headers: Headers) -> bool:
    # Left to its defaults nginx adds no header, but asks in HTTP/1.0 with `Connection: close`.
    if scope["http_version"] == "1.0" and headers.get(b"connection", b"").lower() == b"close":
        return True
    return not headers.keys().isdisjoint(_PROXY_HEADERS)


def _is_foreign(host: bytes, headers: Headers) -> bool:
    """Whether a browser sent this for another origin's page."""
    if b"origin" in headers:
        return headers[b"origin"].lower().partition(b"://")[2] != host.lower()
    # Images, scripts and frames carry no Origin. A link may open a report: its page sees nothing.
    is_link = headers.get(b"sec-fetch-dest") == b"document"
    return headers[b"sec-fetch-site"] not in (b"same-origin", b"none") and not is_link


def _password(credentials: bytes) -> bytes:
    """Or else the user name, as `curl -u key:` sends it."""
    with suppress(ValueError):
        user, _, password = b64decode(credentials).partition(b":")
        return password or user
    return b""


def _digest(key: bytes) -> bytes:
    return blake2s(key).digest()
