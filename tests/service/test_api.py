"""The routes on a real server with no worker: everything up to the queue."""

import copy
import re
import time
from contextlib import closing
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from service.deployments import Deployment, on_one_database
from service.harness import MISHAPS, assert_refused, covariances, npz
from spdcore.data import DEMOS
from spdcore.errors import DataError
from spdcore.spec import PUBLISHED_ARCHITECTURES
from spdnas_backend.reading import Reader

MOST_BYTES = 200_000
RADAR = PUBLISHED_ARCHITECTURES["radar"].model_dump(mode="json")


@pytest.fixture(scope="module")
def home(postgres, tmp_path_factory):
    return tmp_path_factory.mktemp("api")


@pytest.fixture(scope="module")
def api(postgres, home):
    with closing(Deployment(home, postgres, SPDNAS_MAX_BYTES=str(MOST_BYTES), **MISHAPS)) as site:
        yield site.start_api()


@pytest.fixture(scope="module")
def dataset_id(api):
    return api.add_dataset()


def stored_files(home):
    return {path for path in Path(home, "files").rglob("*") if path.is_file()}


def test_an_upload_is_reported_and_kept_as_it_came(api, home):
    content, before = npz(**covariances(samples=30)), stored_files(home)
    dataset = api.upload(content, name="Größe <b> ![x](y).npz").json()
    assert dataset["name"] == "Größe <b> ![x](y).npz"
    assert dataset["report"]["classes"] == {"left": 15, "right": 15}
    assert api.read(f"/datasets/{dataset['id']}") == dataset
    (stored,) = stored_files(home) - before
    assert (stored.name, stored.read_bytes()) == (dataset["name"], content)

    assert api.delete(f"/datasets/{dataset['id']}").status_code == 204
    assert_refused(api.get(f"/datasets/{dataset['id']}"), 404, dataset["id"])
    assert stored_files(home) == before


@pytest.mark.parametrize("name", ["../../up.npz", "/tmp/up.npz", "recordings\\up.npz"])
def test_folders_in_a_file_name_are_dropped(api, home, name):
    dataset = api.upload(name=name).json()
    assert dataset["name"] == "up.npz"
    assert Path(home, "files", "datasets", dataset["id"], "up.npz").is_file()


@pytest.mark.parametrize(
    ("upload", "status", "cause"),
    [
        ({"content": b"not an archive", "name": "notes.npz"}, 422, "notes.npz"),
        ({"content": npz(**covariances())[:5000], "name": "cut.npz"}, 422, "cut.npz"),
        ({"name": ".."}, 422, "file name"),
        ({"name": "x" * 300 + ".npz"}, 422, "longer than"),
        ({"settings": {"recentre": True}}, 422, "data.recentre: unknown key"),
        ({"settings": [1]}, 422, "data:"),
        ({"content": bytes(MOST_BYTES + 1)}, 413, "SPDNAS_MAX_BYTES"),
        ({"content": bytes(MOST_BYTES + 2**20)}, 413, "SPDNAS_MAX_BYTES"),
    ],
    ids=["junk", "cut", "no name", "long name", "typo", "no object", "too big", "far too big"],
)
def test_a_refused_upload_names_the_cause_and_leaves_nothing(api, home, upload, status, cause):
    before = stored_files(home), api.read("/datasets")["total"]
    response = api.upload(**upload)
    assert_refused(response, status, cause)
    assert "spdnas-upload" not in response.text
    assert (stored_files(home), api.read("/datasets")["total"]) == before


def test_an_ambiguous_file_gets_a_question_that_a_setting_answers(api):
    data = covariances()
    content = npz(before=data["X"][:, :4, :4], after=data["X"], y=data["y"])
    question = api.upload(content)
    assert_refused(question, 422, "data.read.samples")
    assert question.json()["setting"] == "data.read.samples"
    assert sorted(question.json()["choices"]) == ["after", "before"]
    answered = api.upload(content, settings={"read": {"samples": "before"}})
    assert answered.json()["report"]["matrix_size"] == 4


