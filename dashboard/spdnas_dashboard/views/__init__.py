"""The pages.

Nearly every Streamlit element reads its text as Markdown, and would fetch `![x](url)`. So
whatever a user may have written, such as a file name or an error that quotes one, goes through
`st.text` or `st.code` only.
"""
