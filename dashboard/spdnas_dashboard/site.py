"""What every view is given: the API, and the way to the other pages."""

from dataclasses import dataclass
from typing import NoReturn

import streamlit as st

from spdnas_dashboard.client import Api


@dataclass(frozen=True)
class Site:
    api: Api
    pages: dict[str, st.Page]

    def link(self, page: str, label: str, **query: str | list[str]) -> None:
        """`label` is Markdown, so it must hold no user's text."""
        st.page_link(self.pages[page], label=f":primary[{label}]", query_params=query)

    def go(self, page: str, **query: str | list[str]) -> NoReturn:
        st.switch_page(self.pages[page], query_params=query)
