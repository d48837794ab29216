"""Who may reach the dashboard. It stands before every route, uploads and downloads included."""

import hmac
from collections.abc import Collection
from pathlib import Path
from string import Template
from urllib.parse import parse_qs

from starlette.requests import HTTPConnection, Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

_LOOPBACK_NAMES = ("localhost", "127.0.0.1", "[::1]")
_HEALTH, _SIGN_OUT = "/_stcore/health", "/sign-out"
_COOKIE = "spdnas"
_COOKIE_SECONDS = 30 * 86_400
_MOST_FORM_BYTES = 4096
# The browser then loads nothing from elsewhere, and lets no other site frame the pages.
_POLICY = b"default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'self'"
_LOGIN = Template(Path(__file__).with_name("login.html").read_text())


class Gate:
    """Streamlit's own checks would not do: they cover its socket only, trust pages on any local
    port, and ask a public server for this machine's address when they meet an unknown origin.
    """

    def __init__(self, app: ASGIApp, hosts: Collection[str], token: str | None) -> None:
        self._app = app
        self._hosts = {*_LOOPBACK_NAMES, *(host.lower() for host in hosts)}
        self._token = (token or "").encode()
        # A browser sends a cookie to every port of its host, so it must not hold the token.
        self._pass = hmac.new(self._token, b"spdnas dashboard", "sha256").hexdigest()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], (b"content-security-policy", _POLICY)]
            await send(message)

        answer = self._app
        if scope["type"] != "lifespan":
            visit = HTTPConnection(scope)
            foreign = self._why_foreign(visit)
            if foreign or not self._is_admitted(visit):
                if scope["type"] == "websocket":
                    answer = WebSocketClose()
                elif foreign:
                    answer = PlainTextResponse(foreign, 403)
                else:
                    answer = await self._log_in(Request(scope, receive))
            elif scope["path"] == _SIGN_OUT:
                answer = onward = RedirectResponse("./", 303)
                onward.delete_cookie(_COOKIE, httponly=True)
        await answer(scope, receive, send_with_policy)

    def _why_foreign(self, visit: HTTPConnection) -> str | None:
        """Another site's page names itself in `Origin`, or, if it has pointed its own domain at
        this machine, in `Host`."""
        host = visit.headers.get("host", "").lower()
        name, _, port = host.rpartition(":")
        if (name if port.isdigit() else host) not in self._hosts:
            return "This host name is not allowed. If it is yours, add it to SPDNAS_ALLOWED_HOSTS."
        if visit.headers.get("origin") not in (None, f"http://{host}", f"https://{host}"):
            return "Requests from pages of another origin are refused."
        return None

    def _is_admitted(self, visit: HTTPConnection) -> bool:
        if not self._token or visit.scope["path"] == _HEALTH:
            return True
        return hmac.compare_digest(visit.cookies.get(_COOKIE, "").encode(), self._pass.encode())

    async def _log_in(self, request: Request) -> Response:
        """The form posts to the address that was asked for, so that a link still leads there."""
        if request.method != "POST":
            return HTMLResponse(_LOGIN.substitute(problem=""), 401)
        given = await _posted_token(request)
        if not hmac.compare_digest(given.encode(), self._token):
            return HTMLResponse(_LOGIN.substitute(problem="That is not the token."), 401)
        is_leaving = request.url.path == _SIGN_OUT
        onward = RedirectResponse("./" if is_leaving else f"?{request.url.query}", 303)
        is_https = request.headers.get("origin", "").startswith("https:")
        onward.set_cookie(_COOKIE, self._pass, _COOKIE_SECONDS, httponly=True, secure=is_https)
        return onward


async def _posted_token(request: Request) -> str:
    """A stranger's request is read no further than a form would reach."""
    form = b""
    async for chunk in request.stream():
        form += chunk
        if len(form) > _MOST_FORM_BYTES:
            return ""
    return parse_qs(form.decode("latin-1")).get("token", [""])[0].strip()
