"""Forms, lists and links do what the user asked, once. No worker runs, so jobs stay queued."""

import re
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from playwright.sync_api import expect

from dashboard.browsing import (
    SlowLine,
    choose,
    download_csv,
    expect_searches_to_find,
    field,
    follow,
    linked_ids,
    listed,
    open_tab,
    panel,
    press,
    settle,
    shown_request,
    type_in,
    unfold,
)
from service.harness import (
    covariances,
    diagnosis,
    npz,
    wait_until,
)
from synthetic import subjects


def jobs_on(site, dataset_id):
    return site.api.read("/jobs", dataset_id=dataset_id)["items"]


def cancelled(api, dataset_id, **more):
    return api.post(f"/jobs/{api.submit(dataset_id, **more)}/cancel").json()["id"]


@pytest.mark.parametrize(
    ("label", "jobs", "is_slow"),
    [
        ("Start 3 runs", 3, True),
        ("Start the study", 1, False),
    ],
)
def test_a_double_click_submits_once_with_the_settings(site, page, label, jobs, is_slow):
    dataset_id, line = site.api.add_dataset(), SlowLine(page)
    page.goto(f"{site.url}/new?data={dataset_id}&kind={'study' if 'study' in label else 'search'}")
    type_in(field(page, "budget_seconds"), 77)
    if jobs > 1:
        type_in(page.get_by_role("spinbutton", name="Seeds to run"), jobs)
    expect(page.get_by_test_id("stCode")).to_contain_text('"budget_seconds": 77')
    expect(button := page.get_by_role("button", name=label)).to_be_visible()
    if is_slow:  # The server has long moved on when the second click comes.
        with line.lagging(requests=2):
            button.click()
            wait_until(lambda: page.title() and jobs_on(site, dataset_id))
            page.wait_for_timeout(500)
            button.click()
    else:
        button.dblclick()
    opened = linked_ids(page, "compare" if jobs > 1 else "run")
    settle(page)
    started = [job for job in jobs_on(site, dataset_id) if not job["study_id"]]
    assert sorted(job["id"] for job in started) == sorted(opened)
    assert [job["settings"]["budget_seconds"] for job in started] == [77] * jobs


def test_a_number_that_was_just_typed_starts_with_the_first_click(site, page):
    page.goto(f"{site.url}/new?data={site.api.add_dataset()}")
    settle(page)
    page.get_by_role("spinbutton", name="Seeds to run").fill("2")
    page.get_by_role("button", name=re.compile("Start")).click(delay=400)
    assert len(linked_ids(page, "compare")) == 2


def test_no_other_data_stands_in_for_deleted_data_and_the_form_stays(site, page):
    other, doomed = site.api.add_dataset(name="other.npz"), site.api.add_dataset()
    job_id = cancelled(site.api, doomed)
    page.goto(f"{site.url}/new")
    type_in(field(page, "budget_seconds"), 77)
    expect(page.get_by_test_id("stCode")).to_contain_text(f'"{doomed}", "settings": {{"budget')
    site.api.delete(f"/datasets/{doomed}").raise_for_status()
    press(page, "Start the run")
    expect(page.get_by_text("This data has been deleted")).to_be_visible()
    expect(page.get_by_role("button", name="Start the run")).to_be_disabled()
    assert jobs_on(site, other) == []
    choose(page, page.get_by_role("combobox", name="Data", exact=True), "other.npz")
    press(page, "Start the run")
    started = site.api.job(*linked_ids(page, "run"))
    assert (started["dataset_id"], started["settings"]) == (other, {"budget_seconds": 77})

    page.goto(f"{site.url}/run?id={job_id}")
    expect(page.get_by_text("This run was cancelled")).to_contain_text("cannot go on")
    expect(page.get_by_text("Resume")).to_have_count(0)
    press(page, "Change and run again")
    expect(page.get_by_text("This data has been deleted")).to_be_visible()
    expect(page.get_by_role("combobox", name="Data", exact=True)).to_have_value("")


def test_a_form_takes_only_what_a_run_was_given_and_outlasts_that_run(site, page):
    other, content = site.api.add_dataset(name="plain.npz"), npz(**subjects())
    first = site.api.add_dataset(content, settings={"recenter": True, "epochs": {"stop": 0.3}})
    job_id = cancelled(site.api, first, settings={"rounds": 2})
    page.goto(f"{site.url}/new?like={job_id}")
    expect(page.get_by_test_id("stCode")).to_contain_text(first)
    opened = page.wait_for_function("location.search.includes('form=') && location.href")
    opened = opened.json_value()
    choose(page, page.get_by_role("combobox", name="Data", exact=True), "plain.npz")
    page.wait_for_url(lambda url: url != opened)
    page.reload()
    assert shown_request(page)[1] == {"dataset_id": other, "settings": {"rounds": 2}}
    type_in(field(page, "budget_seconds"), 77)
    expect(page.get_by_test_id("stCode")).to_contain_text("budget_seconds")
    site.api.delete(f"/jobs/{job_id}").raise_for_status()
    press(page, "Start the run")
    started = site.api.job(*linked_ids(page, "run"))
    assert started["settings"] == {"rounds": 2, "budget_seconds": 77}


