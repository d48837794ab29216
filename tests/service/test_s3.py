"""Machines that share only Postgres, Redis and an S3 bucket."""

import os
import signal
import socket
from contextlib import closing
from urllib.parse import unquote

import pytest

from service.deployments import Deployment
from service.gateway import gateway
from service.harness import ENDLESS, covariances, npz, wait_until
from service.servers import s3_server
from spdnas_backend.store.files import open_files


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    with (
        s3_server(tmp_path_factory.mktemp("s3")) as (process, variables),
        pytest.MonkeyPatch.context() as patch,
    ):
        for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_"))]:
            patch.delenv(name)
        for name, value in variables.items():
            patch.setenv(name, value)
        yield process


@pytest.fixture(params=["folder", "bucket"])
def files(request, tmp_path):
    if request.param == "bucket":
        request.getfixturevalue("s3")
    files = open_files("s3://contract/a/b" if request.param == "bucket" else f"{tmp_path}/a[*]")
    files.prepare()
    files.prepare()
    return files


def test_a_folder_and_a_bucket_behave_alike(files, tmp_path):
    def put(key, content):
        (tmp_path / "source").write_bytes(content)
        files.put(key, tmp_path / "source")

    name = "Größe [1]* ?#%20+.npz"
    put(f"jobs/1/{name}", b"old")
    put(f"jobs/1/{name}", b"new")
    put("jobs/1/deeper/empty", b"")
    put("jobs/12/neighbour", b"stays")
    assert files.read(f"jobs/1/{name}") == b"new"
    with files.on_disk(f"jobs/1/{name}") as path:
        assert (path.name, path.read_bytes()) == (name, b"new")
    assert sorted(files.keys("jobs/1")) == [f"jobs/1/{name}", "jobs/1/deeper/empty"]

    for _ in range(2):
        files.remove(f"jobs/1/{name}")
    with pytest.raises(FileNotFoundError):
        files.read(f"jobs/1/{name}")
    with pytest.raises(FileNotFoundError), files.on_disk(f"jobs/1/{name}"):
        pass
    for _ in range(2):
        files.remove_folder("jobs/1")
    assert files.keys("jobs") == ["jobs/12/neighbour"]


def test_a_job_moves_between_workers_through_the_bucket(s3, postgres_server, tmp_path):
    place = "s3://spdnas/lab"
    bucket, home = open_files(place), tmp_path / "never made"
    with closing(Deployment(home, postgres_server, SPDNAS_FILES=place)) as site:
        api = site.start_api()
        site.start_worker()
        dataset_id = api.add_dataset()
        assert api.read(f"/datasets/{dataset_id}/overview")["points"]
        job_id = api.submit(dataset_id, ENDLESS)
        api.searching(job_id)
        first_epoch = api.history(job_id)[0]
        site.stop_workers()
        site.start_worker()
        api.searching(job_id, attempt=2)
        assert api.history(job_id)[0] == first_epoch

        s3.send_signal(signal.SIGSTOP)  # A silent file store holds up neither the run nor cancel.
        try:
            reached = len(api.history(job_id))
            wait_until(lambda: len(api.history(job_id)) > reached + 20)
            api.post(f"/jobs/{job_id}/cancel").raise_for_status()
            wait_until(lambda: not site.trainers())
        finally:
            s3.send_signal(signal.SIGCONT)

        short = api.submit(dataset_id)
        api.succeeded(short)
        new = {"file": ("new.npz", npz(X=covariances(samples=4)["X"]))}
        assert len(api.post(f"/jobs/{short}/predict", files=new).json()["labels"]) == 4
        assert f"jobs/{short}/1/model.safetensors" in bucket.keys("jobs")
        for path in (f"/jobs/{job_id}", f"/jobs/{short}", f"/datasets/{dataset_id}"):
            api.delete(path).raise_for_status()
        assert bucket.keys("jobs") + bucket.keys("datasets") == []
    assert not home.exists()


def test_a_server_that_is_gone_is_an_outage(s3, monkeypatch):
    with socket.socket() as deaf:  # Bound and not listening, so it refuses every connection.
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("AWS_ENDPOINT_URL_S3", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        with pytest.raises(ConnectionError, match="S3 is out of reach"):
            open_files("s3://spdnas").read("anything")


@pytest.fixture
def gate(s3, monkeypatch):
    open_files("s3://guarded").prepare()
    with gateway(os.environ["AWS_ENDPOINT_URL_S3"]) as server:
        monkeypatch.setenv("AWS_ENDPOINT_URL_S3", server.url)
        yield server


def test_a_bucket_that_takes_no_more_fails_the_job_and_shows(gate, tmp_path):
    def check(refusal, cause, problem):
        wait_until(lambda: api.read("/health")["status"] == "ok")
        gate.refusal = lambda method, *_: refusal if method == "PUT" else None
        job_id = api.submit(dataset_id)
        assert cause in api.ended(job_id)["error"]
        wait_until(lambda: problem in api.read("/health").get("problem", ""))
        assert api.read("/health")["status"] == "degraded"
        assert api.upload().status_code == (507 if "full" in cause else 503)

        gate.refusal = lambda *_: None
        api.post(f"/jobs/{job_id}/resume").raise_for_status()
        api.succeeded(job_id)

    with closing(Deployment(tmp_path, SPDNAS_FILES="s3://guarded/lab")) as site:
        api = site.start_api()
        site.start_worker()
        dataset_id = api.add_dataset()
        check((507, "XMinioStorageFull"), "bucket is full", "is full")
        check((400, "InvalidRequest"), "S3 refused (InvalidRequest", "refuses files")
        check((403, "QuotaExceeded"), "bucket is full", "is full")
        wait_until(lambda: api.read("/health")["status"] == "ok")


def test_credentials_for_one_prefix_are_enough(gate, tmp_path):
    def policy(method, path, body):
        is_within = unquote(path).startswith("/guarded/ours/") or "prefix=ours/" in unquote(path)
        return None if is_within else (403, "AccessDenied")

    gate.refusal = policy
    with closing(Deployment(tmp_path, SPDNAS_FILES="s3://guarded/ours")) as site:
        api = site.start_api()
        site.start_worker()
        job_id = api.submit(dataset_id := api.add_dataset())
        api.succeeded(job_id)
        assert "succeeded" in api.log(job_id)
        for path in (f"/jobs/{job_id}", f"/datasets/{dataset_id}"):
            api.delete(path).raise_for_status()
    with pytest.raises(PermissionError):
        open_files("s3://guarded/theirs").prepare()


@pytest.mark.parametrize("variable", ["AWS_REGION", "AWS_DEFAULT_REGION"])
def test_a_missing_bucket_is_made_in_its_region(variable, gate, monkeypatch):
    made = []

    def missing(method, path, body):
        if path.count("/") > 1:
            return 404, "NoSuchBucket"
        made.append(body)
        return None

    monkeypatch.setenv(variable, "eu-west-2")
    gate.refusal = missing
    open_files(f"s3://{variable.lower().replace('_', '-')}/lab").prepare()
    assert b"<LocationConstraint>eu-west-2</LocationConstraint>" in made[-1]
