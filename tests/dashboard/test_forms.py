"""Forms, lists and links do what the user asked, once. No worker runs, so jobs stay queued."""

import re
from types import SimpleNamespace

import numpy as np
import pytest
from playwright.sync_api import expect

from dashboard.browsing import (
    SlowLine,
    download_csv,
    field,
    follow,
    linked_ids,
    listed,
    open_tab,
    panel,
    press,
    settle,
    type_in,
    unfold,
    upload,
)
from service.harness import (
    MISHAPS,
    api_alone,
    covariances,
    dashboard_of,
    free_port,
    npz,
    wait_until,
)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    home, port = tmp_path_factory.mktemp("forms"), free_port()
    with (
        api_alone(home, port, MISHAP_FOLDER=str(home), **MISHAPS) as api,
        dashboard_of(port) as dashboard,
    ):
        yield SimpleNamespace(api=api, url=dashboard.url, home=home)


def jobs_on(site, dataset_id):
    return site.api.read("/jobs", dataset_id=dataset_id)["items"]


def cancelled(api, dataset_id, **more):
    return api.post(f"/jobs/{api.submit(dataset_id, **more)}/cancel").json()["id"]


def test_resume_works_after_the_dashboard_has_restarted(site, page):
    job_id, port = cancelled(site.api, site.api.add_dataset()), free_port()
    with dashboard_of(site.api.base_url.port, port=port) as first:
        page.goto(f"{first.url}/run?id={job_id}")
        settle(page)
    expect(page.get_by_test_id("stApp")).not_to_have_attribute(
        "data-test-connection-state", "CONNECTED"
    )
    with dashboard_of(site.api.base_url.port, port=port):
        expect(page.get_by_test_id("stApp")).to_have_attribute(
            "data-test-connection-state", "CONNECTED"
        )
        settle(page)
        press(page, "Resume")
        expect(page.get_by_text("waits for a free worker")).to_be_visible()


