"""Talking to the service, and turning whatever goes wrong into a `Failure`."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote

import httpx

from app.cli.failure import Exit, Failure, refusal
from app.cli.files import Upload

_LOCAL_HOSTS = ("localhost", "127.0.0.1", "::1")
# Scoring a large file takes as long as it takes, so only connecting has a limit.
_TIMEOUT = httpx.Timeout(None, connect=10)


class Client:
    def __init__(self, url: str) -> None:
        try:
            base = httpx.URL(url if "://" in url else f"http://{url}")
        except httpx.InvalidURL:
            base = httpx.URL()
        if base.scheme not in ("http", "https") or not base.host or (base.port or 0) > 65535:
            raise Failure(Exit.USAGE, "--url or LOGITD_URL must look like http://127.0.0.1:8000")
        key = os.environ.get("LOGITD_API_KEY", "").strip()
        if not key.isprintable():
            raise Failure(Exit.USAGE, "LOGITD_API_KEY holds a control character; set it to one key")
        self.url = str(base.copy_with(userinfo=b"")).rstrip("/")
        self._http = httpx.Client(
            base_url=base,
            headers={b"authorization": f"Bearer {key}".encode()} if key else {},
            timeout=_TIMEOUT,
            # A proxy that is named in the environment cannot reach this machine's loopback.
            trust_env=base.host not in _LOCAL_HOSTS,
        )

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    @contextmanager
    def stream(
        self,
        method: str,
        path: str,
        query: Sequence[tuple[str, str]] = (),
        upload: Upload | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> Iterator[httpx.Response]:
        """A successful reply, with its body still to be read."""
        try:
            with self._http.stream(
                method,
                path,
                params=tuple(query) or None,
                content=upload.chunks if upload else None,
                headers={**(upload.headers if upload else {}), **(headers or {})},
            ) as reply:
                if not reply.is_success:
                    raise self._refusal(reply)
                yield reply
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            raise Failure(
                Exit.UNAVAILABLE,
                f"no service answers at {self.url} ({error}). Start one with `logitd serve`, "
                "or name another with --url or LOGITD_URL",
            ) from None
        except httpx.RequestError as error:
            message = f"the connection to {self.url} broke ({error}); see the service's log"
            raise Failure(Exit.UNAVAILABLE, message) from None
        except (httpx.InvalidURL, UnicodeEncodeError):
            raise Failure(Exit.USAGE, "an argument is too long, or is not valid text") from None

    def json(
        self,
        method: str,
        path: str,
        query: Sequence[tuple[str, str]] = (),
        upload: Upload | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> Any:
        with self.stream(method, path, query, upload, headers) as reply:
            reply.read()
            try:
                return reply.json()
            except ValueError:
                raise self._stranger(reply) from None

    def _refusal(self, reply: httpx.Response) -> Failure:
        reply.read()
        try:
            error = reply.json()["error"]
            return refusal(reply.status_code, error["code"], error["message"])
        except (ValueError, KeyError, TypeError):
            return self._stranger(reply)

    def _stranger(self, reply: httpx.Response) -> Failure:
        return Failure(
            Exit.UNAVAILABLE,
            f"{self.url} answered {reply.status_code} {reply.reason_phrase}, but not as logitd "
            "does; check --url or LOGITD_URL, or start the service with `logitd serve`",
        )


def model_path(ref: str) -> str:
    return f"/models/{_segment(ref)}"


def name_path(name: str) -> str:
    return f"/names/{_segment(name)}"


def _segment(text: str) -> str:
    # Dots are escaped too, or `..` would name another route.
    return quote(os.fsencode(text), safe=":").replace(".", "%2E")
