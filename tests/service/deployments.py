"""An API and workers as separate processes, on SQLite or on Postgres with Redis."""

import os
import signal
import sqlite3
import subprocess
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property
from pathlib import Path

import pytest

from service.harness import (
    PATIENCE_SECONDS,
    SPDNAS,
    Client,
    free_port,
    kill_outright,
    trainers_of,
    wait_until,
)
from service.servers import Redis
from spdnas_backend.store import Config, Store

KINDS = ("sqlite", "postgres")
on_one_database = pytest.mark.on_one_database
"""For a slow test of something that the database has no part in."""


class Deployment:
    """With a `postgres` server it takes a new database there, and starts a Redis of its own."""

    def __init__(self, home, postgres=None, within=(), **environment):
        self.home, self.postgres, self._within = home, postgres, within
        self.redis = Redis() if postgres else None
        self.api = Client(f"http://127.0.0.1:{free_port()}")
        self.api_process, self.workers = None, []
        self._places = {}
        if postgres:
            self._places = {"database_url": postgres.new_database(), "broker_url": self.redis.url}
        self.config = Config(home=home, **self._places)
        self.environment = environment | {f"SPDNAS_{k.upper()}": v for k, v in self._places.items()}
        if token := environment.get("SPDNAS_TOKEN"):
            self.api.headers["Authorization"] = f"Bearer {token}"

    @cached_property
    def store(self):
        return Store(self.config)

    def _start(self, *arguments, environment, **options):
        command = map(str, (*self._within, SPDNAS, *arguments, "--home", self.home))
        return subprocess.Popen(command, env=os.environ | self.environment | environment, **options)

    def start_api(self, **options):
        port = self.api.base_url.port
        self.api_process = self._start("api", "--port", port, environment={}, **options)

        def is_up():
            assert self.api_process.poll() is None
            return self.api.answers()

        wait_until(is_up)
        return self.api

    def start_worker(self, slots=1, threads=1, output=None, **environment):
        arguments = "worker", "--workers", slots, "--threads", threads
        streams = {"stdout": output, "stderr": output}
        self.workers.append(self._start(*arguments, environment=environment, **streams))
        return self.workers[-1]

    def stop_workers(self):
        """Their exit statuses."""
        workers, self.workers = self.workers, []
        for worker in workers:
            worker.terminate()
        return [worker.wait(PATIENCE_SECONDS) for worker in workers]

    def trainers(self):
        living = [worker for worker in self.workers if worker.poll() is None]
        return [trainer for worker in living for trainer in trainers_of(worker.pid)]

    def kill_everything_and_start_again(self):
        for process in (*self.workers, self.api_process):
            if process.poll() is None:
                kill_outright(process.pid)
        self.stop_workers()
        self.api_process.wait()
        for server in filter(None, (self.postgres, self.redis)):
            server.kill()
            server.start()
        self.start_worker()
        self.start_api()

    @contextmanager
    def frozen(self, worker):
        with ExitStack() as thaw:
            # SQLite cannot take a lock from a frozen process, so freeze it while it has none.
            with ExitStack() as locks:
                for name in () if self.postgres else ("spdnas.sqlite", "broker.sqlite"):
                    locks.enter_context(self._locked(name))
                worker.send_signal(signal.SIGSTOP)
                thaw.callback(worker.send_signal, signal.SIGCONT)
                os.waitpid(worker.pid, os.WUNTRACED)
            yield

    @contextmanager
    def database_away(self):
        if self.postgres is None:
            with self._locked("spdnas.sqlite"):
                yield
            return
        self.postgres.close()
        try:
            yield
        finally:
            self.postgres.start()

    def wipe_broker(self):
        if self.redis:
            self.redis.wipe()
            return
        with self._locked("broker.sqlite") as connection:
            connection.execute("DELETE FROM kombu_message")

    @contextmanager
    def _locked(self, name):
        with closing(sqlite3.connect(self.home / name, timeout=PATIENCE_SECONDS)) as connection:
            connection.execute("BEGIN EXCLUSIVE")
            yield connection
            connection.commit()

    def job_files(self, job_id):
        folder = Path(self.config.files, "jobs", job_id)
        return sorted(str(path.relative_to(folder)) for path in folder.glob("*/*"))

    def close(self):
        self.stop_workers()
        if self.api_process:
            self.api_process.terminate()
            self.api_process.wait(PATIENCE_SECONDS)
        self.api.close()
        self.store.close()
        if self.redis:
            self.redis.close()