def test_a_job_stores_the_overrides_on_top_of_those_of_the_upload(api):
    given = {"shrinkage": 0.1, "split": {"val_fraction": 0.1, "test_fraction": 0.1}}
    dataset_id = api.add_dataset(settings=given)
    job = api.job(api.submit(dataset_id, {"data": {"split": {"test_fraction": 0.3}}}, seed=7))
    assert (job["state"], job["kind"], job["attempt"]) == ("queued", "search", 0)
    assert job["settings"] == {
        "data": {"shrinkage": 0.1, "split": {"val_fraction": 0.1, "test_fraction": 0.3}},
        "seed": 7,
    }


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({"settings": {"search": {"epochs": -1}}}, ["search.epochs", "greater than or equal to 0"]),
        ({"settings": {"search": {"epoch": 3}}}, ["search.epoch: unknown key"]),
        ({"settings": {"search": {"relaxation": "max"}}}, ["search.relaxation", "'softmax'"]),
        ({"settings": 3}, ["settings:"]),
        ({"setings": {}}, ["setings: unknown key"]),
        ({"preset": "best"}, ["preset", "'paper'"]),
        ({"budget_seconds": 0}, ["budget_seconds"]),
        ({"seed": -1}, ["seed"]),
        ({"seed": 1, "settings": {"seed": 2}}, ["seed and settings.seed"]),
    ],
)
def test_bad_settings_are_refused_by_name(api, dataset_id, body, words):
    before = api.read("/jobs")["total"]
    assert_refused(api.post("/jobs/search", json={"dataset_id": dataset_id, **body}), 422, *words)
    assert api.read("/jobs")["total"] == before


@pytest.mark.parametrize(
    ("rest", "cause"),
    [
        ('"budget_seconds": NaN}', "budget_seconds"),
        ('"settings": {"train": {"learning_rate": Infinity}}}', "train.learning_rate"),
        ('"settings": {"data": {"read": {"samples": "\\ud800"}}}}', "data.read.samples"),
        ('"seed": ', "not valid JSON"),
    ],
)
def test_what_json_cannot_hold_is_refused(api, dataset_id, rest, cause):
    body = f'{{"dataset_id": "{dataset_id}", {rest}'
    headers = {"Content-Type": "application/json"}
    assert_refused(api.post("/jobs/search", content=body, headers=headers), 422, cause)


def test_a_body_that_is_not_declared_as_json_or_is_huge_is_explained(api, dataset_id):
    form = {"Content-Type": "application/x-www-form-urlencoded"}  # What `curl -d` sends.
    response = api.post("/jobs/search", content=f'{{"dataset_id": "{dataset_id}"}}', headers=form)
    assert_refused(response, 422, "Content-Type: application/json")
    assert_refused(api.post("/jobs/search", json={"dataset_id": "x" * 2**20}), 413, "JSON body")


def test_an_architecture_is_taken_by_name_or_inline(api, dataset_id):
    for architecture in ("HDM05", RADAR):
        job = api.job(api.submit(dataset_id, kind="train", architecture=architecture))
        assert (job["kind"], job["state"]) == ("train", "queued")
    assert job["architecture"] == RADAR


def test_a_bad_architecture_is_refused(api, dataset_id, tmp_path):
    def train(**body):
        return api.post("/jobs/train", json={"dataset_id": dataset_id, **body})

    broken = copy.deepcopy(RADAR)
    broken["cells"]["normal"][0][0]["operation"] = "convolution"
    on_the_server = tmp_path / "architecture.json"
    on_the_server.write_text(PUBLISHED_ARCHITECTURES["radar"].model_dump_json())
    queued = api.submit(dataset_id)

    assert_refused(train(), 422, "architecture or from_job")
    assert_refused(train(architecture="radar", from_job=queued), 422, "architecture or from_job")
    assert_refused(train(architecture=broken), 422, "architecture", "'convolution'")
    assert_refused(train(architecture=str(on_the_server)), 422, "radar, hdm05")
    three_nodes = {"network": {"nodes": 3}}
    assert_refused(train(architecture="radar", settings=three_nodes), 422, "network.nodes is 3")
    assert_refused(train(from_job=queued), 409, "queued")
    assert_refused(train(from_job="missing"), 404, "missing")


def test_lists_are_paged_newest_first(api, dataset_id):
    ids = [api.submit(dataset_id) for _ in range(3)]
    api.post(f"/jobs/{ids[0]}/cancel")
    page = api.read("/jobs", limit=2, offset=1)
    assert [job["id"] for job in page["items"]] == [ids[1], ids[0]]
    assert page["total"] == len(api.read("/jobs", limit=500)["items"])
    assert api.read("/jobs", state="cancelled")["items"][0]["id"] == ids[0]
    newest = api.add_dataset()
    only = api.submit(newest)
    assert [job["id"] for job in api.read("/jobs", dataset_id=newest)["items"]] == [only]
    assert [dataset["id"] for dataset in api.read("/datasets", limit=1)["items"]] == [newest]
    assert_refused(api.get("/jobs?limit=501"), 422, "limit")
    assert_refused(api.get(f"/jobs?offset={10**30}"), 422, "offset")