def test_what_would_fail_as_a_run_is_refused_in_the_form_by_its_label(site, page):
    four_people = site.api.add_dataset(npz(**subjects()), "four.npz")
    unlabelled = site.api.add_dataset(npz(X=covariances()["X"]))
    page.goto(f"{site.url}/new")
    press(page, "Start the run")
    expect(page.get_by_text("the data has no labels")).to_be_visible()
    choose(page, page.get_by_role("combobox", name="Data", exact=True), "four.npz")
    expect(page.get_by_text("the data has no labels")).to_have_count(0)
    unfold(page, "All settings")
    for key, text, words in (
        ("device", "gpu", "“Device”: give cpu, or for a GPU cuda"),
        ("search.epochs", -1, "“Epochs” (under search): Input should be greater"),
        ("data.signal.bands", "8, 60", "“Bands” (under data.signal): [8, 60] Hz must end below"),
    ):
        open_tab(page, key.rpartition(".")[0] or "general")
        type_in(field(page, key), text)
        press(page, "Start the run")
        expect(page.get_by_text(words)).to_be_visible()
        type_in(field(page, key), "")
    page.get_by_text("Compare methods in a study").click()
    type_in(page.get_by_role("spinbutton", name="Folds"), 5)
    press(page, "Start the study")
    expect(page.get_by_text(re.compile("“Folds” .* is 5, but the data has only 4"))).to_be_visible()
    assert jobs_on(site, four_people) == jobs_on(site, unlabelled) == []


def test_the_form_sends_what_was_typed_and_shown_for_each_relaxation_and_seed(site, page):
    page.goto(f"{site.url}/new?data={(dataset_id := site.api.add_dataset())}")
    choose(page, field(page, "preset"), "paper")
    unfold(page, "All settings")
    for key, text in {"network.stem_sizes": "5 4", "search.alpha_learning_rate": "3e-3"}.items():
        open_tab(page, key.partition(".")[0])
        type_in(field(page, key), text)
    expect(page.get_by_test_id("stCode")).to_contain_text("0.003")
    typed = {"network": {"stem_sizes": [5, 4]}, "search": {"alpha_learning_rate": 0.003}}
    body = {"dataset_id": dataset_id, "settings": typed | {"preset": "paper"}}
    assert shown_request(page) == (f"{site.line.url}/jobs/search", body)
    page.get_by_text("Search once with each").click()
    type_in(page.get_by_role("spinbutton", name="Seeds to run"), 2)
    press(page, "Start 6 runs")
    assert [site.api.job(job_id)["settings"] for job_id in linked_ids(page, "compare")] == [
        body["settings"] | {"seed": seed, "search": typed["search"] | {"relaxation": relaxation}}
        for relaxation in ("softmax", "sigmoid", "sparsemax")
        for seed in (0, 1)
    ]
    settle(page)
    page.go_back()
    expect(page.get_by_role("button", name="Start 6 runs")).to_be_visible()


def test_an_evaluation_asks_for_the_people_and_takes_them_in_folds(site, page):
    data, command = diagnosis(), page.get_by_test_id("stCode")
    site.api.add_dataset(npz(**data), "named.npz", {"read": {"groups": "who"}})
    page.goto(f"{site.url}/new?data={site.api.add_dataset(npz(**data))}&kind=evaluation")
    choose(page, page.get_by_role("combobox", name="names the people"), "who")
    type_in(page.get_by_role("spinbutton", name="Folds"), 3)
    expect(command).to_contain_text('"folds": 3, "settings": {"data": {"read": {"groups": "who"')
    choose(page, page.get_by_role("combobox", name="Data", exact=True), "named.npz")
    expect(command).to_contain_text('"folds": 5')
    type_in(page.get_by_role("spinbutton", name="Folds"), "")
    expect(command).not_to_contain_text("folds")
    type_in(page.get_by_role("spinbutton", name="Folds"), 2)
    press(page, "Start the study")
    [study] = linked_ids(page, "run")
    assert site.api.job(study)["protocol"] == "cross-subject"
    run = site.api.read("/jobs", study_id=study)["items"][0]
    follow(page, run["id"][:8])  # Both are on one page.
    expect(page.get_by_role("heading", name=run["id"][:8])).to_be_visible()


