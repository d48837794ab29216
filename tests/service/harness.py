"""Real service processes on free loopback ports, and a client for them."""

import io
import json
import os
import secrets
import signal
import socket
import subprocess
import sys
import sysconfig
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import numpy as np
import psutil
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from spdnas_backend.store import Config

# Tests must never reach the deployment that a developer's shell points at.
for _field in Config.model_fields:
    os.environ.pop(f"SPDNAS_{_field.upper()}", None)

SPDNAS = str(Path(sysconfig.get_path("scripts"), "spdnas"))
PATIENCE_SECONDS = 300
"""Only a test that has failed waits this long."""

PLAIN = {"preset": "paper", "baselines": "none"}
SHORT = PLAIN | {"search": {"epochs": 2, "alpha_learning_rate": 0.01}, "train": {"epochs": 3}}
ENDLESS = PLAIN | {"search": {"epochs": 10_000, "alpha_learning_rate": 0.003}}
TOKEN = "a-token-for-the-tests-only"
MISHAPS = {"PYTHONPATH": str(Path(__file__).with_name("mishaps"))}

_given_ports = set()


def wait_until(condition, longest_pause=0.4):
    """The first true value of `condition()`."""
    started = time.monotonic()
    while not (value := condition()):
        waited = time.monotonic() - started
        assert waited < PATIENCE_SECONDS, "gave up waiting"
        time.sleep(min(0.1 + waited / 10, longest_pause))  # Asking takes the cores' time too.
    return value


def assert_refused(response, status, *words):
    assert response.status_code == status, response.text
    for word in words:
        assert word in response.json()["detail"]


def free_port():
    """Below the range that the system gives to connections, so it stays free over a restart."""
    while True:
        port = secrets.choice(range(20_000, 32_000))
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            if port not in _given_ports:
                _given_ports.add(port)
                return port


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


def diagnosis(people=40, each=5, seed=0):
    """Matrices of people with one label. Nothing names `who` as the people, and the two classes
    were recorded on different days."""
    rng, who = np.random.default_rng(seed), np.arange(people).repeat(each)
    signals = rng.normal(size=(len(who), 4, 60)) * rng.uniform(0.9, 1.1, (people, 4, 1))[who]
    signals[who % 2 == 1, 0] *= 1.3
    return {
        "X": signals @ signals.transpose(0, 2, 1) / 60,
        "y": np.array(["control", "**ill** <b>"])[who % 2],
        "who": np.char.add("=p", rng.permutation(people).astype(str))[who],
        "day": np.array(["monday", "friday"])[who % 2],
    }


class Client(httpx.Client):
    def __init__(self, url):
        super().__init__(base_url=url, timeout=PATIENCE_SECONDS, trust_env=False)
        self.url = url

    def read(self, path, **query):
        return self.get(path, params=query).raise_for_status().json()

    def socket(self, path, headers=None, **query):
        """A WebSocket to this server."""
        url = httpx.URL(self.url).copy_with(scheme="ws", path=path).copy_merge_params(query)
        return connect(
            str(url), additional_headers=headers, proxy=None, open_timeout=PATIENCE_SECONDS
        )

    def socket_refusal(self, path, headers=None, **query):
        """The response with which the server turns a WebSocket down."""
        try:
            with self.socket(path, headers, **query):
                raise AssertionError("the WebSocket was accepted")
        except InvalidStatus as error:
            return httpx.Response(error.response.status_code, content=bytes(error.response.body))

    def add_model(self, content, name="model.safetensors"):
        return self.post("/models", files={"file": (name, content)})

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

    def log(self, job_id):
        return self.get(f"/jobs/{job_id}/log").raise_for_status().text

    def history(self, job_id):
        return self.read(f"/jobs/{job_id}/metrics")["history"]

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
            return job["attempt"] == attempt and self.history(job_id)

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
    port = port or free_port()
    with (
        running(SPDNAS, "api", "--home", home, "--port", port, env=os.environ | environment),
        Client(f"http://127.0.0.1:{port}") as client,
    ):
        wait_until(client.answers)
        yield client


@contextmanager
def dashboard_of(api_port, *options, port=None, **environment):
    port = port or free_port()
    options = f"--api=http://127.0.0.1:{api_port}", "--host=127.0.0.1", f"--port={port}", *options
    with (
        running_module("spdnas_dashboard", *options, env=os.environ | environment),
        Client(f"http://127.0.0.1:{port}") as site,
    ):
        wait_until(lambda: site.answers("/_stcore/health"))
        yield site


class Service:
    """`spdnas serve`, once it has printed its addresses."""

    def __init__(self, process, home):
        self.process, self.home = process, home
        self.printed = {}
        for line in process.stdout:
            if line.startswith("Press Ctrl-C"):
                break
            label, value = line.split(maxsplit=1)
            self.printed[label] = value.strip()
        self.dashboard = self.printed["Dashboard"]
        self.api = Client(self.printed["API"].removesuffix("/docs"))

    def processes(self, module=""):
        return descendants(self.process.pid, module)

    def trainers(self):
        return trainers_of(self.process.pid)

    @contextmanager
    def frozen(self, module):
        """Its processes of this module stand still, so that no browser is too slow to see them."""
        signal_all(pids := self.processes(module), signal.SIGSTOP)
        try:
            yield
        finally:
            signal_all(pids, signal.SIGCONT)

    def interrupt(self):
        """Ctrl-C, which a terminal sends to the whole process group."""
        os.killpg(self.process.pid, signal.SIGINT)
        return self.process.wait(PATIENCE_SECONDS)


@contextmanager
def serving(home, *options, **environment):
    command = SPDNAS, "serve", "--home", home, "--port", 0, "--dashboard-port", 0, *options
    piped = {"stdout": subprocess.PIPE, "text": True, "start_new_session": True}
    with running(*command, env=os.environ | environment, **piped) as process:
        service = Service(process, home)
        with service.api, process.stdout:
            yield service


def alive(pids):
    return {pid for pid in pids if _command_line(pid)}


def descendants(pid, word=""):
    """The ids of the processes below `pid` that have `word` in their command line."""
    family = alive(child.pid for child in psutil.Process(pid).children(recursive=True))
    return [member for member in family if word in _command_line(member)]


def trainers_of(pid):
    """Trainers have the command line of the process that they were forked from."""
    forks = descendants(pid, "forkserver")
    return [trainer for fork in forks for trainer in _children(fork) if trainer in forks]


def signal_all(pids, number):
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, number)


def kill_outright(pid):
    """kill -9 of a process and all below it. None of them gets to see another die."""
    family = [pid, *descendants(pid)]
    signal_all(family, signal.SIGSTOP)
    signal_all(family, signal.SIGKILL)
    wait_until(lambda: not alive(family))


def _children(pid):
    with suppress(psutil.NoSuchProcess):
        return [child.pid for child in psutil.Process(pid).children()]
    return []


def _command_line(pid):
    """Empty for a process that has ended."""
    with suppress(psutil.NoSuchProcess):
        return " ".join(psutil.Process(pid).cmdline())
    return ""
