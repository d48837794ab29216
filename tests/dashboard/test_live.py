"""A run's page while its search goes on."""

import re

import pytest
from playwright.sync_api import expect

from dashboard.browsing import (
    SlowLine,
    download,
    expect_alphas,
    layout_faults,
    marks,
    open_tab,
    panel,
    press,
    svg_texts,
    table_rows,
)
from service.harness import ENDLESS, npz, wait_until
from synthetic import rhythms


@pytest.fixture
def job_id(service):
    job_id = service.api.submit(service.api.add_dataset(), ENDLESS)
    yield job_id
    service.api.post(f"/jobs/{job_id}/cancel")


def shown_epoch(page):
    return int(page.get_by_text("Normal cell: weights after epoch").inner_text().split()[-1])


def await_updates(page):
    standing = page.get_by_text(re.compile(r"Searching, epoch \d+ of 10000"))
    expect(standing).not_to_have_text(standing.inner_text())


def expect_to_follow(service, page, job_id):
    [newest] = service.api.read(f"/jobs/{job_id}/alphas", last=1)["alphas"]
    wait_until(lambda: shown_epoch(page) > newest["epoch"])


def test_live_updates_keep_the_users_place_and_clicks_on_a_slow_line(service, page, job_id):
    scrolled, line = page.locator(".stMain"), SlowLine(page)
    page.goto(f"{service.dashboard}/run?id={job_id}")
    expect(panel(page, "weights-normal").locator("svg.marks")).to_be_visible()
    numbers = marks(page, "alphas-normal")
    earlier = wait_until(numbers.all_text_contents)
    with line.lagging(requests=3):  # The page is three refreshes old by its end.
        figure = panel(page, "alphas-normal")
        link = figure.get_by_role("link", name="SVG").element_handle()
    wait_until(lambda: numbers.all_text_contents() not in ([], earlier))
    with page.expect_download() as started:
        link.click(delay=2500)  # A refresh falls between press and release.
    assert re.fullmatch(
        rf"{job_id[:8]}-epoch-\d+-alphas-normal.svg", started.value.suggested_filename
    )
    expect_to_follow(service, page, job_id)

    page.get_by_role("slider").press("Home")
    wait_until(lambda: shown_epoch(page) == 0)
    scrolled.evaluate("main => main.scrollTo(0, 400)")
    await_updates(page)
    expect_alphas(page, service.api.read(f"/jobs/{job_id}/alphas")["alphas"][0])
    assert scrolled.evaluate("main => main.scrollTop") == 400
    assert "bimap_1" in svg_texts(download(page, "SVG", "weights-normal"))

    open_tab(page, "Curves")
    await_updates(page)
    expect(panel(page, "search-loss")).to_be_visible()
    press(page, "Cancel")
    expect(page.get_by_text("This run was cancelled")).to_be_visible()
    press(page, "Resume")
    expect(page.get_by_text("Resumed, attempt 2")).to_be_visible()
    expect(panel(page, "search-loss")).to_be_visible()
    open_tab(page, "Search")
    wait_until(lambda: shown_epoch(page) == 0)

    page.get_by_role("slider").press("End")
    expect_to_follow(service, page, job_id)


def test_the_views_show_while_a_run_goes_on_and_it_finishes_on_request(service, page):
    api, settings = service.api, {"race": {"networks": ["plain"]}, "train": {"epochs": 10_000}}
    settings["views"] = {"kinds": ["peaks"]}
    job_id = api.submit(api.add_dataset(npz(**rhythms())), settings)
    page.goto(f"{service.dashboard}/run?id={job_id}")
    expect(page.get_by_text("Views: weights up to step 24")).to_be_visible()
    latest = api.read(f"/jobs/{job_id}/alphas")["view_alphas"][-1]["views"]
    heaviest = max(latest, key=lambda view: view["weight"])
    assert table_rows(page, "leading-views")[0][0] == heaviest["name"]
    press(page, "Finish now")
    assert api.succeeded(job_id)["test"]["accuracy"] > 0.9
    expect(panel(page, "leaderboard")).to_be_visible()
    expect(page.locator(".st-key-incomplete")).to_contain_text("networks not finished")
    open_tab(page, "Search")
    expect(panel(page, "view-alphas")).to_be_visible()
    assert layout_faults(page) == []
    open_tab(page, "Details")
    origins = {key: origin for key, _, origin in table_rows(page, "settings")}
    keys = "train.epochs", "train.learning_rate", "race.folds"
    assert [origins[key] for key in keys] == ["you", "unused: no network", "the preset"]