@pytest.mark.parametrize(
    ("label", "jobs", "is_slow"),
    [
        ("Start the run", 1, False),
        ("Start the run", 1, True),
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
    started = [own for own in jobs_on(site, dataset_id) if not own["study_id"]]
    assert sorted(own["id"] for own in started) == sorted(opened)
    assert [own["settings"]["budget_seconds"] for own in started] == [77] * jobs


def test_a_number_that_was_just_typed_starts_with_the_first_click(site, page):
    page.goto(f"{site.url}/new?data={site.api.add_dataset()}")
    settle(page)
    page.get_by_role("spinbutton", name="Seeds to run").fill("2")
    page.get_by_role("button", name=re.compile("Start")).click(delay=400)
    assert len(linked_ids(page, "compare")) == 2


def test_a_setting_for_one_file_does_not_outlast_it(site, page):
    data = covariances()
    content = npz(**data, mood=np.array(["up", "down"])[np.arange(80) // 40])
    page.goto(f"{site.url}/data")
    unfold(page, "How to read the file")
    open_tab(page, "data.read")
    type_in(field(page, "data.read.labels"), "mood")
    expect(page.get_by_text("1 setting below will apply")).to_be_visible()
    classes = []
    for _ in range(2):
        upload(page, "moods.npz", content)
        classes += site.api.read(f"/datasets/{linked_ids(page, 'data')[0]}")["report"]["classes"]
        settle(page)
        page.go_back()
        expect(page.get_by_text("Upload a file")).to_be_visible()
    assert sorted(classes) == ["down", "left", "right", "up"]


def test_a_setting_that_changes_while_a_file_is_read_leaves_one_data_set(site, page):
    before = site.api.read("/datasets")["total"]
    page.goto(f"{site.url}/data")
    unfold(page, "How to read the file")
    upload(page, "it-waits.npz", npz(**covariances()))
    wait_until(lambda: page.title() and (site.home / "it-waits.npz").exists())
    type_in(field(page, "data.shrinkage"), 0.2)
    expect(page.get_by_text("1 setting below will apply")).to_be_visible()
    (site.home / "release").touch()
    [dataset_id] = linked_ids(page, "data")
    assert site.api.read(f"/datasets/{dataset_id}")["settings"] == {"shrinkage": 0.2}
    assert site.api.read("/datasets")["total"] == before + 1


def test_no_other_data_stands_in_for_deleted_data(site, page):
    site.api.add_dataset(name="other.npz")
    job_id = cancelled(site.api, dataset_id := site.api.add_dataset())
    site.api.delete(f"/datasets/{dataset_id}").raise_for_status()
    page.goto(f"{site.url}/run?id={job_id}")
    press(page, "Change and run again")
    expect(page.get_by_text("The data of that run has been deleted")).to_be_visible()
    expect(page.get_by_role("combobox", name="Data", exact=True)).to_have_value("")
    expect(page.get_by_role("button", name="Start")).to_have_count(0)


def test_the_ticks_that_are_shown_are_compared_and_back_returns_to_them(site, page):
    def tick(job_id):
        page.get_by_role("checkbox", name=job_id[:8]).press("Space")

    dataset_id, line = site.api.add_dataset(), SlowLine(page)
    first, second, third = (site.api.submit(dataset_id) for _ in range(3))
    page.goto(address := f"{site.url}/?data={dataset_id}")
    settle(page)
    with line.lagging(requests=4):  # Two of them are the list's own refreshes.
        tick(first), tick(second)
    press(page, "Compare 2 runs")
    assert sorted(linked_ids(page, "compare")) == sorted([first, second])
    settle(page)
    page.go_back()
    expect(page).to_have_url(address)
    expect(page.get_by_role("checkbox", checked=False)).to_have_count(3)
    tick(third)
    press(page, "Compare 1 run")
    assert linked_ids(page, "compare") == [third]


def test_data_in_the_menu_leads_from_a_data_set_to_the_list(site, page):
    page.goto(address := f"{site.url}/data?id={site.api.add_dataset()}")
    settle(page)
    follow(page, "Data")
    expect(page.get_by_text("Stored data")).to_be_visible()
    expect(page).to_have_url(f"{site.url}/data")
    page.go_back()
    expect(panel(page, "class-balance")).to_be_visible()
    expect(page).to_have_url(address)


def test_a_studys_link_opens_its_run_though_both_are_on_one_page(site, page):
    study = site.api.submit(site.api.add_dataset(), kind="study", methods="means", seeds=1)
    run = site.api.read("/jobs", study_id=study)["items"][0]["id"]
    page.goto(f"{site.url}/run?id={study}")
    follow(page, run[:8])
    expect(page.get_by_role("heading", name=f"Search {run[:8]}")).to_be_visible()


def test_the_way_from_a_chart_to_its_download_is_free_and_it_counts_usable_samples(site, page):
    data = covariances()
    data["X"][:6:2] = np.nan
    page.goto(f"{site.url}/data?id={site.api.add_dataset(npz(**data))}")
    settle(page)
    figure = panel(page, "class-balance")
    for label in ("SVG", "CSV"):
        figure.locator(".stVegaLiteChart").hover()
        box = (button := figure.get_by_role("button", name=label)).bounding_box()
        point = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        page.mouse.move(*point, steps=20)
        assert button.evaluate(
            "(b, at) => b.contains(document.elementFromPoint(...at))", list(point)
        )
    assert [row["samples"] for row in download_csv(page, "class-balance")] == ["37", "40"]


def test_lists_are_taken_as_people_type_them_and_a_bad_device_gets_plain_words(site, page):
    page.goto(f"{site.url}/new?data={site.api.add_dataset()}")
    unfold(page, "All settings")
    typed = {"data.signal.bands": "8, 30", "network.stem_sizes": "70 50", "device": "gpu"}
    for key, text in typed.items():
        open_tab(page, key.rpartition(".")[0] or "general")
        type_in(field(page, key), text)
    press(page, "Start the run")
    expect(page.get_by_text("device: give cpu, or for a GPU cuda")).to_be_visible()
    type_in(field(page, "device"), "")
    press(page, "Start the run")
    assert site.api.job(*linked_ids(page, "run"))["settings"] == {
        "data": {"signal": {"bands": [[8, 30]]}},
        "network": {"stem_sizes": [70, 50]},
    }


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
