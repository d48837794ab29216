"""Actions that must not happen twice.

Each click or keystroke runs the page's script again, even while the last run still waits for the
API. So what was done is kept under a lock, in an object that both runs share.
"""

import secrets
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import streamlit as st

_Outcome = TypeVar("_Outcome")


@dataclass
class Deed:
    lock: threading.Lock = field(default_factory=threading.Lock)
    token: str = field(default_factory=lambda: secrets.token_hex(8))
    """Stands for the next time that it is done."""
    spent_token: str | None = None
    outcome: Any = None


def deed(name: str) -> Deed:
    found: Deed = st.session_state.setdefault(f"deed-{name}", Deed())
    return found


def pressed_once(
    label: str, name: str, act: Callable[[str], _Outcome], **style: Any
) -> _Outcome | None:
    """A button that gives what `act` returns, which must draw nothing.

    `act` gets a token for an Idempotency-Key. Once it has returned, a new button takes over, and
    a late click on the old one gives the same outcome again.
    """
    done = deed(name)
    with done.lock:
        token, spent = done.token, done.spent_token
    with st.container(width="content", gap=None):
        is_pressed = st.button(label, key=f"{name}-{token}", **style)
        with st.container(key=f"spent-{name}"):
            is_late = spent is not None and st.button("Spent", key=f"{name}-{spent}")
    # A click may arrive just as the button is disabled.
    is_pressed = is_pressed and not style.get("disabled")
    if not (is_pressed or is_late):
        return None
    with done.lock:
        if is_pressed and done.token == token:
            done.outcome = act(token)
            done.spent_token, done.token = token, secrets.token_hex(8)
        outcome: _Outcome = done.outcome
    return outcome
