"""A model's ONNX file."""

from functools import partial

import streamlit as st

from spdnas_dashboard.client import Api, ModelRef
from spdnas_dashboard.parts.downloads import offer_file
from spdnas_dashboard.parts.problems import show_problem
from spdnas_dashboard.parts.tasks import follow_task
from spdnas_dashboard.parts.text import show_list


def offer_onnx(api: Api, model: ModelRef, name: str = "model", about: str = "") -> None:
    """`name` is the file's stem."""
    task, key = api.last_task(model, "export"), f"onnx-{model.id}"
    with st.container(gap="xsmall", width="content"):
        if task and task["finished_at"] is None:
            follow_task(api, model, task, "Exporting, which can take a minute.", "Stop the export")
        elif task and task["state"] == "succeeded":
            fetch = partial(api.onnx_file, model, task["result"]["steps"])
            offer_file(f"{name}.onnx", f"{name}.onnx", fetch, about, is_main=True)
            if notices := task["result"]["notices"]:
                show_list(notices)
        else:
            steps = None
            if task and task["problem"]:
                show_problem("The model was not exported.", cause := task["problem"]["detail"])
                if "steps" in cause:  # A model that does not know the length of its signals.
                    steps = st.number_input(
                        "Steps of a signal", 1, value=None, key=f"{key}-steps", width=200
                    )
            if st.button("Export to ONNX", key=f"{key}-start", icon=":material/deployed_code:"):
                api.export(model, steps)
                st.rerun()
