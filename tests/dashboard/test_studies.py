"""Studies in a real browser, on the real service."""

import numpy as np
from playwright.sync_api import expect

from dashboard.browsing import (
    choose,
    download_from,
    field,
    layout_faults,
    linked_ids,
    marks,
    open_tab,
    panel,
    percent,
    press,
    table_column,
    table_rows,
    type_in,
    unfold,
)
from service.harness import covariances, npz

BRIEF = {"search": {"epochs": 1}, "train": {"epochs": 2}}


def test_a_study_is_started_followed_downloaded_and_compared(service, page):
    api, noisy = service.api, covariances(60)
    np.random.default_rng(0).shuffle(noisy["y"][:40])  # So that the seeds score differently.
    page.goto(f"{service.dashboard}/new?data={api.add_dataset(npz(**noisy))}")
    page.get_by_text("Compare methods in a study").click()
    choose(page, page.get_by_role("combobox", name="What to compare"), "Sparsemax, softmax")
    type_in(page.get_by_role("spinbutton", name="Seeds"), 2)
    unfold(page, "All settings")
    for section, values in BRIEF.items():
        open_tab(page, section)
        type_in(field(page, f"{section}.epochs"), values["epochs"])
    expect(page.get_by_test_id("stCode")).to_contain_text('"train": {"epochs": 2}')
    press(page, "Start the study")
    [study_id] = linked_ids(page, "run")
    runs = api.succeeded(study_id)["runs"]
    expect(page.get_by_text("6 of 6 runs succeeded.")).to_be_visible()
    expect(panel(page, "accuracy-by-method").locator(".mark-symbol path")).to_have_count(6)

    methods = ["sparsemax", "softmax", "sigmoid"]
    scores = np.array([[run["accuracy"] for run in runs if run["method"] == m] for m in methods])
    assert [row[:3] for row in table_rows(page, "study")] == [
        [method, percent(own.mean()), f"± {100 * own.std(ddof=1):.1f}"]
        for method, own in zip(methods, scores, strict=True)
    ]
    assert layout_faults(page) == []
    for label, extension in (("CSV", "csv"), ("Markdown", "md"), ("LaTeX", "tex")):
        file = download_from(page, panel(page, "study"), label, f"study.{extension}")
        table = api.get(f"/jobs/{study_id}/table", params={"format": extension})
        assert file.path().read_bytes() == table.raise_for_status().content

    ids = [job["id"] for job in api.read("/jobs", study_id=study_id, sort="oldest")["items"]]
    page.goto(f"{service.dashboard}/compare?id={'&id='.join([study_id, *ids])}")
    expect(page.get_by_text("A study in this link is left out")).to_be_visible()
    assert table_column(page, "variants", "Variant") == methods
    assert table_rows(page, "differences") == [["search.relaxation", *methods]]
    for job_id in ids[:3]:
        edges = api.succeeded(job_id)["alphas"][-1]["edges"]["normal"]
        weights = [f"{weight:.2f}" for edge in edges for weight in edge["weights"]]
        expect(marks(page, f"alphas-{job_id[:8]}-normal")).to_have_text(weights)
    assert layout_faults(page) == []


def test_a_study_shows_its_failures_and_leads_to_runs_of_every_family(service, page):
    api, name = service.api, "![x](pixel.png) <b>"
    stacked = covariances()
    stacked["X"] = np.stack([stacked["X"], covariances(seed=1)["X"]], axis=1)
    methods = [
        {"name": name, "architecture": "manifoldnet"},
        {"name": "DARTS", "settings": {"network": {"family": "euclidean"}}},
        {"name": "broken", "settings": {"data": {"split": {"test_groups": ["absent"]}}}},
    ]
    study_id = api.submit(api.add_dataset(npz(**stacked)), BRIEF, "study", methods=methods, seeds=1)
    failed = api.succeeded(study_id)["runs"][-1]
    page.goto(f"{service.dashboard}/run?id={study_id}")
    expect(page.get_by_text(f"broken: {failed['error']}")).to_be_visible()
    expect(page.get_by_role("button", name="Resume")).to_be_visible()
    rows = table_rows(page, "study")
    assert [(row[0], row[-2]) for row in rows] == [(name, "0"), ("DARTS", "0"), ("broken", "1")]

    ids = {job["method"]: job["id"] for job in api.read("/jobs", study_id=study_id)["items"]}
    for method, stage in ((name, "weighted means"), ("DARTS", "matrix logarithm")):
        page.get_by_role("link", name=ids[method][:8]).click()
        open_tab(page, "Architecture")
        expect(panel(page, "architecture-stages")).to_contain_text(stage)
        page.get_by_role("link", name="Its study").click()
    press(page, "Delete")
    press(page, "Delete for good")
    page.wait_for_url(f"{service.dashboard}/")
    assert api.get(f"/jobs/{ids['DARTS']}").status_code == 404
