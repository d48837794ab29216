"""Downloads as plain links, whose files are made when they are asked for.

Streamlit's own button gets a new address at each refresh, and loses a click that crosses one.
"""

import hashlib
import re
import secrets
from collections.abc import Callable
from dataclasses import dataclass, field
from html import escape
from mimetypes import guess_type
from urllib.parse import quote
from weakref import WeakValueDictionary

import streamlit as st
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from spdnas_dashboard.client import SHORT_ID, RefusedError, UnreachableError

_MOST_OFFERS, _MOST_LETTERS = 300, 40

Content = Callable[[], str | bytes]


@dataclass(eq=False)
class _Shelf:
    """The files that one browser tab was offered, each with its name. It goes with the session."""

    token: str = field(default_factory=lambda: secrets.token_hex(16))
    offers: dict[str, tuple[str, Content]] = field(default_factory=dict)


_SHELVES = WeakValueDictionary[str, _Shelf]()


def offer_file(
    label: str, name: str, content: Content, about: str = "", *, is_main: bool = False
) -> None:
    """`name` must be unique on its page. The saved file's name also says what it is `about`."""
    shelf: _Shelf = st.session_state.setdefault("shelf", _Shelf())
    _SHELVES[shelf.token] = shelf
    place = repr((st.query_params.get_all("id"), name))
    key = hashlib.sha256(place.encode()).hexdigest()[:16]
    # A request may read this at any moment, so the offer is replaced, and never absent.
    others = [item for item in shelf.offers.items() if item[0] != key][-_MOST_OFFERS:]
    shelf.offers = dict(others) | {key: (saved_name(name, about), content)}
    style = "spd-download main" if is_main else "spd-download"
    link = f'<a class="{style}" href="download/{shelf.token}/{key}" download>{escape(label)}</a>'
    st.html(link, width="content")


def saved_name(name: str, about: str = "") -> str:
    """Such as `1a2b3c4d-epoch-12-alphas.svg`, after the page's run, model or data set."""
    ids = st.query_params.get_all("id")
    parts = ids[0][:SHORT_ID] if len(ids) == 1 else "", about
    words = (re.sub(r"\W+", "-", part).strip("-")[:_MOST_LETTERS] for part in parts)
    return "-".join(filter(None, [*words, name]))


def _send(request: Request) -> Response:
    shelf = _SHELVES.get(request.path_params["shelf"])
    if (offer := shelf.offers.get(request.path_params["key"]) if shelf else None) is None:
        return PlainTextResponse("This link has expired. Reload its page.", 404)
    name, content = offer
    headers = {
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(name)}",
        "Cache-Control": "no-store",
    }
    try:
        return Response(content(), 200, headers, guess_type(name)[0] or "application/octet-stream")
    except (RefusedError, UnreachableError) as error:
        return PlainTextResponse(str(error), 502)


ROUTE = Route("/download/{shelf}/{key}", _send)
