"""Who may reach the dashboard. It stands before every route, uploads and downloads included."""

from collections.abc import Collection
from pathlib import Path
from string import Template
from urllib.parse import parse_qs

from starlette.concurrency import run_in_threadpool
from starlette.requests import HTTPConnection, Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.status import WS_1008_POLICY_VIOLATION
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from spdnas_dashboard.client import RefusedError, UnreachableError
from spdnas_dashboard.logins import Logins

_LOOPBACK_NAMES = ("localhost", "127.0.0.1", "[::1]")
_HEALTH, _SIGN_OUT, _SIGNED_IN = "/_stcore/health", "/sign-out", "/signed-in"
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

    def __init__(self, app: ASGIApp, hosts: Collection[str], logins: Logins | None) -> None:
        self._app, self._logins = app, logins
        self._hosts = {*_LOOPBACK_NAMES, *(host.lower() for host in hosts)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], (b"content-security-policy", _POLICY)]
            await send(message)

        async def receive_while_admitted() -> Message:
            """A socket outlasts the login that opened it."""
            message = await receive()
            if message["type"] == "websocket.receive" and await self._answer(scope, receive):
                return {"type": "websocket.disconnect", "code": WS_1008_POLICY_VIOLATION}
            return message

        answer = None if scope["type"] == "lifespan" else await self._answer(scope, receive)
        if answer and scope["type"] == "websocket":
            await WebSocketClose()(scope, receive, send)
        else:
            await (answer or self._app)(scope, receive_while_admitted, send_with_policy)

    async def _answer(self, scope: Scope, receive: Receive) -> Response | None:
        """The gate's own answer, or None to let the request through."""
        visit = HTTPConnection(scope)
        if foreign := self._why_foreign(visit):
            return PlainTextResponse(foreign, 403)
        if self._logins is None or scope["path"] == _HEALTH:
            return None
        cookie = visit.cookies.get(_COOKIE, "")
        try:
            is_live: bool = await run_in_threadpool(self._logins.is_live, cookie)
            if not is_live:
                if scope.get("method") != "POST":
                    return _login_page("")
                return await _log_in(self._logins, Request(scope, receive))
            if scope["path"] == _SIGN_OUT:
                await run_in_threadpool(self._logins.end, cookie)
                onward = RedirectResponse("./", 303)
                onward.delete_cookie(_COOKIE, httponly=True)
                return onward
        except (UnreachableError, RefusedError) as error:
            text = f"Nobody can sign in or out until the API is back. This page waits.\n{error}"
            return PlainTextResponse(text, 503, {"Refresh": "3"})
        return Response(status_code=204) if scope["path"] == _SIGNED_IN else None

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


def _login_page(problem: str) -> Response:
    return HTMLResponse(_LOGIN.substitute(problem=problem), 401)


async def _log_in(logins: Logins, request: Request) -> Response:
    """The form posts to the address that was asked for, so that a link still leads there."""
    if (cookie := await run_in_threadpool(logins.begin, await _posted_token(request))) is None:
        return _login_page("That is not the token.")
    is_leaving = request.url.path == _SIGN_OUT
    onward = RedirectResponse("./" if is_leaving else f"?{request.url.query}", 303)
    is_https = request.headers.get("origin", "").startswith("https:")
    onward.set_cookie(_COOKIE, cookie, _COOKIE_SECONDS, httponly=True, secure=is_https)
    return onward


async def _posted_token(request: Request) -> str:
    """A stranger's request is read no further than a form would reach."""
    form = b""
    async for chunk in request.stream():
        form += chunk
        if len(form) > _MOST_FORM_BYTES:
            return ""
    return parse_qs(form.decode("latin-1")).get("token", [""])[0].strip()
