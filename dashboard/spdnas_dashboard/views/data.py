"""The stored data sets, or the one that the link names."""

import streamlit as st

from spdnas_dashboard import wording
from spdnas_dashboard.client import Json, Source
from spdnas_dashboard.parts.controls import fetch_page, show_pages
from spdnas_dashboard.parts.draft import draft_of, drop_draft
from spdnas_dashboard.parts.text import show_line, show_title
from spdnas_dashboard.site import Site
from spdnas_dashboard.views import dataset, reading, upload

_PAGE_SIZE = 10


def show(site: Site) -> None:
    if dataset_id := st.query_params.get("id"):
        item = site.api.dataset(dataset_id)
        if "cut" in st.query_params:
            _show_cutting(site, item)
        else:
            drop_draft()
            dataset.show(site, item)
        return
    show_title("Data")
    if upload.show(site):
        return
    page = fetch_page(site.api.datasets, _PAGE_SIZE)
    if page["total"]:
        st.markdown("**Stored data**")
        with st.container(gap="xxsmall"):
            for item in page["items"]:
                _show_row(site, item)
        show_pages(page, _PAGE_SIZE)


def _show_cutting(site: Site, item: Json) -> None:
    show_title(f"Cut {item['name']} again")
    st.caption("This makes a new data set. The first one and its runs stay as they are.")
    reading.show(site, Source(dataset_id=item["id"]), draft_of({item["id"]}), item)


def _show_row(site: Site, item: Json) -> None:
    report = item["report"]
    classes = wording.counted(len(report["classes"]), "class", "classes")
    about = [
        wording.counted(report["samples"], "sample"),
        "regression" if report["target"] else classes,
        f"{report['kind']}, {report['matrix_size']}×{report['matrix_size']}",
    ]
    figures = {
        "score": wording.file_size(item["size_bytes"]),
        "date": wording.moment(item["created_at"], st.context.timezone_offset),
    }
    with st.container(horizontal=True, vertical_alignment="center", wrap=False, gap="xsmall"):
        site.opener("data", item)
        show_line(item["name"], " · ".join(about), figures)
