"""Adding data: files, or a demo."""

from functools import partial

import streamlit as st

from spdnas_dashboard.client import Source
from spdnas_dashboard.parts.draft import draft_of, files_of
from spdnas_dashboard.parts.held_file import show_held
from spdnas_dashboard.parts.once import pressed_once
from spdnas_dashboard.site import Site
from spdnas_dashboard.views import reading

_FORMATS = (
    "Matrices or signals with their labels: `.npz`, `.npy`, `.mat`, `.h5`, `.csv`, `.tsv`, "
    "`.txt`, `.xlsx`, `.ts` or `.fif`. Recordings: `.edf`, `.bdf`, `.gdf`, `.set`, `.xdf`, or "
    "BrainVision's or WFDB's files. Several files make one data set; folders go as a `.zip`."
)


def show(site: Site) -> bool:
    """Whether there are files, whose reading then fills the page."""
    left, right = st.columns([3, 2], gap="large")
    with left:
        visit = site.visit.number
        shown = st.file_uploader("Upload files", accept_multiple_files=True, key=f"upload-{visit}")
        chosen = files_of(visit, shown)
        if chosen.held:
            names = ", ".join(file.name for file in chosen.held)
            show_held(names, "upload", lambda _: chosen.held.clear())
    if files := chosen.held + chosen.shown:
        source = Source([(file.name, file.getvalue()) for file in files])
        reading.show(site, source, draft_of({file.file_id for file in files}))
    else:
        left.caption(_FORMATS)
        with right:
            _offer_demos(site)
    return bool(files)


def _offer_demos(site: Site) -> None:
    st.markdown(":small[Or take a demo]")
    for demo in site.api.demos():
        name = demo["name"]
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            add = partial(site.api.add_demo, name)
            if added := pressed_once(name.capitalize(), name, add, width=90):
                site.go("data", id=added["id"])
            st.caption(demo["description"])
