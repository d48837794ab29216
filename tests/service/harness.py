"""Real service processes on free loopback ports, and a client for them."""

import io
import json
import os
import re
import signal
import socket
import subprocess
import sys
import sysconfig
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
import numpy as np

from spdnas_backend.store import Locations, Store

SPDNAS = str(Path(sysconfig.get_path("scripts"), "spdnas"))
PATIENCE_SECONDS = 120
"""Only a test that has failed waits this long."""

SHORT = {"search": {"epochs": 2, "alpha_learning_rate": 0.01}, "train": {"epochs": 3}}
ENDLESS = {"search": {"epochs": 10_000, "alpha_learning_rate": 0.003}}


def wait_until(condition):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.1)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def npz(**arrays):
    buffer = io.BytesIO()
    np.savez(buffer, **arrays)
    return buffer.getvalue()


def covariances(samples=80, classes=("left", "right"), size=6, seed=0):
    """Matrices and labels. Each class has a strong channel of its own."""
    rng = np.random.default_rng(seed)
    labels = np.arange(samples) % len(classes)
    signals = rng.normal(size=(samples, size, 60))
    signals[np.arange(samples), labels] *= 4
    return {"X": signals @ signals.transpose(0, 2, 1) / 60, "y": np.array(classes)[labels]}


class Client(httpx.Client):
    def __init__(self, url):
        super().__init__(base_url=url, timeout=PATIENCE_SECONDS, trust_env=False)
        self.url = url

    def read(self, path, **query):
        return self.get(path, params=query).raise_for_status().json()

    def answers(self, path="/health"):
        try:
            return self.get(path).is_success
        except httpx.TransportError:
            return False

    def upload(self, content=None, name="data.npz", settings=None):
        form = {} if settings is None else {"settings": json.dumps(settings)}
        content = npz(**covariances()) if content is None else content
        return self.post("/datasets", files={"file": (name, content)}, data=form)

    def add_dataset(self, *args, **kwargs):
        response = self.upload(*args, **kwargs)
        assert response.status_code == 201, response.text
        return response.json()["id"]

    def submit(self, dataset_id, settings=SHORT, kind="search", **more):
        body = {"dataset_id": dataset_id, "settings": settings, **more}
        response = self.post(f"/jobs/{kind}", json=body)
        assert response.status_code == 202, response.text
        return response.json()["id"]

    def job(self, job_id):
        return self.read(f"/jobs/{job_id}")

    def ended(self, job_id):
        wait_until(lambda: self.job(job_id)["finished_at"])
        return self.job(job_id)

    def succeeded(self, job_id):
        """The result of a job that is expected to succeed."""
        job = self.ended(job_id)
        assert job["state"] == "succeeded", job["error"]
        return self.read(f"/jobs/{job_id}/result")

    def searching(self, job_id, attempt=1):
        """Wait until this attempt has finished an epoch."""

        def is_searching():
            job = self.job(job_id)
            assert job["finished_at"] is None, job
            return job["attempt"] == attempt and self.read(f"/jobs/{job_id}/metrics")["history"]

        wait_until(is_searching)

    def events(self, job_id, **headers):
        """The stream's events as (name, id, data)."""
        with self.stream("GET", f"/jobs/{job_id}/events", headers=headers) as response:
            assert response.headers["content-type"].startswith("text/event-stream")
            fields = {}
            for line in response.iter_lines():
                if line:
                    name, _, value = line.partition(": ")
                    fields[name] = value
                elif "data" in fields:
                    yield fields["event"], fields.get("id"), json.loads(fields["data"])
                    fields = {}


@contextmanager
def running(*command, **options):
    process = subprocess.Popen([str(part) for part in command], **options)
    try:
        yield process
    finally:
        process.terminate()
        process.wait(PATIENCE_SECONDS)


def running_module(*module, **options):
    return running(sys.executable, "-P", "-m", *module, **options)


@contextmanager
def api_alone(home, port=None, **environment):
    """The API with no worker, so that jobs stay queued."""
    Store(Locations.in_home(home)).migrate()
    port = port or free_port()
    arguments = f"--home={home}", "--host=127.0.0.1", f"--port={port}"
    with (
        running_module("spdnas_backend", *arguments, env=os.environ | environment),
        Client(f"http://127.0.0.1:{port}") as client,
    ):
        wait_until(client.answers)
        yield client


class Service:
    """`spdnas serve`, once it has printed its addresses."""

    def __init__(self, process):
        self.process = process
        self.printed = {}
        for line in process.stdout:
            if line.startswith("Press Ctrl-C"):
                break
            label, value = line.split(maxsplit=1)
            self.printed[label] = value.strip()
        self.dashboard = self.printed["Dashboard"]
        self.api = Client(self.printed["API"].removesuffix("/docs"))

    def processes(self, module=""):
        """The ids of this service's processes whose command line names `module`."""
        table, family = _process_table(), [self.process.pid]
        for member in family:
            family += [pid for pid, (parent, _) in table.items() if parent == member]
        return [pid for pid in family[1:] if re.search(module, table[pid][1])]

    def trainers(self):
        return self.processes(r"spdnas_worker\.trainer")

    def interrupt(self):
        """Ctrl-C, which a terminal sends to the whole process group."""
        os.killpg(self.process.pid, signal.SIGINT)
        return self.process.wait(PATIENCE_SECONDS)


@contextmanager
def serving(home, *options):
    command = SPDNAS, "serve", "--home", home, "--port", 0, "--dashboard-port", 0, *options
    with running(*command, stdout=subprocess.PIPE, text=True, start_new_session=True) as process:
        service = Service(process)
        with service.api, process.stdout:
            yield service


def alive(pids):
    return set(pids) & _process_table().keys()


def _process_table():
    """Parent and command line by process id, without zombies."""
    listing = subprocess.check_output(["ps", "-Aww", "-o", "pid=,ppid=,stat=,args="], text=True)
    rows = (line.split(maxsplit=3) for line in listing.splitlines())
    return {int(pid): (int(ppid), args) for pid, ppid, state, args in rows if state[0] != "Z"}
