"""The returned architecture and incomplete runs on the pages, for new and for stored results."""

import copy
import json
from pathlib import Path

import pytest
from playwright.sync_api import expect

from dashboard.browsing import (
    choose,
    download,
    download_csv,
    layout_faults,
    linked_ids,
    open_tab,
    panel,
    percent,
    press,
    settle,
    svg_texts,
    table_column,
    table_rows,
    tabs,
)
from service.harness import assert_refused, npz
from spdcore.spec import PUBLISHED_ARCHITECTURES
from synthetic import rhythms

FEW_VIEWS = {"views": {"kinds": ["peaks", "covariance"]}}
MARKUP = ['"]; x [label="<b>', "&lt;i&gt; \\N \\", "<img src=pixel.png> ![a](pixel.png) $b$"]


@pytest.fixture(scope="module")
def dataset_id(service):
    return service.api.add_dataset(npz(**rhythms()))


@pytest.fixture(scope="module")
def search(service, dataset_id):
    """A search that ran to its end and trained no network: its id, and its result."""
    settings = {"views": {"kinds": ["covariance"], "parts": ["band", "levelling", "soft_bimap"]}}
    job_id = service.api.submit(dataset_id, settings)
    return job_id, service.api.succeeded(job_id)


def stored_result(service, job_id):
    return Path(service.printed["Home"], "files/jobs", job_id, "1/result.json")


def boxes(page, role="node"):
    """Their names, in the layout that is in view."""
    return panel(page, "model").locator(f"svg:visible .{role} title")


def weights(page):
    return panel(page, "model").locator("svg:visible .weight text")


def expect_branches(page, views, shares=()):
    expected = sorted(map(percent, [*(view["weight"] for view in views), *shares]))
    expect(weights(page)).to_have_count(len(expected))
    assert sorted(label.split()[-1] for label in weights(page).all_text_contents()) == expected
    shown = boxes(page, "node:is(.front, .pooling, .operation)").all_text_contents()
    assert set(shown) - {"plain matrices"} == {s["name"] for view in views for s in view["steps"]}


def test_the_graph_goes_through_the_growth_to_the_model_at_any_width(service, page, search):
    job_id, result = search
    architecture, growth = result["architecture"], result["growth"]
    assert any(len(view["steps"]) > 1 for view in architecture["views"])
    page.goto(f"{service.dashboard}/run?id={job_id}&tab=Architecture")
    shares = [learner["share"] for learner in architecture["learners"]]
    expect_branches(page, architecture["views"], shares)
    assert layout_faults(page) == []

    page.set_viewport_size({"width": 390, "height": 800})
    earlier = {view["name"] for view in growth[0]["views"]}
    for step in growth:
        panel(page, "model").get_by_text(step["name"], exact=True).click()
        expect(page.get_by_role("img", name=f"after the step “{step['name']}”")).to_be_visible()
        expect_branches(page, step["views"])
        if step["tried"]:
            expect(panel(page, "model")).to_contain_text(f"tried {step['tried']} branch")
        names = {view["name"] for view in step["views"]}
        assert bool(boxes(page, "new").count()) == bool(names - earlier)
        earlier = names
    assert weights(page).first.bounding_box()["height"] >= 12
    assert_refused(service.api.get(f"/jobs/{job_id}/graph?step={len(growth)}"), 409, "no step")


def test_a_run_without_a_network_describes_none_and_has_no_tabs_for_one(service, page, search):
    job_id, result = search
    assert result["architecture"]["network"] is None
    page.goto(f"{service.dashboard}/run?id={job_id}&tab=Architecture")
    expect(panel(page, "model")).to_be_visible()
    settle(page)
    assert "network" not in page.locator(".stTabs").inner_text().replace("learner or network", "")
    assert "incomplete" not in page.locator(".stMain").inner_text()
    assert {"Race", "Curves"}.isdisjoint(tabs(page).all_inner_texts())
    open_tab(page, "Details")
    assert ["network.head", "null", "unused: no network"] in table_rows(page, "settings")

    press(page, "Evaluate subject by subject")
    page.get_by_text("Compare methods in a study").click()
    choose(page, page.get_by_role("combobox", name="What to compare"), "Cells from other data")
    page.get_by_text("With an architecture of my choice").click()
    expect(page.get_by_text("That run trained no network")).to_be_visible()
    expect(page.get_by_role("button", name="Start the study")).to_be_disabled()