def test_data_from_an_older_release_gets_its_question_at_the_first_start(site, page):
    dataset_id = site.api.add_dataset(npz(X=covariances(90)["X"], y=np.arange(90) % 15 * 5 + 10))
    with closing(sqlite3.connect(site.home / "spdnas.sqlite")) as connection, connection:
        update = "UPDATE datasets SET report = json_remove(report, '$.questions') WHERE id = ?"
        connection.execute(update, (dataset_id,))
    page.goto(f"{site.url}/new?data={dataset_id}")
    expect(field(page, "positive_class")).to_be_visible()
    press(page, "Start the run")
    choose(page, page.get_by_role("combobox", name="What the labels call for"), "regression")
    expect(page.get_by_test_id("stCode")).to_contain_text('"task": "regression"')
    expect(field(page, "positive_class")).to_have_count(0)


def test_ticks_outlast_a_slow_line_a_visit_to_a_run_a_reload_and_new_runs(site, page):
    def tick_of(job_id):
        return page.get_by_role("checkbox", name=job_id[:8])

    dataset_id, line = site.api.add_dataset(), SlowLine(page)
    first, second, third = (site.api.submit(dataset_id) for _ in range(3))
    page.goto(f"{site.url}/?data={dataset_id}")
    settle(page)
    with line.lagging(requests=4):  # Two of them are the list's own refreshes.
        tick_of(first).press("Space"), tick_of(second).press("Space")
    expect(page.get_by_role("button", name="Compare 2 runs")).to_be_visible()
    follow(page, third[:8])
    expect(page.get_by_text("waits for a free worker")).to_be_visible()
    page.go_back()
    expect(page.get_by_role("checkbox", checked=True)).to_have_count(2)
    page.reload()
    *_, newest = [site.api.submit(dataset_id) for _ in range(15)]
    expect(page.get_by_role("link", name=newest[:8])).to_be_visible()
    press(page, "Page 2")
    expect(page.get_by_role("checkbox", checked=True)).to_have_count(2)
    press(page, "Compare 2 runs")
    assert linked_ids(page, "compare") == [first, second]
    settle(page)
    page.go_back()
    press(page, "Clear")
    expect(page.get_by_role("checkbox", checked=False)).to_have_count(3)
    tick_of(first).press("Space"), tick_of(third).press("Space")
    expect(page.get_by_role("button", name="Compare 2 runs")).to_be_visible()
    site.api.post(f"/jobs/{first}/cancel")
    site.api.delete(f"/jobs/{first}").raise_for_status()
    press(page, "Compare 1 run")
    assert linked_ids(page, "compare") == [third]


def test_nothing_covers_a_chart_or_its_downloads_and_the_menu_leads_back_to_the_list(site, page):
    data = covariances()
    data["X"][:6:2] = np.nan
    page.goto(address := f"{site.url}/data?id={site.api.add_dataset(npz(**data))}")
    settle(page)
    figure = panel(page, "class-balance")
    for label in ("SVG", "CSV"):
        figure.locator(".stVegaLiteChart").hover()
        expect(figure.get_by_role("button")).to_have_count(0)  # of a toolbar
        box = (button := figure.get_by_role("link", name=label)).bounding_box()
        point = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        page.mouse.move(*point, steps=20)
        assert button.evaluate(
            "(b, at) => b.contains(document.elementFromPoint(...at))", list(point)
        )
    assert [row["samples"] for row in download_csv(page, "class-balance")] == ["37", "40"]
    follow(page, "Data")
    expect(page.get_by_text("Stored data")).to_be_visible()
    expect(page).to_have_url(f"{site.url}/data")
    page.go_back()
    expect(figure).to_be_visible()
    expect(page).to_have_url(address)


def test_runs_are_named_searched_and_sorted_and_the_link_keeps_the_place(site, page):
    dataset_id, name = site.api.add_dataset(name="named.npz"), "![x](pixel.png) <b>pilot"
    site.api.submit(dataset_id, name="Zebra pilot", seed=2024)
    site.api.submit(dataset_id, name="unrelated")
    page.goto(f"{site.url}/run?id={cancelled(site.api, dataset_id)[:8]}")
    press(page, "Rename")
    page.get_by_role("textbox", name="Name").fill(name)
    page.get_by_role("textbox", name="Note").fill("**dry** electrodes")
    press(page, "Save")
    expect(page.get_by_role("heading", name=name, exact=True)).to_be_visible()

    page.goto(f"{site.url}/?sort=oldest")
    type_in(page.get_by_role("textbox", name="Search"), "pilot")
    expect(listed(page)).to_have_text(["Zebra pilot", name])
    page.reload()
    expect(listed(page)).to_have_text(["Zebra pilot", name])
    expect(page.locator(".spd-line small")).to_have_text(
        ["Search · named.npz · seed 2024", "Search · named.npz · seed 0 · **dry** electrodes"]
    )
    expect(page.locator(".spd-line .date").first).to_have_text(re.compile(r"\d{4}-\d\d-\d\d "))
    expect_searches_to_find(site.api, page)
