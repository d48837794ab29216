"""Refuses a request or a WebSocket by its headers, before any of its body is read."""

import base64
import hmac
import re

from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from spdnas_backend.problems import problem
from spdnas_backend.store import Config

MOST_JSON_BYTES = 2**20
_LOOPBACK_NAMES = ("localhost", "127.0.0.1", "[::1]")
_UPLOAD_ROUTES = re.compile(
    r"/datasets(/preview)?|/models|/(jobs|models)/[^/]+/(predict|adapt|explain|replay)"
)


class Guard:
    def __init__(self, app: ASGIApp, config: Config, most_upload_bytes: int) -> None:
        self._app = app
        self._hosts = {*_LOOPBACK_NAMES, *config.allowed_hosts}
        self._token = config.token
        self._most_upload_bytes = most_upload_bytes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = None
        if scope["type"] != "lifespan":
            headers, path = Headers(scope=scope), scope["path"]
            refusal = self._refuse_foreign(headers) or self._refuse_anonymous(headers, path)
            if scope["type"] == "http":
                refusal = refusal or self._refuse_oversized(headers, path)
        await (refusal or self._app)(scope, receive, send)

    def _refuse_foreign(self, headers: Headers) -> Response | None:
        """Loopback is open to every web page in the user's browser.

        Such a page either names itself in `Origin`, or points its own domain at 127.0.0.1, which
        shows in `Host`.
        """
        host = headers.get("host", "")
        if re.sub(r":\d+$", "", host).lower() not in self._hosts:
            return problem(
                403, "the Host header must name localhost or one of SPDNAS_ALLOWED_HOSTS"
            )
        if headers.get("origin") not in (None, f"http://{host}", f"https://{host}"):
            return problem(403, "requests from pages of another Origin are refused")
        return None

    def _refuse_anonymous(self, headers: Headers, path: str) -> Response | None:
        if self._token is None or path == "/health":
            return None
        if hmac.compare_digest(_token_in(headers.get("authorization", "")), self._token.encode()):
            return None
        refusal = problem(401, "send the value of SPDNAS_TOKEN as `Authorization: Bearer TOKEN`")
        for scheme in ("Bearer", "Basic"):
            refusal.headers.append("WWW-Authenticate", f'{scheme} realm="spdnas"')
        return refusal

    def _refuse_oversized(self, headers: Headers, path: str) -> Response | None:
        """FastAPI enforces the same limits, on chunked bodies too, but does not name them."""
        size = int(headers.get("content-length", 0))
        if size > MOST_JSON_BYTES and not _UPLOAD_ROUTES.fullmatch(path):
            return problem(413, f"a JSON body may have at most {MOST_JSON_BYTES:,} bytes")
        if size > self._most_upload_bytes + MOST_JSON_BYTES:
            return problem(
                413,
                f"the upload has {size:,} bytes, and the limit is {self._most_upload_bytes:,}; "
                "SPDNAS_MAX_BYTES raises it",
            )
        return None


def _token_in(authorization: str) -> bytes:
    """A bearer token, or a password: a browser has no other way to open /docs."""
    scheme, _, credentials = authorization.partition(" ")
    if scheme.lower() == "bearer":
        return credentials.strip().encode()
    try:
        return base64.b64decode(credentials).partition(b":")[2] if scheme == "Basic" else b""
    except ValueError:
        return b""
