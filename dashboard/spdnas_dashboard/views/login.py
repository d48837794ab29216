"""The gate that stands before every page when the service has a token."""

import hmac

import streamlit as st

from spdnas_dashboard.parts.text import show_title


def is_admitted(token: str | None) -> bool:
    return token is None or bool(st.session_state.get("admitted"))


def show(token: str) -> None:
    with st.container(horizontal_alignment="center"), st.form("login", width=440):
        show_title("spdnas")
        given = st.text_input("Access token", type="password", autocomplete="current-password")
        if st.form_submit_button("Enter", type="primary"):
            if hmac.compare_digest(given.strip().encode(), token.encode()):
                st.session_state["admitted"] = True
                st.rerun()
            st.error("That is not the token.")
        st.caption("It is the value of `SPDNAS_TOKEN`. Whoever runs this service has it.")
