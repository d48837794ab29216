"""The Streamlit dashboard. Private: it is a client of the HTTP API like any other."""
