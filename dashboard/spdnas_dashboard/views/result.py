"""What a job that succeeded has to show: its scores and its files."""

from functools import partial

import streamlit as st

from spdnas_dashboard.client import Api, Json
from spdnas_dashboard.wording import duration, percent

_DOWNLOADS = {
    "architecture": "architecture.json",
    "model": "model.safetensors",
    "result": "result.json",
}


def show_result(api: Api, job_id: str, result: Json) -> None:
    st.table(
        [_table_row(row) for row in result["leaderboard"]], border="horizontal", hide_index=True
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        for route, name in _DOWNLOADS.items():
            st.download_button(
                name,
                partial(api.download, job_id, route),  # Fetched only on a click.
                file_name=name,
                on_click="ignore",
                icon=":material/download:",
            )
        runtime = result["runtime"]
        st.text(
            f"{result['test']['samples']:,} test samples in {len(result['classes'])} classes. "
            f"{duration(result['timing']['total_seconds'])} in all, on {runtime['threads']} "
            f"thread{'s' * (runtime['threads'] != 1)}. Kernels: {runtime['kernels']}."
        )


def _table_row(row: Json) -> dict[str, str]:
    low, high = row["accuracy_interval"]
    return {
        "Model": row["name"],
        "Test accuracy": percent(row["accuracy"]),
        "95% interval": f"{percent(low)} to {percent(high)}",
        "Balanced accuracy": percent(row["balanced_accuracy"]),
        "Parameters": f"{row['parameters']:,}",
        "Time to fit": duration(row["fit_seconds"]),
    }
