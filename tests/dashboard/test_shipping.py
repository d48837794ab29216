"""A model needs few channels, is uploaded, and replays a recording."""

from itertools import pairwise

import numpy as np
import pandas as pd
from playwright.sync_api import expect

from dashboard.browsing import (
    download,
    download_csv,
    field,
    layout_faults,
    linked_ids,
    open_tab,
    press,
    svg_texts,
    table_column,
    type_in,
    unfold,
    upload,
)
from service.harness import npz
from spdcore import load
from synthetic import person

NAMES, CLASSES = ["<b>a", "b", "c", "d"], np.array(["fist", "**open**", "=rest"])
BRIEF = {"rounds": 1, "baselines": "none"}


def test_a_run_on_a_log_shows_its_chosen_channels_and_its_changes_of_label(service, page):
    api, (X, y) = service.api, person(0, samples=180)
    rows = np.lexsort([y, np.arange(180) // 12])  # Each label lasts two seconds.
    log = pd.DataFrame(dict(zip(NAMES, np.hstack(X[rows]), strict=True)))
    log = log.assign(time=np.arange(9000) / 100, label=CLASSES[y[rows]].repeat(50))
    windows = {"epochs": {"window": 0.5}}
    dataset_id = api.add_dataset(log.to_csv(index=False).encode(), "log.csv", windows)

    page.goto(f"{service.dashboard}/new?data={dataset_id}")
    type_in(field(page, "max_channels"), 3)
    unfold(page, "All settings")
    type_in(field(page, "rounds"), 1)
    expect(page.get_by_test_id("stCode")).to_contain_text('"rounds": 1')
    press(page, "Start the run")
    result = api.succeeded(*linked_ids(page, "run"))
    changes = [str(result["continuity"][kind]["changes"]) for kind in ("plain", "steady")]
    assert table_column(page, "continuity", "Changes of label") == changes
    open_tab(page, "Architecture")
    assert len(result["chosen_channels"]) == 3
    expect(page.get_by_text(", ".join(result["chosen_channels"]), exact=True)).to_be_visible()


def test_an_uploaded_model_replays_a_recording(service, page, tmp_path):
    api, (X, y) = service.api, person(0, samples=180)
    data = npz(X=X[:120], y=CLASSES[y[:120]], sampling_rate=100, channel_names=NAMES)
    api.succeeded(job_id := api.submit(api.add_dataset(data), BRIEF))
    (file := tmp_path / "model").write_bytes(api.get(f"/jobs/{job_id}/model").content)
    rows = 120 + np.argsort(y[120:], kind="stable")
    signal = np.hstack(X[rows])
    signal[:, 1400:1600] = np.random.default_rng(0).normal(0, 9, (4, 200))
    log = pd.DataFrame({"time": np.arange(3000) / 100, **dict(zip(NAMES, signal, strict=True))})
    log["label"] = CLASSES[y[rows]].repeat(50)

    page.goto(f"{service.dashboard}/models")
    expect(page.get_by_text("Upload a model")).to_be_visible()
    upload(page, "<i>mine.safetensors", file.read_bytes())
    expect(page.get_by_role("button", name="Export to ONNX")).to_be_visible()
    open_tab(page, "Replay")
    expect(page.get_by_text("Replay a recording through the model")).to_be_visible()
    upload(page, "log.csv", log.to_csv(index=False).encode())
    expect(page.get_by_text("Seconds 0 to ")).to_be_visible()
    type_in(page.get_by_role("spinbutton", name="Seconds between answers"), 0.1)
    expect(page.get_by_text("296 answers")).to_be_visible()
    type_in(page.get_by_role("spinbutton", name="Steady over"), 3)

    plain, steady = (load(file).stream(0.1, steady_seconds=s).push(signal) for s in (None, 3))
    labels, marks = [answer.label for answer in steady], [answer.unknown for answer in steady]
    assert labels != [answer.label for answer in plain]
    assert all(marks[140:156])
    changes = sum(one != other for one, other in pairwise(labels))
    expect(page.get_by_text(f"{changes} changes of label, {sum(marks)} unknown")).to_be_visible()
    assert layout_faults(page) == []
    shown = download_csv(page, "replay")
    assert [row["label"].lstrip("'") for row in shown] == labels
    assert {*NAMES, *CLASSES, "In the file", "Unknown"} <= svg_texts(
        download(page, "SVG", "replay")
    )
