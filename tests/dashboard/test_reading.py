"""The step that reads files, in a real browser. The API stands behind a gateway, with no worker."""

import numpy as np
from playwright.sync_api import expect

from dashboard.browsing import (
    choose,
    cut_at_markers,
    download_csv,
    field,
    follow,
    layout_faults,
    linked_ids,
    open_tab,
    panel,
    press,
    settle,
    store,
    type_in,
    unfold,
    upload,
)
from service.harness import covariances, diagnosis, npz
from synthetic import recording, step_log


def stored(site):
    return site.api.read("/datasets")["total"]


def counts(page):
    return page.get_by_test_id("stMetricValue")


def drawn(page, layer):
    return panel(page, "signal").locator(f".{layer.replace(' ', '_')}_marks > *")


def leave_and_return(page):
    follow(page, "Models")
    expect(page.get_by_role("heading", name="Models", exact=True)).to_be_visible()
    settle(page)
    page.go_back()


def test_recordings_are_shown_cut_confirmed_named_and_cut_again(site, page, tmp_path):
    for number in range(2):
        raw = recording(number, trials=12).rename_channels({"Pz": "EOG <b>"})
        raw.annotations.append(9, 1, "BAD_blink")
        raw.export(tmp_path / f"sub-0{number}.edf")
    before = stored(site)
    page.goto(f"{site.url}/data")
    upload(page, "sub-00.edf", (tmp_path / "sub-00.edf").read_bytes())
    expect(page.get_by_text("There are no samples yet")).to_be_visible()
    expect(page.get_by_role("button", name="Store this")).to_be_disabled()
    expect(drawn(page, "markers rule")).to_have_count(8)
    expect(drawn(page, "gaps rect")).to_have_count(1)
    expect(panel(page, "channels")).to_contain_text("eogleft out1EOG <b>")

    cut_at_markers(page, ["left", "right"], 2)
    expect(drawn(page, "samples rect")).to_have_count(7)  # The blink takes one.
    upload(page, "sub-01.edf", (tmp_path / "sub-01.edf").read_bytes())
    expect(counts(page).first).to_have_text("22")
    leave_and_return(page)
    expect(page.get_by_text("Still in use: sub-00.edf, sub-01.edf")).to_be_visible()
    expect(field(page, "data.epochs.stop")).to_have_value("2")
    choose(page, page.get_by_role("combobox", name="Show"), "sub-01.edf")
    type_in(page.get_by_role("spinbutton", name="From second"), 12)
    truth = recording(1, trials=12).annotations.description
    expect(drawn(page, "markers text")).to_have_text(list(truth[3:11]))
    assert layout_faults(page) == []
    assert stored(site) == before
    page.get_by_role("textbox", name="Name", exact=True).fill("Pilot")
    first = site.api.read(f"/datasets/{store(page, 22)}")
    assert (first["name"], first["report"]["groups"]) == ("Pilot", {"sub-00": 11, "sub-01": 11})

    press(page, "Cut again")
    expect(page.get_by_label("Class of marker 2")).to_have_value("right")
    type_in(field(page, "data.epochs.window"), 1)
    expect(counts(page).first).to_have_text("46")
    leave_and_return(page)
    expect(field(page, "data.epochs.window")).to_have_value("1")
    second = site.api.read(f"/datasets/{store(page, 46)}")
    assert second["settings"] == {"epochs": first["settings"]["epochs"] | {"window": 1}}
    assert site.api.read(f"/datasets/{first['id']}") == first
    settle(page)
    press(page, "Rename")
    type_in(page.get_by_test_id("stForm").get_by_role("textbox", name="Name"), "<i>Windows")
    expect(page.get_by_role("heading", name="<i>Windows", exact=True)).to_be_visible()


def test_nothing_is_stored_by_typing_nor_before_its_samples_were_shown(site, page):
    before = stored(site)
    page.goto(f"{site.url}/data")
    upload(page, "log.csv", step_log().encode())
    field(page, "data.epochs.window").fill("1")
    field(page, "data.epochs.hop").click()
    expect(page.get_by_text("The samples that this gives")).to_be_visible()
    type_in(page.get_by_label("Class of marker 1"), "a")
    expect(counts(page).nth(1)).to_have_text("1")
    type_in(page.get_by_role("textbox", name="Name", exact=True), "Log")
    type_in(field(page, "data.epochs.window"), "")
    cut_at_markers(page, ["a", "b"], 0.5)
    expect(counts(page).first).to_have_text("29")
    settle(page)

    field(page, "data.epochs.stop").fill("1.6")
    page.get_by_role("button", name="Store this").click()
    expect(counts(page).first).to_have_text("27")
    settle(page)
    assert stored(site) == before
    assert site.api.read(f"/datasets/{store(page, 27)}")["settings"]["epochs"]["stop"] == 1.6


def test_a_setting_does_not_outlast_its_file(site, page):
    content = npz(**covariances(), mood=np.repeat(["up", "down"], 40))
    page.goto(f"{site.url}/data")
    upload(page, "junk.npz", b"not an archive")
    expect(page.get_by_text("This gives no samples")).to_be_visible()
    unfold(page, "How to read the file")
    open_tab(page, "data.read")
    type_in(field(page, "data.read.labels"), "mood")
    expect(page.get_by_text("Also set: data.read.labels = mood")).to_be_visible()
    press(page, "Remove junk.npz")
    upload(page, "unwanted.npz", content)
    expect(counts(page).first).to_have_text("80")
    leave_and_return(page)
    press(page, "Put it away")
    expect(page.get_by_text("Or take a demo")).to_be_visible()
    upload(page, "moods.npz", content)
    dataset = site.api.read(f"/datasets/{store(page, 80)}")
    assert (dataset["settings"], list(dataset["report"]["classes"])) == ({}, ["left", "right"])
    page.go_back()
    expect(page.get_by_text("Stored data")).to_be_visible()


def test_a_lost_reply_leaves_one_data_set(site, page):
    before, sent = stored(site), []

    def loses_the_first(*request):
        sent.append(request)
        return request == ("POST", "/datasets") and sent.count(request) == 1

    site.line.loses = loses_the_first
    page.goto(f"{site.url}/data")
    upload(page, "once.npz", npz(**covariances()))
    store(page, 80)
    assert (sent.count(("POST", "/datasets")), stored(site)) == (2, before + 1)


def test_the_task_and_settings_of_an_upload_are_those_of_new_run(site, page):
    page.goto(f"{site.url}/data")
    upload(page, "doses.npz", npz(**diagnosis(30, 3) | {"y": np.arange(90) // 3 % 15 * 5 + 10}))
    expect(counts(page).nth(1)).to_have_text("15")
    page.get_by_text("Regression", exact=True).click()
    assert sum(int(row["samples"]) for row in download_csv(page, "target")) == 90
    choose(page, page.get_by_role("combobox", name="names the people"), "who")
    expect(counts(page).nth(2)).to_have_text("30")
    unfold(page, "How to read the file")
    choose(page, field(page, "data.recenter"), "true")
    expect(page.get_by_text("Also set: data.recenter = true")).to_be_visible()
    dataset_id = store(page, 90)

    page.goto(f"{site.url}/data?id={dataset_id[:8]}")
    expect(panel(page, "target")).to_contain_text("From 10 to 80")
    press(page, "Search on this data")
    expect(field(page, "data.recenter")).to_have_attribute("placeholder", "true")
    press(page, "Start the run")
    assert site.api.job(*linked_ids(page, "run"))["settings"] == {
        "data": {"recenter": True, "read": {"groups": "who"}},
        "task": "regression",
    }
