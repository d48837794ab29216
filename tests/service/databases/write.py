"""Dumps this version's schema, with a job in each state: PYTHONPATH=tests python THIS_FILE.

Run it once for a release that adds a migration. The dumps of earlier releases never change.
"""

import re
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import text

from service.deployments import Deployment
from service.harness import PLAIN
from service.servers import Postgres, program

TINY = {"search": {"epochs": 1}, "train": {"epochs": 1}}
RACE = TINY | {"baselines": "none", "race": {"trials": 1, "folds": 2, "tune_data": False}}


def fill(site):
    api = site.start_api()
    site.start_worker()
    dataset_id = api.add_dataset(settings={"shrinkage": 0.1})
    api.succeeded(api.submit(dataset_id, RACE, seed=3))
    api.ended(api.submit(dataset_id, PLAIN | {"device": "cuda:99"}))
    api.succeeded(api.submit(dataset_id, TINY, kind="study", methods=[{"name": "own"}], seeds=1))
    site.stop_workers()
    api.post(f"/jobs/{api.submit(dataset_id, PLAIN | TINY)}/cancel")
    api.submit(dataset_id, PLAIN | TINY, kind="train", architecture="radar")
    site.store.attempts.claim("dead")
    body = {"dataset_id": dataset_id, "settings": PLAIN | TINY}
    api.post("/jobs/search", json=body, headers={"Idempotency-Key": "kept"}).raise_for_status()
    with site.store.engine.begin() as connection:
        connection.execute(text("UPDATE jobs SET worker = 'host:1' WHERE worker IS NOT NULL"))
        return connection.scalar(text("SELECT version_num FROM alembic_version"))


def dump(site):
    if site.postgres is None:
        with closing(sqlite3.connect(site.home / "spdnas.sqlite")) as connection:
            return "\n".join(connection.iterdump()) + "\n"
    command = program("pg_dump"), "--inserts", "--no-owner", site.config.database_url
    script = subprocess.check_output(command, text=True)
    return re.sub(r"^(--.*|\\.*|SET .*|)\n", "", script, flags=re.MULTILINE)  # Plain SQL only.


if __name__ == "__main__":
    with closing(Postgres()) as server:
        for kind, postgres in {"sqlite": None, "postgres": server}.items():
            with TemporaryDirectory() as home, closing(Deployment(Path(home), postgres)) as site:
                revision = fill(site)
                with Path(__file__).with_name(f"{revision}.{kind}.sql").open("x") as file:
                    file.write(dump(site))
