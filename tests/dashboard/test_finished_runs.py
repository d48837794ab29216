"""What the pages say of runs that have ended, and how they fit a narrow window."""

import numpy as np
import pytest
from playwright.sync_api import expect

from dashboard.browsing import (
    download_csv,
    field,
    linked_ids,
    listed,
    panel,
    press,
    settle,
    table_column,
    table_rows,
    type_in,
)
from service.harness import PLAIN, covariances, npz, wait_until

NAME = "A pilot with a name of some length"


def brief(rate, **more):
    search = {"epochs": 1, "order": 1, "alpha_learning_rate": rate}
    return PLAIN | {"search": search, "train": {"epochs": 3}, **more}


@pytest.fixture(scope="module")
def runs(service):
    """Three seeds of one name, of which one has a default typed in. Then one seed twice, with
    another learning rate and no name. Their data is gone."""
    api, noisy = service.api, covariances(60)
    np.random.default_rng(0).shuffle(noisy["y"][:40])  # So that the seeds score differently.
    dataset_id = api.add_dataset(npz(**noisy))
    seeds = enumerate([brief(0.005), brief(0.005, dtype="float32"), brief(0.005)], start=2024)
    ids = [api.submit(dataset_id, settings, seed=seed, name=NAME) for seed, settings in seeds]
    ids += [api.submit(dataset_id, brief(0.0003)) for _ in range(2)]
    for job_id in ids:
        api.succeeded(job_id)
    api.delete(f"/datasets/{dataset_id}").raise_for_status()
    return ids


def test_seeds_are_pooled_and_two_runs_of_one_seed_are_both_shown(service, page, runs):
    scores = [service.api.succeeded(job_id)["test"]["accuracy"] for job_id in runs]
    page.goto(f"{service.dashboard}/compare?id={'&id='.join(runs)}")
    pooled, twice = download_csv(page, "variants")
    assert [(row["Variant"], row["Seeds"]) for row in (pooled, twice)] == [
        (NAME, "3"),
        ("alpha_learning_rate 0.0003", "1"),
    ]
    assert float(pooled["Test accuracy"]) == pytest.approx(np.mean(scores[:3]))
    assert float(pooled["Spread"]) == pytest.approx(np.std(scores[:3], ddof=1))
    assert table_rows(page, "differences") == [["search.alpha_learning_rate", "0.005", "0.0003"]]
    assert table_column(page, "runs", "Seed") == ["2024", "2025", "2026", "0", "0"]
    first, second = sorted(job_id[:8] for job_id in runs[3:])
    expect(panel(page, "variants")).to_contain_text(f"{first} and {second} share a seed")
    ticks = panel(page, "train-curves").locator("[aria-label^='X-axis'] .role-axis-label text")
    expect(ticks).to_have_text(["1", "2", "3"])


def test_the_architecture_to_train_is_that_of_the_run_and_not_a_namesakes(service, page, runs):
    api = service.api
    api.add_dataset(name="new.npz")
    designs = [api.succeeded(job_id)["architecture"]["cells"] for job_id in runs[:3]]
    assert designs.count(designs[1]) == 1
    page.goto(f"{service.dashboard}/run?id={runs[1]}&tab=Architecture")
    press(page, "Train this architecture on other data")
    type_in(field(page, "budget_seconds"), 77)
    press(page, "Start the run")
    page.wait_for_url(lambda url: "/run?" in url and runs[1] not in url)
    api.post(f"/jobs/{(started := linked_ids(page, 'run')[0])}/cancel")
    assert api.job(started)["architecture"]["cells"] == designs[1]


def test_names_and_main_buttons_are_in_view_in_narrow_windows(service, page, runs):
    def is_in_view(element):
        box = element.bounding_box()
        is_whole = element.evaluate("node => node.scrollWidth <= node.clientWidth + 1")
        return is_whole and 0 <= box["x"] < box["x"] + box["width"] <= page.viewport_size["width"]

    pages = {
        "?search=pilot": ["Compare"],
        f"run?id={runs[0]}": ["Rename", "Change and run again", "Delete", "model.safetensors"],
        f"data?id={service.api.add_dataset()}": ["Search on this data", "Delete"],
        "new": ["Start the run"],
    }
    for path, labels in pages.items():
        page.set_viewport_size({"width": 1024, "height": 800})
        page.goto(f"{service.dashboard}/{path}")
        settle(page)
        shown = [page.locator(".stMain :is(button, a):visible", has_text=x).first for x in labels]
        if "search" in path:
            shown.append(listed(page).first.locator(".."))
        for width in (1024, 390):
            page.set_viewport_size({"width": width, "height": 800})
            wait_until(lambda shown=shown: all(map(is_in_view, [page.locator(".stMain"), *shown])))
            assert "search" not in path or listed(page).first.bounding_box()["width"] > 150
