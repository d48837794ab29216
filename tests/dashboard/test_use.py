"""Models in use, in a real browser: predicting, adapting and explaining."""

import re
import sys

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect
from streamlit.testing.v1 import AppTest

from dashboard.browsing import (
    choose,
    download,
    download_csv,
    download_from,
    follow,
    layout_faults,
    marks,
    open_tab,
    opened_offline,
    panel,
    percent,
    press,
    settle,
    table_column,
    table_rows,
    type_in,
    unfold,
    upload,
)
from service.harness import PATIENCE_SECONDS, SHORT, covariances, npz
from synthetic import ELECTRODES, planted

CLASSES = np.array(['<img src="pixel.png">', "**b** & co"])
SETTINGS = {
    "race": {"folds": 2, "networks": []},
    "views": {"kinds": ["time_basis"]},
    "baselines": "none",
    "positive_class": CLASSES[1],
    "specificity": 0.2,
}


def eyes(samples, seed=0):
    data = planted("eyes", samples, seed)
    return data | {"y": CLASSES[data["y"]]}


@pytest.fixture(scope="module")
def job_id(service):
    job_id = service.api.submit(service.api.add_dataset(npz(**eyes(240))), SETTINGS)
    service.api.succeeded(job_id)
    return job_id


def test_each_run_keeps_its_predictions_and_an_adapted_model_gives_its_own(service, page, job_id):
    def switch_to(run):
        follow(page, "Runs")
        follow(page, run[:8])
        expect(page.get_by_role("heading", name=run[:8])).to_be_visible()

    api, new = service.api, eyes(24, seed=1)
    is_first, X = new["y"] == CLASSES[0], new["X"]
    # Some of the first class get a part of the effect, and so lie above the threshold.
    X[is_first] += np.linspace(0, 0.5, 12)[:, None, None] * (X[~is_first] - X[is_first]).mean(0)
    api.succeeded(other := api.submit(api.add_dataset(), SHORT, "train", architecture="spdnet"))
    file = npz(X=new["X"], y=new["y"], groups=np.array(["<b>ann", "bob"])[np.arange(24) % 2])
    reply = api.post(f"/jobs/{job_id}/predict", files={"file": ("new.npz", file)}).json()
    pairs = zip(reply["labels"], reply["probabilities"], strict=True)
    of_labels = [shares[reply["classes"].index(label)] for label, shares in pairs]
    assert min(of_labels) < 0.5  # by the threshold
    page.goto(f"{service.dashboard}/run?id={job_id}&tab=Predict")
    upload(page, "new.npz", file)
    assert table_column(page, "predictions", "Probability") == list(map(percent, of_labels))

    switch_to(other)
    open_tab(page, "Predict")
    upload(page, "two.npz", npz(before=covariances(4)["X"], after=covariances(6)["X"]))
    choose(page, page.get_by_role("combobox", name="Your answer"), "after")
    press(page, "Read it so")
    assert len(table_rows(page, "predictions")) == 6
    switch_to(job_id)
    expect(page.get_by_text("the 24 samples of new.npz")).to_be_visible()
    switch_to(other)
    expect(page.get_by_text("the 6 samples of two.npz")).to_be_visible()
    press(page, "Put it away")
    expect(panel(page, "predictions")).to_have_count(0)

    switch_to(job_id)
    unfold(page, "Adapt the model to a new person")
    upload(page, "<b>ann.npz", npz(X=new["X"][:10], y=new["y"][:10]), place=1)
    expect(page.get_by_role("button", name="Adapt", exact=True)).to_be_enabled()
    settle(page)
    press(page, re.compile("^Adapt$"))
    expect(page.get_by_role("combobox", name="Model")).to_have_value(re.compile("<b>ann.npz"))
    settle(page)
    (model,) = api.read(f"/jobs/{job_id}/models")
    name = f"{job_id[:8]}-adapted-{model['id'][:8]}-new-predictions.csv"
    download_from(page, panel(page, "predictions"), "CSV", name)
    reply = api.post(f"/models/{model['id']}/predict", files={"file": ("new.npz", file)}).json()
    shown = [float(row[f"p({reply['classes'][0]})"]) for row in download_csv(page, "predictions")]
    np.testing.assert_allclose(shown, np.array(reply["probabilities"])[:, 0], 1e-6)
    page.get_by_text("One answer for each person").click()
    expect(page.get_by_text("the 2 people of new.npz")).to_be_visible()
    assert [row["subject"] for row in download_csv(page, "predictions")] == ["<b>ann", "bob"]