def test_every_part_has_its_share_and_other_views_make_another_variant(service, page, dataset_id):
    api = service.api
    given = PUBLISHED_ARCHITECTURES["spdnet"].model_dump(mode="json", include={"network"}) | {
        "matrix_size": 12,
        "views": [
            {"name": "", "weight": 1 / 3, "kind": "covariance", "options": {"sensors": sensors}}
            for sensors in (2, 3, 4)
        ],
        "learners": [{"name": "rbf_ridge", "share": 0.5}, {"name": "tangent_space", "share": 0.3}],
        "network_share": 0.2,
    }
    settings = {"baselines": "none", "train": {"epochs": 1}, "race": {"folds": 2}}
    mixed = api.submit(dataset_id, settings, "train", architecture=given)
    other = copy.deepcopy(given)
    other["views"][0]["options"] = {"sensors": 1}
    sibling = api.submit(dataset_id, settings, "train", architecture=other, seed=1)
    result = api.succeeded(mixed)
    for view, name in zip(result["architecture"]["views"], MARKUP, strict=True):
        view["name"] = view["steps"][0]["name"] = name  # As a plugin's view might call itself.
    stored_result(service, mixed).write_text(json.dumps(result))

    page.goto(f"{service.dashboard}/run?id={mixed}&tab=Architecture")
    expect_branches(page, result["architecture"]["views"], [0.5, 0.3, 0.2])
    expect(boxes(page, "learner")).to_have_text(["RBF ridge", "tangent space", "network"])
    assert svg_texts(download(page, "SVG", "model")) > set(MARKUP)
    assert {row["view"] for row in download_csv(page, "model")} == {*MARKUP, ""}
    expect(page.get_by_text("Its share in the returned model is 20.0%.")).to_be_visible()
    assert layout_faults(page) == []
    expect(page.get_by_text("Evaluate subject")).to_have_count(0)  # That would be of a search.

    api.succeeded(sibling)
    page.goto(f"{service.dashboard}/compare?id={sibling}&id={mixed}")
    assert [row[0] for row in table_rows(page, "differences")] == ["views"]
    assert table_column(page, "variants", "Seeds") == ["1", "1"]


def test_an_incomplete_run_is_marked_everywhere_and_runs_again(service, page, dataset_id, search):
    api = service.api
    job_id = api.submit(dataset_id, FEW_VIEWS | {"rounds": 1}, seed=1, name="Cut")
    result = api.succeeded(job_id)
    page.goto(f"{service.dashboard}/?data={dataset_id}")
    expect(page.locator(".spd-line", has_text="Cut").locator(".state")).to_have_text("incomplete")

    page.goto(f"{service.dashboard}/compare?id={search[0]}&id={job_id}")
    expect(page.get_by_text("These runs are incomplete")).to_be_visible()
    assert table_rows(page, "variants")[1][0] == "Cut (incomplete)"

    def started_by(label):
        page.goto(f"{service.dashboard}/run?id={job_id}")
        expect(page.locator(".st-key-incomplete")).to_contain_text("all views not finished")
        press(page, label)
        page.wait_for_url(lambda url: job_id not in url)
        return linked_ids(page, "run")[0]

    assert api.succeeded(started_by("Repeat it exactly"))["predictions"] == result["predictions"]
    api.post(f"/jobs/{(whole := started_by('Run it to the end'))}/cancel")
    assert api.job(whole)["settings"] == FEW_VIEWS | {"seed": 1}

    methods = [{"name": "cut", "settings": FEW_VIEWS | {"preset": "auto", "rounds": 1}}]
    api.succeeded(study := api.submit(dataset_id, {}, "study", methods=methods, seeds=1))
    page.goto(f"{service.dashboard}/run?id={study}")
    expect(page.get_by_text("The means include 1 incomplete run.")).to_be_visible()
    expect(panel(page, "study").locator("thead")).to_contain_text("Incomplete")


def test_results_of_formats_1_and_2_are_shown_and_compared(service, page, dataset_id):
    api, ids = service.api, []
    for version in (1, 2):
        api.succeeded(job_id := api.submit(dataset_id, FEW_VIEWS | {"rounds": 1}))
        content = (Path(__file__).parents[1] / f"formats/v{version}/result.json").read_bytes()
        stored_result(service, job_id).write_bytes(content)
        ids.append(job_id)
        page.goto(f"{service.dashboard}/run?id={job_id}")
        expect(panel(page, "leaderboard")).to_contain_text("take the samples to be independent")
        assert layout_faults(page) == []
        assert "Checks" not in tabs(page).all_inner_texts()
        assert not any(panel(page, name).count() for name in ("people", "roc", "calibration"))
        open_tab(page, "Architecture")
        returned = json.loads(content)["returned"]
        expect(page.get_by_text(f"though the returned model is “{returned}”")).to_be_visible()
        expect(panel(page, "architecture-normal")).to_be_visible()
        expect(panel(page, "model")).to_have_count(0)
        expect(panel(page, "views")).to_have_count(version - 1)
        open_tab(page, "Details")
        assert ["network.head", "log", "searched"] in table_rows(page, "settings")
    page.goto(f"{service.dashboard}/compare?id={ids[0]}&id={ids[1]}")
    assert len(table_rows(page, "variants")) == 2
    assert layout_faults(page) == []
