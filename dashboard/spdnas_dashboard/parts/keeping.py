"""What the user has set on a page: an open tab, ticks, a form.

The session holds it under the thing that it belongs to. The link has a copy, from which a new
session starts after a reload or a restart. The link is not read later, since a browser that lags
sends an old one.
"""

import base64
import json
import secrets
import zlib
from dataclasses import dataclass, field

import streamlit as st

from spdnas_dashboard.client import Json

_MOST_FORM_BYTES = 2**16


def kept(name: str, owner: str) -> list[str]:
    """The values of `name` for this `owner`, which a callback changes in place."""
    values: list[str] = st.session_state.setdefault(
        f"kept-{name}-{owner}", st.query_params.get_all(name)
    )
    _copy_to_link(name, values)
    return values


def _copy_to_link(name: str, values: list[str]) -> None:
    if st.query_params.get_all(name) == values:
        return
    if values:
        st.query_params[name] = list(values)
    else:
        del st.query_params[name]


@dataclass
class Form:
    """The fields whose keys start with `name` and a dash. They need a `persist_state`."""

    owner: object
    restored: Json
    name: str = field(default_factory=lambda: f"form{secrets.token_hex(4)}")
    filled: Json = field(default_factory=dict)
    """By the rest of their keys: the fields that have ever held a value."""

    def copy_to_link(self) -> None:
        """Once its fields are drawn."""
        for key in map(str, st.session_state):
            owner, _, rest = key.partition("-")
            if owner == self.name:
                value = st.session_state[key]
                if rest in self.filled or value not in (None, ""):
                    self.filled[rest] = value
        packed = zlib.compress(json.dumps(self.filled, sort_keys=True).encode())
        _copy_to_link("form", [base64.urlsafe_b64encode(packed).decode().rstrip("=")])


def kept_form(owner: object) -> Form:
    """Another `owner` gets another form, which starts from the link."""
    form: Form | None = st.session_state.get("form")
    if form is None or form.owner != owner:
        restored = _unpacked(st.query_params.get("form", ""))
        form = st.session_state["form"] = Form(owner, restored, filled=dict(restored))
        st.session_state.update({f"{form.name}-{key}": value for key, value in restored.items()})
    return form


def _unpacked(text: str) -> Json:
    """Nothing for a link that was cut or edited, which zlib's checksum tells."""
    try:
        packed = base64.urlsafe_b64decode(text + "==")
        return dict(json.loads(zlib.decompressobj().decompress(packed, _MOST_FORM_BYTES)))
    except (ValueError, TypeError, zlib.error):
        return {}
