"""What every view is given: the API, the way to the other pages, and the present visit."""

from dataclasses import dataclass
from typing import NoReturn

import streamlit as st

from spdnas_dashboard.client import Api, Json
from spdnas_dashboard.wording import short_id


@dataclass
class Visit:
    """A stay on one page. Fields with its `number` in their key start afresh at the next."""

    place: object = None
    number: int = 0

    def arrive(self, place: object) -> None:
        if place != self.place:
            self.place, self.number = place, self.number + 1


@dataclass(frozen=True)
class Site:
    api: Api
    pages: dict[str, st.Page]
    visit: Visit

    def link(self, page: str, label: str, **query: str | list[str]) -> None:
        """`label` is Markdown, so it must hold no user's text."""
        st.page_link(self.pages[page], label=f":primary[{label}]", query_params=query)

    def opener(self, page: str, item: Json) -> None:
        """The link at the start of a list's row."""
        with st.container(width=88, key=f"opener-{item['id']}"):
            self.link(page, short_id(item), id=item["id"])

    def go(self, page: str, **query: str | list[str]) -> NoReturn:
        st.switch_page(self.pages[page], query_params=query)
