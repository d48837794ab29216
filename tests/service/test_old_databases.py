"""This version opens the database of each released one. databases/write.py makes the dumps."""

import sqlite3
from contextlib import closing
from pathlib import Path

import psycopg
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from service.deployments import Deployment
from service.harness import PLAIN, covariances, npz
from spdnas_backend.store.migrations import versions
from spdnas_backend.store.tables import Base

REVISIONS = sorted(path.name[1:5] for path in Path(versions.__file__).parent.glob("r*.py"))
ADAPTED = """
INSERT INTO @models (id, job_id, name, adaptation, created_at)
SELECT 'ann', id, 'ann.npz', '{"samples": 8, "centre_share": 0.5}', 0 FROM @jobs WHERE seed = 3;
"""


def restore(site, revision):
    kind = "postgres" if site.postgres else "sqlite"
    script = Path(__file__).with_name("databases").joinpath(f"{revision}.{kind}.sql").read_text()
    if revision != REVISIONS[0]:  # The dumps have no adapted model.
        script += ADAPTED.replace("@", "public." if site.postgres else "")
    if site.postgres:
        with psycopg.connect(site.config.database_url) as connection:
            connection.execute(script)
    else:
        with closing(sqlite3.connect(site.home / "spdnas.sqlite")) as connection:
            connection.executescript(script)


@pytest.mark.parametrize("revision", REVISIONS)
def test_a_released_database_is_read_and_its_waiting_jobs_run(postgres, revision, tmp_path):
    with closing(Deployment(tmp_path, postgres)) as site:
        restore(site, revision)
        api = site.start_api()
        with site.store.engine.connect() as connection:
            assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []

        (dataset,) = api.read("/datasets")["items"]
        assert dataset["report"]["classes"] == {"left": 40, "right": 40}
        queued, running, cancelled, run, study, failed, succeeded = api.read("/jobs")["items"]
        assert (run["study_id"], run["method"]) == (study["id"], "own")
        assert api.succeeded(study["id"])["rows"][0]["accuracy"] == run["summary"]["test_accuracy"]
        assert (succeeded["state"], succeeded["seed"]) == ("succeeded", 3)
        assert succeeded["summary"]["parameters"] > 0
        assert all(api.read(f"/jobs/{succeeded['id']}/metrics")[k] for k in ("history", "trials"))
        assert api.read(f"/jobs/{run['id']}/alphas")["alphas"]
        assert ("group" if revision < "0004" else "cuda") in failed["error"]
        assert (failed["name"], failed["data_id"]) == ("", dataset["id"])
        if revision != REVISIONS[0]:
            (adapted,) = api.read(f"/jobs/{succeeded['id']}/models")
            assert (adapted["name"], adapted["adaptation"]["samples"]) == ("ann.npz", 8)
            api.delete(f"/jobs/{succeeded['id']}").raise_for_status()
            assert api.read("/models")["total"] == 0
        settings = PLAIN | {"search": {"epochs": 1}, "train": {"epochs": 1}}
        body = {"dataset_id": dataset["id"], "settings": settings}
        again = api.post("/jobs/search", json=body, headers={"Idempotency-Key": "kept"})
        assert again.json()["id"] == queued["id"]

        upload = tmp_path / "files" / "datasets" / dataset["id"] / "data.npz"
        upload.parent.mkdir(parents=True)
        upload.write_bytes(npz(**covariances()))
        api.post(f"/jobs/{cancelled['id']}/resume").raise_for_status()
        if revision == REVISIONS[0]:  # Its rows have come through every migration.
            site.start_worker()
            for job in (cancelled, running, queued):
                api.succeeded(job["id"])
