"""The dashboard in a real browser, on one real service and a few runs that the tests share."""

import json

import jsonschema
import numpy as np
import pytest
from playwright.sync_api import expect

import spdcore
from dashboard.browsing import (
    choose,
    download,
    download_csv,
    expect_alphas,
    field,
    layout_faults,
    marks,
    open_tab,
    panel,
    percent,
    press,
    shown_request,
    store,
    svg_texts,
    table_column,
    table_rows,
    type_in,
    upload,
)
from service.harness import covariances, npz
from spdcore.spec import Architecture, load_architecture

NAMES = ["![x](pixel.png)", '"];', "<b>", "<img src=pixel.png>", "=1+1"]
FILE_NAME = "![x](pixel.png) <b> ']; =1+1 :red[red] $1$.npz"
QUICK = {"preset": "paper", "baselines": "none", "search": {"epochs": 2}, "train": {"epochs": 3}}


@pytest.fixture(scope="module")
def marked_up(service):
    """A finished `auto` search on data whose every name is markup: the job, and its result."""
    groups = np.repeat([*NAMES, "plain"], 20)
    dataset_id = service.api.add_dataset(npz(**covariances(120, NAMES), groups=groups), FILE_NAME)
    settings = {"race": {"trials": 4}, "search": {"epochs": 2}, "train": {"epochs": 3}}
    settings["data"] = {"split": {"test_groups": NAMES[::2]}}
    job_id = service.api.submit(dataset_id, settings)
    result = service.api.succeeded(job_id)
    return service.api.job(job_id), result


def test_real_eeg_goes_to_the_browser_and_its_downloads(service, page, benchmark_data):
    from spdcore.linalg import backend

    api, data = service.api, benchmark_data / "ssvep_exo.npz"
    dataset_id = api.add_dataset(data.read_bytes(), data.name)
    page.goto(f"{service.dashboard}/data?id={dataset_id}")
    job_id = api.submit(dataset_id, QUICK | {"train": {"epochs": 8}})
    expect(page.get_by_test_id("stMetricValue")).to_contain_text(["864", "4", "12", "24×24"])
    expect(panel(page, "class-means")).to_be_visible()
    assert layout_faults(page) == []

    result = api.succeeded(job_id)
    assert result["runtime"]["kernels"].startswith("native") == backend().startswith("native")
    assert result["test"]["accuracy"] > 0.35  # Chance is a quarter.
    press(page, "Its runs")
    page.get_by_role("link", name=job_id[:8]).click()
    expect(page).to_have_url(f"{service.dashboard}/run?id={job_id}")
    returned = panel(page, "leaderboard").locator(".marked")
    expect(returned).to_contain_text(percent(result["test"]["accuracy"]))
    expect(returned).to_contain_text(f"{result['parameters']:,}")
    counts = [str(count) for row in result["test"]["confusion"] for count in row]
    expect(marks(page, "confusion")).to_have_text(counts)
    per_group = result["test"]["per_group"].items()
    expected = [[name, str(own["samples"]), percent(own["accuracy"])] for name, own in per_group]
    assert table_rows(page, "scores-per-group") == expected
    assert layout_faults(page) == []
    open_tab(page, "Architecture")
    for kind, cell in result["architecture"]["cells"].items():
        labels = panel(page, f"architecture-{kind}").locator(".edge text")
        expect(labels).to_have_count(4)
        assert sorted(labels.all_text_contents()) == sorted(e["operation"] for n in cell for e in n)
    assert layout_faults(page) == []


def test_an_ambiguous_file_is_settled_on_the_page(service, page):
    arrays = covariances()
    page.goto(f"{service.dashboard}/data")
    upload(page, "two.npz", npz(**{NAMES[0]: arrays["X"], "b": arrays["X"] * 2, "y": arrays["y"]}))
    choose(page, page.get_by_role("combobox", name="Your answer"), NAMES[0])
    dataset_id = store(page, 80)
    assert service.api.read(f"/datasets/{dataset_id}")["settings"] == {
        "read": {"samples": NAMES[0]}
    }
    expect(panel(page, "class-means")).to_be_visible()

    press(page, "Delete")
    press(page, "Delete for good")
    expect(page.get_by_text("Upload files")).to_be_visible()
    assert service.api.get(f"/datasets/{dataset_id}").status_code == 404