def test_jobs_are_named_searched_and_sorted(api):
    def found(**query):
        return [job["id"] for job in api.read("/jobs", dataset_id=dataset_id, **query)["items"]]

    dataset_id = api.add_dataset(name="Lab.npz")
    beta = api.submit(dataset_id, name=" beta ", note="100% of Ann's <b>")
    plain, alpha = api.submit(dataset_id), api.submit(dataset_id, name="x")
    study = api.submit(dataset_id, kind="study", methods="means", seeds=1, name="Means")
    assert api.job(study)["name"] == "Means"
    assert (len(found()), found(study_runs=False)) == (6, [study, alpha, plain, beta])
    assert (found(search="Study"), found(search="evaluation")) == ([study], [])
    api.post(f"/jobs/{study}/cancel"), api.delete(f"/jobs/{study}").raise_for_status()
    api.patch(f"/jobs/{alpha}", json={"name": "Alpha"}).raise_for_status()
    changed = api.patch(f"/jobs/{alpha}", json={"note": "later"}).json()
    assert (changed["name"], changed["note"], api.job(beta)["name"]) == ("Alpha", "later", "beta")
    assert found(sort="name") == [alpha, beta, plain]
    assert found(sort="oldest") == found(sort="score")[::-1] == [beta, plain, alpha]
    assert found(search="lab ALPHA") == found(search=alpha[:8]) == [alpha]
    assert found(search="%") == found(search="ann's") == [beta]
    assert found(search="_") == found(search=".*") == found(search="\\ (") == []
    api.patch(f"/jobs/{plain}", json={"name": "Übung", "note": "E\u0301TE\u0301 脳"})
    assert found(search="übung") == found(search="u\u0308BUNG été 脳") == [plain]
    assert found(search="search queued") == [alpha, plain, beta]
    assert_refused(api.patch(f"/jobs/{alpha}", json={"name": "a\0"}), 422, "name", "NUL")
    assert_refused(api.patch(f"/jobs/{alpha}", json={"name": "a" * 121}), 422, "name", "120")
    assert_refused(api.get("/jobs", params={"search": "\0"}), 422, "search", "NUL")


def test_a_null_in_the_settings_yields_to_the_short_form(api, dataset_id):
    job_id = api.submit(dataset_id, {"budget_seconds": None}, budget_seconds=5)
    assert api.post(f"/jobs/{job_id}/cancel").json()["settings"] == {"budget_seconds": 5}


def test_only_a_lone_auto_run_finishes_early(api, dataset_id):
    assert_refused(api.post(f"/jobs/{api.submit(dataset_id)}/finish"), 409, "auto")
    study = api.submit(dataset_id, {}, kind="study", methods="means", seeds=1)
    assert_refused(api.post(f"/jobs/{study}/finish"), 409, "study")
    api.post(f"/jobs/{(job_id := api.submit(dataset_id, {}))}/cancel")
    job = api.post(f"/jobs/{job_id}/finish").json()
    assert (job["state"], job["is_finishing"]) == ("queued", True)
    api.post(f"/jobs/{job_id}/cancel")
    assert api.post(f"/jobs/{job_id}/resume").json()["is_finishing"] is False


def test_what_a_queued_job_uses_cannot_be_deleted(api):
    dataset_id = api.add_dataset(name="busy.npz")
    ended, queued = api.submit(dataset_id), api.submit(dataset_id)
    api.post(f"/jobs/{ended}/cancel")
    assert_refused(api.delete(f"/datasets/{dataset_id}"), 409, "queued or running job")
    assert api.job(ended)["dataset_id"] == dataset_id
    assert_refused(api.delete(f"/jobs/{queued}"), 409, "cancel it first")
    assert_refused(api.get(f"/jobs/{queued}/model"), 409, "queued")

    for _ in range(2):
        assert api.post(f"/jobs/{queued}/cancel").json()["state"] == "cancelled"
    assert api.delete(f"/datasets/{dataset_id}").status_code == 204
    assert (api.job(ended)["dataset_id"], api.job(ended)["dataset_name"]) == (None, "busy.npz")
    assert api.delete(f"/jobs/{queued}").status_code == 204
    assert api.get(f"/jobs/{queued}").status_code == 404


