"""From a recording to a report, and regressions, in a real browser."""

import numpy as np
import pandas as pd
from playwright.sync_api import expect

from dashboard.browsing import (
    download,
    download_csv,
    follow,
    layout_faults,
    open_tab,
    opened_offline,
    panel,
    percent,
    press,
    table_column,
    table_rows,
    tabs,
    upload,
)
from service.harness import npz
from synthetic import powers, subjects

BRIEF = {
    "race": {"trials": 1, "folds": 2},
    "views": {"kinds": ["covariance"]},
    "baselines": "classical",
}
NASTY = ['<img src="pixel.png">', "</table><script>document.title='x'</script>", "**b** & co"]


def test_a_recording_is_reported_on_and_predicted_with_times(service, page):
    data = subjects()
    frame = pd.DataFrame(np.concatenate(data["X"], axis=1).T, columns=[*NASTY, "Cz"])
    frame["time"], frame["marker"] = np.arange(19_200) / 100, 0
    frame.loc[::100, "marker"] = data["y"] + 1
    content = frame.to_csv(index=False).encode()

    epochs = {"events": dict(zip("12", NASTY, strict=False)), "stop": 0.99}
    dataset_id = service.api.add_dataset(content, "<i>run.csv", {"epochs": epochs})
    service.api.succeeded(job_id := service.api.submit(dataset_id, BRIEF | {"rounds": 1}))
    page.goto(f"{service.dashboard}/run?id={job_id}")
    texts = opened_offline(page, download(page, "report.html"))
    assert {*NASTY[:2], "<i>run.csv", ", ".join([*NASTY, "Cz"])} <= set(texts)
    open_tab(page, "Predict")
    upload(page, "new.csv", content)
    assert [float(row["time"]) for row in download_csv(page, "predictions")] == list(range(192))


def test_a_regression_shows_its_errors_everywhere(service, page):
    api, data = service.api, powers(200, tested=60)
    dataset_id = api.add_dataset(npz(**data, groups=np.arange(200) // 20))
    methods = [{"name": "brief", "settings": BRIEF | {"preset": "auto"}}]
    api.succeeded(study := api.submit(dataset_id, {}, "study", methods=methods, seeds=1))
    job_id = api.read("/jobs", study_id=study)["items"][0]["id"]
    r2 = f"{api.succeeded(job_id)['test']['r2']:.3f}"

    page.goto(f"{service.dashboard}/data?id={dataset_id}")
    expect(page.get_by_role("button", name="Search on this data")).to_be_enabled()
    assert layout_faults(page) == []
    page.goto(f"{service.dashboard}/run?id={job_id}")
    assert table_rows(page, "leaderboard")[0][2] == r2
    expect(panel(page, "accuracy-against-size").locator("svg.marks")).not_to_contain_text("%")
    for name in ("against-truth", "residuals"):
        expect(panel(page, name).locator(".mark-symbol path")).to_have_count(60)
    assert layout_faults(page) == []
    assert "mean" in opened_offline(page, download(page, "report.html"))
    for tab, name in (("Race", "trials"), ("Curves", "train-loss"), ("Details", "run")):
        open_tab(page, tab)
        expect(panel(page, name)).to_be_visible()
    open_tab(page, "Predict")
    upload(page, "new.npz", npz(X=data["X"][:3]))
    columns = list(download_csv(page, "predictions")[0])
    assert columns == ["sample", "value", "low", "high", "unknown"]

    follow(page, "Its study")
    assert table_column(page, "study", "Test R²") == [r2]
    expect(page.locator(".spd-line .score")).to_have_text(f"R² {r2}")
    page.get_by_role("checkbox").press("Space")
    press(page, "Compare 1 run")
    assert table_column(page, "variants", "Test R²") == [r2]
    expect(panel(page, "accuracy-by-variant").locator("svg.marks")).not_to_contain_text("%")


def test_an_evaluation_is_read_by_subject(service, page):
    api = service.api
    methods = [
        {"name": "search", "settings": {"preset": "auto", "rounds": 1}},
        {"name": "filter-bank CSP", "rival": "filter_bank_csp"},
    ]
    dataset_id = api.add_dataset(npz(**subjects(NASTY[:2])))
    study = api.submit(dataset_id, {}, "study", protocol="cross-session", methods=methods)
    page.goto(f"{service.dashboard}/run?id={study}")
    api.succeeded(study)
    evaluation = api.read(f"/jobs/{study}/evaluation")
    expect(page.get_by_text(evaluation["verdict"])).to_be_visible()
    expect(page.get_by_text(f"Skipped {NASTY[1]}, which has only one session.")).to_be_visible()
    assert "incomplete" in evaluation["verdict"]
    assert table_rows(page, "methods")[0][-1] == "2"
    [[subject, *scores]] = table_rows(page, "subjects")
    assert (subject, [score.lstrip("* ") for score in scores]) == (
        NASTY[0],
        [percent(row["score"]) for row in evaluation["rows"]],
    )
    assert layout_faults(page) == []
    assert NASTY[0] in opened_offline(page, download(page, "report.html"))

    rival = next(
        job for job in api.read("/jobs", study_id=study)["items"] if "CSP" in job["method"]
    )
    follow(page, rival["id"][:8])
    assert table_rows(page, "leaderboard")[0][0] == "filter-bank CSP"
    expect(page.get_by_role("link", name="model.safetensors")).to_have_count(0)
    assert set(tabs(page).all_inner_texts()) - {"Checks"} == {"Result", "Details"}