def test_an_explanation_is_of_the_file_in_view_and_outlasts_its_page(service, page, job_id):
    page.goto(f"{service.dashboard}/run?id={job_id}&tab=Explain")
    upload(page, "junk.npz", b"not an archive")
    expect(page.get_by_role("button", name="Remove junk.npz")).to_be_visible()
    settle(page)
    press(page, "Explain the model")
    expect(page.get_by_text("cannot be explained on these samples")).to_be_visible()
    open_tab(page, "Details")
    expect(panel(page, "settings")).to_be_visible()
    open_tab(page, "Explain")
    expect(page.get_by_text("The last explanation failed")).to_be_visible()
    with service.frozen("spdnas_backend.reader_process"):
        press(page, "Explain the model")
        expect(page.get_by_role("button", name="Stop explaining")).to_be_visible()
        page.reload()
        expect(page.get_by_role("button", name="Stop explaining")).to_be_visible()
    expect(page.get_by_text("of the run's test part")).to_be_visible()
    expect(page.get_by_text("slow frontal activity").last).to_be_visible()
    first = service.api.read(f"/jobs/{job_id}/explanation")["channels"][0]["name"]
    assert download_csv(page, "importance-channels")[0]["name"] == first
    expect(marks(page, "pattern-1")).to_have_count(len(ELECTRODES))
    expect(panel(page, "pattern-1").locator(".role-legend-title")).to_contain_text("Pattern")
    assert layout_faults(page) == []
    assert f"{first} *" in opened_offline(page, download(page, "report.html"))

    unfold(page, "Explain on other samples")
    upload(page, "<i>new.npz", npz(**eyes(24, seed=1)))
    expect(page.get_by_role("button", name="Remove <i>new.npz")).to_be_visible()
    settle(page)
    press(page, "Explain the model")
    expect(page.get_by_text("other data than the run's: <i>new.npz")).to_be_visible()
    page.get_by_text("The one in the report").click()
    expect(page.get_by_text("of the run's test part")).to_be_visible()


def test_a_recording_is_cut_at_its_markers_once_they_are_confirmed(service, page, job_id):
    def cut():
        page.get_by_role("spinbutton", name="To", exact=True).fill("2.99")
        page.get_by_role("button", name="Cut it so").click()

    api, new = service.api, eyes(12, seed=2)
    frame = pd.DataFrame(np.concatenate(new["X"], axis=1).T, columns=ELECTRODES)
    frame["time"], frame["marker"] = np.arange(len(frame)) / 64, 0
    frame.loc[::192, "marker"] = 1 + (new["y"] == CLASSES[1])
    log, before = frame.to_csv(index=False).encode(), api.read(f"/jobs/{job_id}/models")
    page.goto(f"{service.dashboard}/run?id={job_id}&tab=Predict")
    upload(page, "log.csv", log)
    cut()
    expect(page.get_by_text("at least one marker")).to_be_visible()
    page.get_by_label("Class of marker 2").fill("b")
    cut()
    times = [float(row["time"]) for row in download_csv(page, "predictions")]
    assert times == list(3 * np.flatnonzero(new["y"] == CLASSES[1]))

    unfold(page, "Adapt the model to a new person")
    upload(page, "ann.csv", log, place=1)
    expect(page.get_by_role("button", name="Adapt", exact=True)).to_be_enabled()
    settle(page)
    press(page, re.compile("^Adapt$"))
    expect(page.get_by_label("Class of marker 1")).to_be_visible()
    open_tab(page, "Details")
    expect(panel(page, "settings")).to_be_visible()
    open_tab(page, "Predict")
    unfold(page, "Adapt the model to a new person")
    expect(page.get_by_text("Still in use: ann.csv")).to_be_visible()
    for place, name in enumerate(CLASSES, start=1):
        type_in(page.get_by_label(f"Class of marker {place}"), name)
    settle(page)
    assert api.read(f"/jobs/{job_id}/models") == before
    cut()
    expect(page.get_by_role("combobox", name="Model")).to_have_value(
        re.compile(r"ann.csv \(12 samples, 12 labels")
    )


def test_a_ranking_says_how_many_it_leaves_out(monkeypatch):
    # Streamlit replaces this module, and processes that later tests spawn would run its script.
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])

    def script():
        from spdnas_dashboard.views.explain import _show_ranking

        item = {"importance": 1.0, "spread": 0.1, "stands_out": True}
        _show_ranking("channels", [item | {"name": f"E{k}"} for k in range(64)], "")

    (note,) = AppTest.from_function(script, default_timeout=PATIENCE_SECONDS).run().caption
    assert "the first 16 of 64" in note.value
