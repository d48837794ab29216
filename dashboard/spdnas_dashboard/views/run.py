"""One run or study: live while it goes, and at rest once it has ended."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from spdnas_dashboard import wording
from spdnas_dashboard.client import Api, Json, ModelRef
from spdnas_dashboard.origins import given_to
from spdnas_dashboard.parts.controls import deleted, open_tab, show_state
from spdnas_dashboard.parts.downloads import offer_file
from spdnas_dashboard.parts.onnx_export import offer_onnx
from spdnas_dashboard.parts.problems import explaining_errors, show_problem, warn_if_degraded
from spdnas_dashboard.parts.rounds import show_incomplete
from spdnas_dashboard.parts.text import show_lead, show_title
from spdnas_dashboard.site import Site
from spdnas_dashboard.views import (
    architecture,
    checks,
    details,
    explain,
    learning,
    predict,
    replay,
    result,
    search,
    study,
)

_REFRESH_SECONDS = 2
_TABS: dict[str, Callable[[Site, Json], None]] = {
    "Result": result.show,
    "Architecture": architecture.show,
    "Checks": checks.show,
    "Search": search.show,
    "Race": learning.show_race,
    "Curves": learning.show_curves,
    "Details": details.show,
}
_MODEL_TABS = {"Explain": explain.show, "Predict": predict.show, "Replay": replay.show}
_OF_A_RESULT = {"report": "report.html", "result": "result.json"}
_OF_A_MODEL = {"architecture": "architecture.json", "model": "model.safetensors"}


def show(site: Site) -> None:
    if not (job_id := st.query_params.get("id")):
        site.go("runs")
    job = site.api.job(job_id)
    if job["finished_at"] is None:
        st.fragment(_show_body, run_every=_REFRESH_SECONDS)(site, job["id"], live=True)
    else:
        with st.container():  # as a fragment has, so that nothing moves when the run ends
            _show_body(site, job["id"], live=False)


def _show_body(site: Site, job_id: str, live: bool) -> None:
    with explaining_errors(site):
        job = site.api.job(job_id)
        if live != (job["finished_at"] is None):
            st.rerun()  # The whole page, to stop or start the timer.
        table = site.api.study(job_id) if job["kind"] == "study" else None
        succeeded = study.all_succeeded(table) if table else job["state"] == "succeeded"
        _show_heading(site, job, succeeded)
        with st.container():
            _show_standing(site, job)
        if table:
            study.show(site, job, table)
        else:
            _show_tabs(site, job)


def _show_heading(site: Site, job: Json, succeeded: bool) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        show_title(wording.title_of(job))
        show_state(job)
        st.space("stretch")
        if job["study_id"]:
            site.link("run", "Its study", id=job["study_id"])
        _offer_actions(site, job, succeeded)
    when = wording.moment(job["created_at"], st.context.timezone_offset)
    about = f"{wording.kind_of(job)} {wording.short_id(job)} on {wording.subject_of(job)}, {when}"
    st.text("\n".join(filter(None, [about, job["note"]])))


def _offer_actions(site: Site, job: Json, succeeded: bool) -> None:
    _offer_naming(site, job)
    is_lone = job["kind"] != "study" and not job["study_id"] and not job["settings"].get("rival")
    can_finish = is_lone and job["preset"] == "auto" and job["started_at"]
    if job["finished_at"] is None:
        if can_finish and not job["is_finishing"]:
            _offer_action("Finish now", ":material/flag:", site.api.finish, job)
        _offer_action("Cancel", ":material/stop:", site.api.cancel, job)
        return
    if not succeeded and job["dataset_id"]:
        _offer_action("Resume", ":material/play_arrow:", site.api.resume, job)
        if can_finish:
            _offer_action("Take its best model", ":material/flag:", site.api.finish, job)
    if job["kind"] != "study" and st.button("Change and run again", icon=":material/tune:"):
        site.go("new", like=job["id"])
    if not job["study_id"]:
        _offer_deletion(site, job)


def _offer_naming(site: Site, job: Json) -> None:
    with st.popover("Rename", icon=":material/edit:"), st.form(f"naming-{job['id']}", border=False):
        name = st.text_input("Name", job["name"], 120, width=320)
        note = st.text_area("Note", job["note"], max_chars=4000, width=320)
        if st.form_submit_button("Save", type="primary"):
            site.api.rename(job["id"], name, note)
            st.rerun()


def _offer_deletion(site: Site, job: Json) -> None:
    what = "The study and all its runs are" if job["kind"] == "study" else "The run is"
    if deleted(f"{what} removed, with every file.", partial(site.api.delete_job, job["id"])):
        site.go("runs")


def _offer_action(label: str, icon: str, action: Callable[[str], None], job: Json) -> None:
    if st.button(label, key=f"{label}-{job['id']}", icon=icon):
        action(job["id"])
        st.rerun()


def _show_standing(site: Site, job: Json) -> None:
    noun = "study" if job["kind"] == "study" else "run"
    match job["state"]:
        case "queued":
            place = f", in place {job['queue_place']} of the queue" * bool(job["queue_place"])
            st.info(f"This {noun} waits for a free worker{place}.")
            warn_if_degraded(site.api)
        case "running":
            progress = job["progress"]
            text = wording.standing(progress)
            if job["attempt"] > 1:
                text += f". Resumed, attempt {job['attempt']}"
            if job["is_finishing"]:
                text = "Finishing with the best model so far"
            st.progress(progress["fraction"] if progress else 0.0, text)
            warn_if_degraded(site.api)
        case "failed" if noun == "run":
            show_problem(_advice_after_failure(job), job["error"])
        case "cancelled":
            hint = "**Resume** goes on from its last checkpoint."
            st.warning(
                f"This {noun} was cancelled. "
                + (hint if job["dataset_id"] else "Its data has been deleted, so it cannot go on.")
            )
        case "succeeded" if noun == "run":
            outcome = site.api.result(job["id"])
            show_lead(outcome["verdict"])
            if outcome.get("complete") is False:
                show_incomplete(site, job, outcome)
            _offer_files(site, job)


def _advice_after_failure(job: Json) -> str:
    if not job["dataset_id"]:
        return "This run failed, and its data has been deleted. Its log is under **Details**."
    return (
        "This run failed. If the reason below lies in the data or the settings, use "
        "**Change and run again**; otherwise **Resume**. Its log is under **Details**."
    )


def _offer_files(site: Site, job: Json) -> None:
    has_model = not job["settings"].get("rival")
    with st.container(horizontal=True):
        for route, name in (_OF_A_RESULT | (_OF_A_MODEL if has_model else {})).items():
            offer_file(name, name, partial(site.api.download, job["id"], route), is_main=True)
        if has_model:
            offer_onnx(site.api, ModelRef("jobs", job["id"]))
            label = "Evaluate subject by subject"
            if _can_be_evaluated(job) and st.button(label, icon=":material/groups:"):
                site.go("new", like=job["id"], kind="evaluation")


def _can_be_evaluated(job: Json) -> bool:
    """An evaluation repeats a search under `auto`, and passes it no settings of networks."""
    pins_networks = any(key.startswith(("search.", "train.", "network.")) for key in given_to(job))
    return job["kind"] == "search" and job["preset"] == "auto" and not pins_networks


def _show_tabs(site: Site, job: Json) -> None:
    labels = [label for label, is_there in _tabs_with_content(site.api, job).items() if is_there]
    with open_tab(job["id"], labels, "Details" if job["state"] == "failed" else labels[0]) as label:
        if label in _MODEL_TABS:
            _MODEL_TABS[label](site.api, ModelRef("jobs", job["id"]))
        else:
            _TABS[label](site, job)


def _tabs_with_content(api: Api, job: Json) -> dict[str, bool]:
    """In their order. A search that is still to come has its tab, as the place to wait."""
    so_far, has_result = learning.metrics_of(api, job), job["state"] == "succeeded"
    has_model = has_result and not job["settings"].get("rival")
    is_search = job["kind"] == "search" and not job["settings"].get("rival")
    return {
        "Result": has_result,
        "Architecture": has_model,
        "Checks": has_result and checks.has_any(so_far),
        "Search": is_search and (job["finished_at"] is None or search.has_any(api, job)),
        "Race": bool(so_far["trials"]),
        "Curves": bool(so_far["history"]),
        "Explain": has_model,
        "Predict": has_model,
        "Replay": has_model and replay.suits(api, job),
        "Details": True,
    }
