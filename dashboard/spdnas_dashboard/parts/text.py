"""Headings, sentences and tables that may hold users' text."""

from collections.abc import Callable, Mapping, Sequence
from html import escape
from typing import Any

import streamlit as st

from spdnas_dashboard.client import Json

Formats = Mapping[str, Callable[[Any], str]]
"""How to spell the figures of some columns."""
_NO_AMOUNTS = {"Seed", "Trial", "Sample", "index"}


def show_title(text: str) -> None:
    st.html(f'<h1 class="spd-title">{escape(text)}</h1>', width="content")


def show_label(text: str) -> None:
    st.html(f'<p class="spd-label">{escape(text)}</p>')


def show_line(name: str, about: str, figures: Mapping[str, str]) -> None:
    """A row of a list, whose `figures` by CSS class move below the name in a narrow window."""
    cells = "".join(f'<span class="{kind}">{escape(text)}</span>' for kind, text in figures.items())
    st.html(
        f'<div class="spd-line"><div class="what"><b>{escape(name)}</b>'
        f'<small title="{escape(about)}">{escape(about)}</small></div>'
        f'<div class="figures">{cells}</div></div>'
    )


def show_lead(text: str) -> None:
    st.html(f'<p class="spd-lead">{escape(text)}</p>')


def show_list(sentences: Sequence[str]) -> None:
    st.html(f"<ul>{''.join(f'<li>{escape(sentence)}</li>' for sentence in sentences)}</ul>")


def show_rows(rows: Sequence[Json], formats: Formats, marked: int | None = None) -> None:
    """A table. The row at `marked` stands out."""
    numeric = {key for row in rows for key in row if type(row[key]) in (int, float)}

    def cell(tag: str, column: str, text: str) -> str:
        style = ' class="figure"' if column in formats or column in numeric else ""
        return f"<{tag}{style}>{escape(text)}</{tag}>"

    def spell(column: str, value: Any) -> str:
        plain = "{:,}".format if type(value) is int and column not in _NO_AMOUNTS else str
        return "–" if value is None else formats.get(column, plain)(value)

    head = "".join(cell("th", column, column) for column in rows[0])
    body = "".join(
        ('<tr class="marked">' if place == marked else "<tr>")
        + "".join(cell("td", column, spell(column, value)) for column, value in row.items())
        + "</tr>"
        for place, row in enumerate(rows)
    )
    table = f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
    st.html(f'<div class="spd-table" tabindex="0">{table}</div>')
