"""Studies: each run a job of its own."""

import statistics
from contextlib import closing

import pytest

from service.deployments import Deployment
from service.harness import assert_refused, kill_outright, wait_until

TINY = {"search": {"epochs": 1, "order": 1}, "train": {"epochs": 2}}
SOUND = {"name": "SPDNet", "architecture": "spdnet"}
DOOMED = {"name": "on no device", "settings": {"device": "cuda:99"}}


@pytest.fixture(scope="module")
def site(postgres, tmp_path_factory):
    home = tmp_path_factory.mktemp("studies")
    with closing(Deployment(home, postgres, SPDNAS_LEASE_SECONDS="5")) as site:
        site.start_api()
        yield site


def runs_of(api, study_id):
    return api.read("/jobs", study_id=study_id)["items"][::-1]


def test_a_study_is_checked_as_a_whole(site):
    def send(**body):
        return site.api.post("/jobs/study", json={"dataset_id": dataset_id, **body})

    dataset_id = site.api.add_dataset()
    assert_refused(send(methods="everything"), 422, "methods", "'relaxations'")
    typo = {"name": "typo", "settings": {"train": {"epoch": 1}}}
    assert_refused(send(methods=[SOUND, typo]), 422, "'typo'", "train.epoch")
    assert_refused(send(methods=[{"name": "a", "architecture": __file__}]), 422, "published")
    assert_refused(send(seeds=100, folds=100), 422, "SPDNAS_MAX_QUEUED_JOBS")
    assert site.api.read("/jobs", dataset_id=dataset_id)["total"] == 0


def test_cancel_resume_and_delete_act_on_all_runs(site):
    def states():
        return [job["state"] for job in (api.job(study_id), *runs_of(api, study_id))]

    api, dataset_id = site.api, site.api.add_dataset()
    study_id = api.submit(dataset_id, TINY, "study", methods="means", seeds=1, seed=5)
    first, second = runs_of(api, study_id)
    assert (second["method"], second["seed"], second["kind"]) == ("recursive mean", 5, "search")
    assert [row["runs"] for row in api.read(f"/jobs/{study_id}/result")["rows"]] == [0, 0]
    assert_refused(api.get(f"/jobs/{study_id}/model"), 409, "each of its runs")
    assert_refused(api.get(f"/jobs/{first['id']}/table"), 409, "only a study")

    api.post(f"/jobs/{study_id}/cancel").raise_for_status()
    assert states() == ["cancelled"] * 3
    api.post(f"/jobs/{first['id']}/resume").raise_for_status()
    assert states() == ["queued", "queued", "cancelled"]
    assert_refused(api.delete(f"/jobs/{study_id}"), 409, "cancel it first")
    assert_refused(api.delete(f"/jobs/{second['id']}"), 409, study_id)
    api.post(f"/jobs/{study_id}/resume").raise_for_status()
    assert states() == ["queued"] * 3

    api.post(f"/jobs/{study_id}/cancel").raise_for_status()
    api.delete(f"/jobs/{study_id}").raise_for_status()
    assert api.read("/jobs", dataset_id=dataset_id)["total"] == 0


def test_three_methods_on_three_seeds_survive_the_loss_of_one_of_two_workers(site):
    def held_by_victim():
        rows = [site.store.jobs.get(run["id"]) for run in runs_of(api, study_id)]
        running = [row for row in rows if row.state == "running"]
        return [row.id for row in running if row.worker.endswith(f":{victim.pid}")]

    def kill_while_it_holds_a_run():
        with site.frozen(victim):
            if held := held_by_victim():
                kill_outright(victim.pid)
        return held

    api, victim = site.api, site.start_worker()
    searched = {"name": "searched", "settings": {"search": {"epochs": 5}}}
    methods = [searched, SOUND, {"name": "R&D cell", "architecture": "radar"}]
    study_id = api.submit(api.add_dataset(), TINY, "study", methods=methods, seeds=3)
    wait_until(held_by_victim)
    site.start_worker()
    (interrupted,) = wait_until(kill_while_it_holds_a_run)

    result, runs = api.succeeded(study_id), runs_of(api, study_id)
    assert [run["attempt"] for run in runs] == [1 + (run["id"] == interrupted) for run in runs]
    assert [(row["runs"], row["failed"]) for row in result["rows"]] == [(3, 0)] * 3
    accuracies = [api.succeeded(run["id"])["test"]["accuracy"] for run in runs[1::3]]
    assert result["rows"][1]["accuracy"] == pytest.approx(statistics.mean(accuracies))
    assert r"R\&D cell &" in api.get(f"/jobs/{study_id}/table?format=tex").text
    api.delete(f"/jobs/{study_id}").raise_for_status()
    assert site.job_files(interrupted) == []


def test_a_failed_run_costs_only_itself(site):
    api, dataset_id = site.api, site.api.add_dataset()
    if not site.workers:
        site.start_worker()
    mixed = api.submit(dataset_id, TINY, "study", methods=[SOUND, DOOMED], seeds=1)
    hopeless = api.submit(dataset_id, TINY, "study", methods=[DOOMED], seeds=1)
    rows = api.succeeded(mixed)["rows"]
    assert [(row["runs"], row["failed"]) for row in rows] == [(1, 0), (0, 1)]
    study = api.ended(hopeless)
    assert study["state"] == "failed"
    assert "cuda" in study["error"]

    assert api.post(f"/jobs/{mixed}/resume").json()["finished_at"] is None
    api.succeeded(mixed)
    assert [run["attempt"] for run in runs_of(api, mixed)] == [1, 2]
