"""Refuses a request by its headers, before any of its body is read."""

from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from spdnas_backend.problems import problem

LOOPBACK_NAMES = ("localhost", "127.0.0.1")
MOST_JSON_BYTES = 2**20


class Guard:
    """Loopback is open to every web page in the user's browser.

    Such a page either names itself in `Origin`, or points its own domain at 127.0.0.1, which
    shows in `Host`.
    """

    def __init__(self, app: ASGIApp, most_upload_bytes: int) -> None:
        self._app = app
        self._most_upload_bytes = most_upload_bytes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = None
        if scope["type"] == "http":
            headers = Headers(scope=scope)
            refusal = _refuse_foreign(headers) or self._refuse_oversized(headers)
        await (refusal or self._app)(scope, receive, send)

    def _refuse_oversized(self, headers: Headers) -> Response | None:
        """FastAPI enforces the same limits, on chunked bodies too, but does not name them."""
        size = int(headers.get("content-length", 0))
        if size > self._most_upload_bytes + MOST_JSON_BYTES:
            return problem(
                413,
                f"the upload has {size:,} bytes, and the limit is {self._most_upload_bytes:,}; "
                "SPDNAS_MAX_BYTES raises it",
            )
        if size > MOST_JSON_BYTES and headers.get("content-type") == "application/json":
            return problem(413, f"a JSON body may have at most {MOST_JSON_BYTES:,} bytes")
        return None


def _refuse_foreign(headers: Headers) -> Response | None:
    host = headers.get("host", "")
    if host.partition(":")[0].lower() not in LOOPBACK_NAMES:
        return problem(403, f"the Host header must name {' or '.join(LOOPBACK_NAMES)}")
    if headers.get("origin") not in (None, f"http://{host}"):
        return problem(403, "requests from pages of another Origin are refused")
    return None
