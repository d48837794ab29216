"""Pieces that several pages use.

Nearly every Streamlit element reads its text as Markdown, and would fetch `![x](url)`. Whatever a
user may have written, such as a class, a file name or an error that quotes one, goes only through
`st.text`, `st.code`, the options of a select box, a figure's data, or `text.py`, which escapes it.
"""