def test_every_route_answers_404_for_an_unknown_id(api):
    paths = api.read("/openapi.json")["paths"]
    routes = [(method, path) for path in paths if "_id}" in path for method in paths[path]]
    assert len(routes) == 46
    for method, path in routes:
        takes_a_file = path.endswith(("predict", "adapt", "replay"))
        files = {"file": ("data.npz", b"")} if takes_a_file else None
        url = re.sub("{.*}", "missing", path)
        body = {"name": "x"} if method == "patch" else None
        assert_refused(api.request(method, url, files=files, json=body), 404, "'missing'")
    assert_refused(api.post("/jobs/search", json={"dataset_id": "missing"}), 404, "'missing'")


def test_openapi_describes_the_settings(api):
    schemas = api.read("/openapi.json")["components"]["schemas"]
    settings = schemas["SearchRequest"]["properties"]["settings"]["$ref"].rpartition("/")[2]
    assert "search" in schemas[settings]["properties"]


def test_health_tells_that_no_worker_runs(api):
    health = api.read("/health")
    del health["version"]
    assert health == {"status": "degraded", "database": True, "broker": True, "workers": 0}


def test_a_request_sent_again_with_its_key_makes_no_second_job(api):
    def send(key="Run 7", **body):
        body = {"dataset_id": dataset_id, **body}
        return api.post("/jobs/search", json=body, headers={"Idempotency-Key": key})

    dataset_id = api.add_dataset()
    job = send(seed=2**32 - 1, settings={"dtype": "float64", "baselines": "none"}).json()
    assert (job["seed"], job["preset"]) == (2**32 - 1, "auto")
    same = {"settings": {"baselines": "none", "dtype": "float64"}, "seed": 2**32 - 1}
    assert send(**same).json() == job
    assert_refused(send(seed=1), 409, "Idempotency-Key", job["id"])
    assert_refused(send(key="x" * 256), 422, "Idempotency-Key")
    assert api.read("/jobs", dataset_id=dataset_id)["total"] == 1

    api.post(f"/jobs/{job['id']}/cancel")
    api.delete(f"/datasets/{dataset_id}").raise_for_status()
    assert send(**same).json()["id"] == job["id"]


@on_one_database
def test_a_full_queue_says_when_to_come_back(postgres, tmp_path):
    with closing(Deployment(tmp_path, postgres, SPDNAS_MAX_QUEUED_JOBS="2")) as site:
        api = site.start_api()
        assert [demo["name"] for demo in api.read("/demos") if demo["description"]] == list(DEMOS)
        assert_refused(api.post("/demos/sonar"), 404, "'sonar'")
        dataset_id = api.post("/demos/radar").json()["id"]
        first, _ = api.submit(dataset_id), api.submit(dataset_id)
        refused = api.post("/jobs/search", json={"dataset_id": dataset_id})
        assert_refused(refused, 429, "SPDNAS_MAX_QUEUED_JOBS")
        assert int(refused.headers["Retry-After"]) > 0
        api.post(f"/jobs/{first}/cancel")
        api.submit(dataset_id)


def test_a_file_that_crashes_its_reader_does_not_stop_the_api(api):
    assert_refused(api.upload(name="crashes-reader.npz"), 422, "died")
    overview = api.read(f"/datasets/{api.add_dataset()}/overview")
    assert [(group["name"], group["samples"]) for group in overview["classes"]] == [
        ("left", 40),
        ("right", 40),
    ]


def test_a_reader_that_hangs_is_ended_and_replaced():
    with closing(Reader(most_seconds=0.1)) as reader:
        for _ in range(2):
            with pytest.raises(DataError, match=r"not read within 0\.1 seconds"):
                reader.run(time.sleep, 3600)


def test_prometheus_counts_jobs_and_requests_by_route(api, dataset_id):
    job_id = api.submit(dataset_id)
    api.job(job_id)
    api.get(f"/no/such/{job_id}")
    api.get(f"/jobs/{job_id}/onnx")
    text = api.get("/metrics").text
    samples = {
        (sample.name, *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }
    assert samples["spdnas_jobs", "queued"] == api.read("/jobs", state="queued")["total"]
    assert samples["spdnas_oldest_queued_job_age_seconds",] > 0
    for route, status in (("/jobs/{job_id}", "200"), ("/jobs/{job_id}/onnx", "409")):
        assert samples["spdnas_http_request_duration_seconds_count", "GET", route, status] > 0
    assert job_id not in text
