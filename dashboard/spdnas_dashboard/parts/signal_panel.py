"""A preview's signal: which stretch to show, its figure, its gaps and its channels."""

from collections import Counter, defaultdict

import streamlit as st

from spdnas_dashboard import wording
from spdnas_dashboard.client import Json
from spdnas_dashboard.figures import signal as figures
from spdnas_dashboard.parts.panels import show_figure
from spdnas_dashboard.parts.text import show_rows

_MOST_NAMED = 12


def ask_stretch(signals: list[str], form: str) -> Json:
    """The query of a preview."""
    if not signals:
        return {}
    with st.container(horizontal=True):
        places = range(len(signals))
        place = st.selectbox("Show", places, 0, signals.__getitem__, f"{form}-signal", width=320)
        blank: Json = {"value": None, "placeholder": "auto", "width": 140, "format": "%g"}
        choice = {
            "signal": place,
            "start": st.number_input("From second", 0.0, step=10.0, key=f"{form}-at", **blank),
            "seconds": st.number_input(
                "Seconds shown", 0.01, step=10.0, key=f"{form}-for", **blank
            ),
        }
    return {name: value for name, value in choice.items() if value or (name, value) == ("start", 0)}


def show_signal(preview: Json) -> None:
    signal, report = preview["signal"], preview["report"]
    classes = list(report["classes"]) if report else []
    chart = figures.signal(signal, classes, has_markers=bool(preview["markers"]))
    show_figure("The signal", "signal", chart, " ".join(_notes(signal)))
    with st.container(key="table-channels"):
        show_rows(_channel_types(signal["channels"]), {})
        st.caption("To use others, name them in **Channels**, under **How to read the file**.")


def _notes(signal: Json) -> list[str]:
    rate, channels = signal["sampling_rate"], signal["channels"]
    length = f"{signal['seconds']:,.6g}"
    notes = [f"It lasts {length} s, at {rate:.6g} Hz." if rate else f"It has {length} time steps."]
    if gaps := signal["gaps"]:
        kinds = Counter(gap["name"] for gap in gaps)
        found = ", ".join(
            wording.counted(count, kind, "bad stretches" if kind == "bad stretch" else None)
            for kind, count in kinds.items()
        )
        seconds = ", ".join(f"{gap['start']:.6g}" for gap in gaps[:5]) + (", …" if gaps[5:] else "")
        notes.append(f"Gaps, in red, give no samples: {found}, from second {seconds}.")
    if (drawn := sum(bool(channel["low"]) for channel in channels)) < len(channels):
        notes.append(f"{drawn} of {len(channels)} channels are drawn.")
    notes.append("Each channel is scaled to its lane.")
    return notes


def _channel_types(channels: list[Json]) -> list[Json]:
    names = defaultdict[tuple[str, str], list[str]](list)
    for channel in channels:
        if channel["kind"] != "target":
            use = "used" if channel["is_used"] else "left out"
            use += ", marked bad" if channel["is_bad"] else ""
            names[channel["kind"] or "not stated", use].append(channel["name"])
    return [
        {"Channel type": kind, "Use": use, "Count": len(members), "Names": _some(members)}
        for (kind, use), members in names.items()
    ]


def _some(names: list[str]) -> str:
    rest = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + rest
