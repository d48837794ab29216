"""Figures, from the API's JSON. Nothing here touches Streamlit.

They are Vega-Lite specifications as plain dicts, which a live page can afford to build at each
refresh. Users' names go into data and domains only, never into a field's name or an expression.
"""
