"""From files to a data set: previews, several files, names, tasks, cutting again, and keys."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest

from service.deployments import Deployment
from service.harness import assert_refused, covariances, npz
from synthetic import step_log

MOST_BYTES = 2 * 2**20
LOGS = [(f"sub-{number}.csv", step_log(seconds=40 + 20 * number)) for number in range(2)]
CUT = {"epochs": {"events": {"1": "a", "2": "b"}, "stop": 0.5}}


@pytest.fixture(scope="module")
def site(postgres, tmp_path_factory):
    home, scratch = tmp_path_factory.mktemp("reading"), tmp_path_factory.mktemp("scratch")
    environment = {"SPDNAS_MAX_BYTES": str(MOST_BYTES), "TMPDIR": str(scratch)}
    with closing(Deployment(home, postgres, **environment)) as site:
        site.start_api()
        site.scratch = scratch
        yield site


def send(site, files, settings=None, route="/datasets", key=None, **form):
    return site.api.post(
        route,
        files=[("file", file) for file in files],
        data=form | {"settings": json.dumps(settings or {})},
        headers={"Idempotency-Key": key} if key else {},
    )


def kept(site):
    files = [path for path in (site.home / "files").rglob("*") if path.is_file()]
    return site.api.read("/datasets")["total"], len(files), list(site.scratch.glob("spdnas-*"))


@pytest.mark.on_one_database
def test_a_preview_keeps_nothing_and_its_report_is_that_of_the_upload(site):
    before = kept(site)
    uncut = send(site, LOGS, route="/datasets/preview?signal=1").json()
    assert (uncut["markers"], uncut["signal"]["seconds"]) == ({"1": 25, "2": 25}, 60)
    assert (uncut["report"], uncut["question"]["setting"]) == (None, "data.epochs.events")
    preview = send(site, LOGS, CUT, "/datasets/preview").json()
    assert preview["report"]["groups"] == {"sub-0": 19, "sub-1": 29}
    assert kept(site) == before
    dataset = send(site, LOGS[::-1], CUT).json()
    assert (dataset["name"], dataset["report"]) == ("sub-0.csv and 1 more", preview["report"])


@pytest.mark.on_one_database
@pytest.mark.parametrize("route", ["/datasets", "/datasets/preview"])
def test_files_are_refused_together(site, route):
    before, half = kept(site), bytes(MOST_BYTES // 2 + 1)
    for files, status, cause in [
        ([("a.csv", half), ("b.csv", half)], 413, "SPDNAS_MAX_BYTES"),
        ([(f"{number}.csv", half) for number in range(4)], 413, "SPDNAS_MAX_BYTES"),
        ([("a/x.csv", b"1"), ("b/x.csv", b"2")], 422, "two are named 'x.csv'"),
        ([*LOGS, ("more.zip", b"1")], 422, "must come alone"),
    ]:
        assert_refused(send(site, files, route=route), status, cause)
    assert kept(site) == before


def test_one_key_makes_one_data_set(site):
    count, files, _ = kept(site)
    with ThreadPoolExecutor(2) as pool:
        replies = list(pool.map(lambda _: send(site, LOGS, CUT, key="once").json(), range(3)))
    assert replies[0] == replies[1] == replies[2]
    assert_refused(send(site, [LOGS[0], (LOGS[1][0], "other")], CUT, key="once"), 409, "another")
    for route in ("/demos/digits", f"/datasets/{replies[0]['id']}/cut"):
        posts = (site.api.post(route, json={}, headers={"Idempotency-Key": route}) for _ in "12")
        assert len({reply.json()["id"] for reply in posts}) == 1
    assert kept(site) == (count + 3, files + 3, [])


def test_a_stored_file_is_named_and_cut_again(site):
    api, first = site.api, send(site, LOGS, CUT | {"recenter": True}, name="Pilot").json()
    path, job_id = f"/datasets/{first['id']}", api.submit(first["id"])
    assert api.post(f"{path}/preview").json()["report"] == first["report"]
    fewer = {"settings": {"epochs": {"events": {"2": "b"}, "stop": 0.2}}}
    report = api.post(f"{path}/preview", json=fewer).json()["report"]
    second = api.post(f"{path}/cut", json=fewer).json()
    assert (second["name"], second["settings"]) == ("Pilot, cut again", fewer["settings"])
    assert (second["report"], report["classes"]) == (report, {"b": 25})
    assert_refused(api.post(f"{path}/cut", json={"settings": {"epoch": 1}}), 422, "unknown key")
    assert api.read(path) == first

    assert api.patch(path, json={"name": "Übung"}).json()["name"] == "Übung"
    assert api.job(job_id)["dataset_name"] == "Übung"
    assert_refused(api.patch(path, json={"name": "  "}), 422, "name")
    assert api.read("/datasets", id_start=second["id"][:8])["items"] == [second]
    api.post(f"/jobs/{job_id}/cancel")
    api.delete(path).raise_for_status()
    assert api.read(f"/datasets/{second['id']}/overview")["points"]


@pytest.mark.on_one_database
def test_the_task_of_a_data_set_holds_for_its_jobs(site):
    file = "doses.npz", npz(X=covariances(90)["X"], y=np.arange(90) % 15 * 5 + 10)
    api, dataset = site.api, send(site, [file], task="regression").json()
    assert dataset["report"]["target"] == {"min": 10, "median": 45, "max": 80}
    assert sum(api.read(f"/datasets/{dataset['id']}/overview")["target"]["counts"]) == 90
    assert api.job(api.submit(dataset["id"], {}))["settings"] == {"task": "regression"}
    api.submit(dataset["id"], {"task": "classification", "positive_class": 10})
