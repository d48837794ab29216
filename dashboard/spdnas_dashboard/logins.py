"""Who is signed in. The API keeps the list, so that signing out holds on every dashboard."""

import hmac
import secrets
import time

from spdnas_dashboard.client import Api, RefusedError, UnreachableError

_TRUSTED_SECONDS = 2
"""A page is hundreds of requests, and one answer of the API serves for them."""


class Logins:
    """Each method may raise what the client raises."""

    def __init__(self, api: Api, token: str) -> None:
        self._api, self._token = api, token.encode()
        self._confirmed_at: dict[str, float] = {}

    def begin(self, token: str) -> str | None:
        """A new login's cookie, or None for a wrong token."""
        if not hmac.compare_digest(token.encode(), self._token):
            return None
        # A browser sends a cookie to every port of its host, so it must not hold the token.
        cookie = secrets.token_hex(32)
        self._api.login("PUT", self._id_of(cookie))
        return cookie

    def end(self, cookie: str) -> None:
        self._api.login("DELETE", login_id := self._id_of(cookie))
        self._confirmed_at.pop(login_id, None)

    def is_live(self, cookie: str) -> bool:
        if not cookie:
            return False
        login_id, now = self._id_of(cookie), time.monotonic()
        confirmed_at = self._confirmed_at.get(login_id)
        if confirmed_at is not None and now < confirmed_at + _TRUSTED_SECONDS:
            return True
        try:
            self._api.login("GET", login_id)
        except UnreachableError:  # Open pages stay, to say so and to wait for the API.
            if confirmed_at is None:
                raise
        except RefusedError as error:
            if error.status != 404:
                raise
            self._confirmed_at.pop(login_id, None)
            return False
        self._confirmed_at[login_id] = time.monotonic()
        return True

    def _id_of(self, cookie: str) -> str:
        """With the token in it, a new token ends all logins."""
        return hmac.new(self._token, cookie.encode(), "sha256").hexdigest()
