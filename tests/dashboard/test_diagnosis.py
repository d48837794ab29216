"""People with one label each, from the form to a result and an evaluation, in a real browser."""

import numpy as np
from playwright.sync_api import expect

from dashboard.browsing import (
    choose,
    download,
    download_csv,
    download_from,
    field,
    layout_faults,
    linked_ids,
    marks,
    open_tab,
    panel,
    percent,
    press,
    svg_texts,
    table_rows,
    type_in,
    unfold,
)
from service.harness import covariances, diagnosis, npz

ILL = "**ill** <b>"
BRIEF = {"race": {"folds": 2, "networks": []}, "baselines": "classical"}


def test_a_diagnosis_is_asked_about_and_read_by_person_with_its_confound(service, page):
    dataset_id = service.api.add_dataset(npz(**diagnosis(people=80, each=3)))
    page.goto(f"{service.dashboard}/new?data={dataset_id}")
    press(page, "Start the run")
    expect(page.get_by_text("set “Groups” (under data.read) to 'who'")).to_be_visible()
    choose(page, page.get_by_role("combobox", name="names the people"), "who")
    choose(page, field(page, "positive_class"), ILL)
    type_in(field(page, "specificity"), 0.8)
    unfold(page, "All settings")
    open_tab(page, "race")
    type_in(field(page, "race.networks"), "[]")
    expect(page.get_by_test_id("stCode")).to_contain_text('"networks": []')
    press(page, "Start the run")

    result = service.api.succeeded(*linked_ids(page, "run"))
    people, found = result["test"]["per_person"], result["detection"]
    assert table_rows(page, "people")[0][:3] == ["person", "20", percent(people["accuracy"])]
    assert [row[2] for row in table_rows(page, "leaderboard")] == [
        percent(row["person_score"]) for row in result["leaderboard"]
    ]
    expect(marks(page, "confusion")).to_have_text(list(map(str, np.ravel(people["confusion"]))))
    expect(panel(page, "detection")).to_contain_text(f"Detecting “{ILL}”")
    expect(panel(page, "detection")).to_contain_text("Of 20 test people, 10 are of this")
    expect(page.get_by_text("for a specificity of 80.0%. The other scores")).to_be_visible()
    interval = " to ".join(map(percent, found["sensitivity_interval"]))
    sensitivity = ["Sensitivity", percent(found["sensitivity"]), interval]
    assert table_rows(page, "detection")[0] == sensitivity
    assert len(download_csv(page, "roc")) == len(found["roc"])
    download_from(page, panel(page, "roc"), "SVG", "-ill-b-roc.svg")
    assert "Precision" in svg_texts(download(page, "SVG", "precision-recall"))
    expect(panel(page, "calibration").locator(".mark-symbol path")).to_have_count(2)
    assert layout_faults(page) == []
    open_tab(page, "Checks")
    assert table_rows(page, "confounds") == [["day", "100.0%", "yes"]]
    dots = panel(page, "learning-curve").locator(".mark-symbol path")
    expect(dots).to_have_count(len(result["learning_curve"]["points"]))
    assert layout_faults(page) == []


def test_people_are_evaluated_in_folds(service, page):
    api, data = service.api, diagnosis()
    dataset_id = api.add_dataset(npz(**data))
    methods = [{"name": name, "rival": name} for name in ("tangent_space", "minimum_distance")]
    settings = {"data": {"read": {"groups": "who"}}}
    study = api.submit(
        dataset_id, settings, "study", protocol="cross-subject", folds=3, methods=methods
    )
    api.succeeded(study)
    evaluation = api.read(f"/jobs/{study}/evaluation")
    first = evaluation["methods"][0]
    page.goto(f"{service.dashboard}/run?id={study}")
    expect(page.get_by_text("of 40 people")).to_contain_text("The column 'day' alone")
    interval = " to ".join(map(percent, first["interval"]))
    shown = table_rows(page, "methods")[0]
    assert shown[1:4] + shown[6:7] == ["40", percent(first["score"]), interval, "yes"]
    assert table_rows(page, "confounds") == [["day", "100.0%", "yes"]]
    answers = [row[1] for row in table_rows(page, "subjects")]
    assert (len(answers), answers.count("right")) == (40, round(40 * first["score"]))
    assert float(download_csv(page, "methods")[0]["95% interval, low"]) == first["interval"][0]
    assert layout_faults(page) == []


def test_a_swapped_group_is_named_with_its_samples(service, page):
    data, groups = covariances(240), np.array([f"=g{k}" for k in range(12)]).repeat(20)
    data["y"][:20] = data["y"][:20][::-1]
    job_id = service.api.submit(service.api.add_dataset(npz(**data, groups=groups)), BRIEF)
    service.api.succeeded(job_id)
    page.goto(f"{service.dashboard}/run?id={job_id}&tab=Checks")
    expect(page.get_by_text("In the group “=g0”, “left” and “right” look swapped.")).to_be_visible()
    saved = download_csv(page, "suspects")
    assert table_rows(page, "suspects-by-group") == [["=g0", str(len(saved))]]
    assert {row["Group"] for row in saved} == {"'=g0"}
    assert all(row["Label"] == data["y"][int(row["Sample"])] != row["Predicted"] for row in saved)