def test_names_stay_text_in_pages_figures_and_exports(service, page, marked_up):
    job, result = marked_up
    page.goto(f"{service.dashboard}/data?id={job['dataset_id']}")
    expect(page.get_by_role("heading", name=FILE_NAME, exact=True)).to_be_visible()
    for name in ("class-balance", "group-balance", "spectra", "tangent-space"):
        for text in NAMES:
            expect(panel(page, name).get_by_text(text, exact=True)).to_be_visible()
    assert svg_texts(download(page, "SVG", "spectra")) >= set(NAMES)
    assert svg_texts(download(page, "SVG", "class-means")) >= set(NAMES[:4])
    panel(page, "class-balance").locator(".mark-rect.role-mark path").nth(3).hover()
    expect(page.locator("#vg-tooltip-element")).to_contain_text(NAMES[3])
    expect(panel(page, "tangent-space").locator(".mark-symbol.role-mark path")).to_have_count(120)

    press(page, "Its runs")
    expect(page.get_by_text(FILE_NAME, exact=True)).to_be_visible()
    page.get_by_role("link", name=job["id"][:8]).click()
    assert [row[0] for row in table_rows(page, "scores-per-class")] == result["classes"] == NAMES
    assert svg_texts(download(page, "SVG", "confusion")) >= set(NAMES)
    in_csv = [*NAMES[:-1], "'=1+1"]
    assert [row["Class"] for row in download_csv(page, "scores-per-class")] == in_csv
    assert [row["Group"] for row in download_csv(page, "scores-per-group")] == in_csv[::2]

    open_tab(page, "Details")
    assert ["Data", FILE_NAME] in table_rows(page, "run")
    open_tab(page, "Predict")
    upload(page, "wrong-size.npz", npz(X=covariances(size=7)["X"]))
    expect(page.get_by_text("The model cannot take this file")).to_be_visible()
    upload(page, FILE_NAME, npz(X=(X := covariances(10, NAMES)["X"])))
    assert table_column(page, "predictions", "Label") == NAMES * 2
    saved = download_csv(page, "predictions")
    assert [row["label"] for row in saved] == in_csv * 2
    shares = np.array([[row[f"p({name})"] for name in NAMES] for row in saved], float)
    model = spdcore.load(download(page, "model.safetensors"))
    np.testing.assert_allclose(shares, model.predict_proba(X), atol=1e-5)


def test_the_race_and_the_leaderboard_are_those_of_the_result(service, page, marked_up):
    job, result = marked_up
    page.goto(f"{service.dashboard}/run?id={job['id']}")
    expect(page.get_by_text(result["verdict"])).to_be_visible()
    saved = [
        (row["Model"], float(row["Test accuracy"])) for row in download_csv(page, "leaderboard")
    ]
    assert saved == [(row["name"], row["accuracy"]) for row in result["leaderboard"]]
    assert layout_faults(page) == []

    assert json.loads(download(page, "result.json").read_text()) == result
    architecture = json.loads(download(page, "architecture.json").read_text())
    jsonschema.validate(architecture, Architecture.model_json_schema())
    assert architecture == result["architecture"]

    open_tab(page, "Architecture")
    assert {"input", "6×6"} < svg_texts(download(page, "SVG", "architecture-stages"))
    assert result["architecture"]["network_share"] == 0
    expect(panel(page, "model")).to_contain_text("not returned")
    expect(page.get_by_text("It was raced but not returned")).to_be_visible()

    open_tab(page, "Details")
    head = result["architecture"]["network"]["head"]
    settings = table_rows(page, "settings")
    assert ["network.head", head, "searched"] in settings
    assert {key: origin for key, _, origin in settings}["train.learning_rate"] == "searched"

    open_tab(page, "Search")
    expect_alphas(page, result["alphas"][-1])
    open_tab(page, "Race")
    expect(panel(page, "trials")).to_be_visible()
    page.reload()
    rows = table_rows(page, "trials")
    assert sorted(int(row[0]) for row in rows) == sorted({t["number"] for t in result["trials"]})
    dots = panel(page, "race-by-rung").locator(".mark-symbol.role-mark path")
    expect(dots).to_have_count(len(result["trials"]))
    assert layout_faults(page) == []
    plain = next(trial for trial in result["trials"] if not trial["architecture"]["cells"])
    choose(page, page.get_by_role("combobox"), f"{plain['number']}: {plain['description']}")
    expect(panel(page, "trial-stages")).to_contain_text("BiMap block")
    expect(panel(page, "trial-normal")).to_have_count(0)


def test_a_failed_run_says_why_and_can_be_mended(service, page, marked_up):
    mended = {key: QUICK[key] for key in QUICK if key != "search"}
    settings = mended | {"device": "cuda:99"}
    job = service.api.ended(
        service.api.submit(marked_up[0]["dataset_id"], settings, "train", architecture="hdm05")
    )
    page.goto(f"{service.dashboard}/run?id={job['id']}")
    expect(page.get_by_text("This run failed")).to_be_visible()
    expect(page.get_by_text(job["error"], exact=True)).to_be_visible()

    press(page, "Change and run again")
    assert shown_request(page)[1]["settings"] == settings
    type_in(field(page, "device"), "")
    expect(page.get_by_test_id("stCode")).not_to_contain_text("cuda")
    body = shown_request(page)[1]
    assert body["settings"] == mended
    assert Architecture.model_validate(body["architecture"]) == load_architecture("hdm05")


def test_117_classes_fit_the_pages(service, page):
    names = [f"action_{number}_with_a_long_name" for number in range(117)]
    many = {"X": covariances(117 * 6)["X"], "y": names * 6}
    dataset_id = service.api.add_dataset(npz(**many), "many.npz")
    settings = QUICK | {"train": {"epochs": 1}}
    job_id = service.api.submit(dataset_id, settings, "train", architecture="spdnet")
    result = service.api.succeeded(job_id)
    page.goto(f"{service.dashboard}/run?id={job_id}")
    assert len(table_rows(page, "scores-per-class")) == 117
    assert layout_faults(page) == []
    page.get_by_text("Show all 117 classes").click()
    tiles = panel(page, "confusion").locator(".mark-rect.role-mark path")
    expect(tiles).to_have_count(int(np.count_nonzero(result["test"]["confusion"])))
    assert layout_faults(page) == []
    page.goto(f"{service.dashboard}/data?id={dataset_id}")
    expect(panel(page, "class-means")).to_be_visible()
    assert layout_faults(page) == []
