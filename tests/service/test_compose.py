"""docker-compose.yml without a Docker engine: its structure, and its commands as processes.

`make image-check` runs those commands in a container of the image, through `tests/image.sh`.
"""

import json
import os
import re
import shlex
import shutil
import site
import subprocess
import sys
from contextlib import ExitStack, closing
from pathlib import Path

import psutil
import pytest

from service.harness import PATIENCE_SECONDS, Client, free_port, npz, running, wait_until
from service.servers import Redis, program
from spdcore.data import Limits
from spdnas_backend.launcher.checks import check_access
from spdnas_backend.store import Config
from synthetic import rhythms

ROOT = Path(__file__).parents[2]
DOCKERFILE = (ROOT / "Dockerfile").read_text()
BUILT = ("migrate", "api", "worker", "dashboard")
CONTAINER = os.environ.get("SPDNAS_TEST_CONTAINER")


@pytest.fixture(scope="module")
def services():
    """As Compose resolves them when the user has set no variable."""
    command = program("docker-compose"), "--env-file", os.devnull, "config", "--format", "json"
    done = subprocess.run(command, cwd=ROOT, env={}, capture_output=True, check=True)
    assert done.stderr == b""
    return json.loads(done.stdout)["services"]


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The bin folder of an environment with the wheel, built from the image's context."""
    source, venv = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("venv")
    for name in re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.MULTILINE):
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, source / name)
    pip, offline = (sys.executable, "-m", "pip", "--quiet"), ("--no-deps", "--no-index")
    quickly = "--no-build-isolation", "--config-settings=cmake.build-type=None"  # No optimiser.
    quickly += ("--config-settings=cmake.define.SPDNAS_THIS_MACHINE=ON",)
    subprocess.run([*pip, "wheel", *offline, *quickly, "."], cwd=source, check=True)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    (wheel,) = source.glob("*.whl")
    subprocess.run([*pip, "--python", venv, "install", *offline, wheel], check=True)
    # The dependencies are borrowed. A folder named in a .pth file brings no editable install along.
    (packages,) = venv.glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text("\n".join(site.getsitepackages()))
    return venv / "bin"


def test_only_the_api_and_the_dashboard_are_published_and_only_on_loopback(services):
    ports = [(name, port) for name in services for port in services[name].get("ports", [])]
    assert [(name, port["host_ip"], port["published"]) for name, port in ports] == [
        ("api", "127.0.0.1", "8000"),
        ("dashboard", "127.0.0.1", "8501"),
    ]
    for name, port in ports:
        assert services[name]["command"][-4:] == [
            "--host",
            "0.0.0.0",
            "--port",
            str(port["target"]),
        ]


def test_the_services_find_each_other(services, monkeypatch, tmp_path):
    for variable, value in services["api"]["environment"].items():
        monkeypatch.setenv(variable, value)
    config = Config(home=tmp_path)
    check_access(config, "0.0.0.0")
    url = "postgresql://{POSTGRES_USER}:{POSTGRES_PASSWORD}@postgres:5432/{POSTGRES_DB}"
    assert config.database_url == url.format(**services["postgres"]["environment"])
    assert config.broker_url == "redis://redis:6379/0"
    assert "http://api:8000" in services["dashboard"]["command"]
    assert config.allowed_hosts == ("api",)
    for name in ("migrate", "api", "worker"):
        (volume,) = services[name]["volumes"]
        assert (volume["type"], volume["source"], volume["target"]) == (
            "volume",
            "files",
            config.files,
        )
    assert services["postgres"]["volumes"][0]["type"] == "volume"


def test_the_services_start_in_order_and_workers_can_be_scaled(services):
    for name, service in services.items():
        assert "container_name" not in service
        assert ("healthcheck" in service) == (name != "migrate")
        for other, need in service.get("depends_on", {}).items():
            wanted = "service_completed_successfully" if other == "migrate" else "service_healthy"
            assert need["condition"] == wanted
    assert {services[name]["build"]["context"] for name in BUILT} == {str(ROOT)}
    assert {services[name]["pull_policy"] for name in BUILT} == {"build"}
    assert all("migrate" in services[name]["depends_on"] for name in ("api", "worker"))
    assert re.findall(r"^USER (.+)", DOCKERFILE, re.MULTILINE) == ["spdnas"]


def test_each_command_and_health_check_runs_as_installed(
    services, request, postgres_server, tmp_path
):
    def here(text):
        """With the containers' addresses and folders replaced by the test's own."""
        return re.sub("|".join(map(re.escape, places)), lambda found: places[found[0]], text)

    def as_process(name, command):
        variables = {k: here(v) for k, v in services[name].get("environment", {}).items()}
        command = list(map(here, command))
        if CONTAINER and name in BUILT:
            buildah = shlex.split(os.environ["SPDNAS_TEST_BUILDAH"])
            given = [f"--env={key}={value}" for key, value in variables.items()]
            return [*buildah, "run", *given, CONTAINER, "--", *command], {}
        variables["PATH"] = os.pathsep.join([*map(str, tools), os.environ["PATH"]])
        return command, {"env": variables, "cwd": tmp_path}

    def start(name):
        command, options = as_process(name, services[name]["command"])
        return stack.enter_context(running(*command, **options))

    def is_healthy(name):
        command, options = as_process(name, services[name]["healthcheck"]["test"][1:])
        return subprocess.run(command, capture_output=True, **options).returncode == 0

    tools, api_port = [Path(program("initdb")).parent], free_port()
    if not CONTAINER:
        tools.insert(0, request.getfixturevalue("installed"))
    with ExitStack() as stack:
        redis = stack.enter_context(closing(Redis()))
        places = {
            services["api"]["environment"]["SPDNAS_DATABASE_URL"]: postgres_server.new_database(),
            "redis://redis:6379/0": redis.url,
            "http://api:8000": f"http://127.0.0.1:{api_port}",
            "0.0.0.0": "127.0.0.1",
            "5432": str(postgres_server.port),
            "6379": str(redis.port),
            "8000": str(api_port),
            "8501": str(free_port()),
        }
        if CONTAINER:
            command, _ = as_process("api", ["id", "--user", "--name"])
            assert subprocess.check_output(command, text=True) == "spdnas\n"
        else:
            places |= {"/files": str(tmp_path / "files"), "/tmp/alive": str(tmp_path / "alive")}
        assert [name for name in services if name != "migrate" and is_healthy(name)] == [
            "postgres",
            "redis",
        ]
        assert start("migrate").wait() == 0
        processes = [start(name) for name in ("api", "worker", "worker", "dashboard")]
        api = stack.enter_context(Client(places["http://api:8000"]))
        wait_until(lambda: api.answers() and api.read("/health")["workers"] == 2)
        wait_until(lambda: all(map(is_healthy, ("api", "worker", "dashboard"))))

        tiny = {"race": {"trials": 2}, "search": {"epochs": 1}, "train": {"epochs": 1}}
        tiny |= {"baselines": "none", "views": {"kinds": ["peaks"]}}
        result = api.succeeded(api.submit(api.add_dataset(npz(**rhythms())), tiny))
        assert result["test"]["accuracy"] > 0.9
        assert result["runtime"]["kernels"].startswith("native")
        assert result["runtime"]["threads"] == 2
        # Docker passes SIGTERM on to the command, where buildah would kill it.
        for process in processes if CONTAINER else ():
            below = psutil.Process(process.pid).children(recursive=True)
            next(child for child in below if "python" in child.exe()).terminate()
            process.wait(PATIENCE_SECONDS)
    assert [process.returncode for process in processes[:3]] == [0] * 3


def test_the_wheel_holds_every_file_of_the_packages(installed):
    (packages,) = installed.parent.glob("lib/*/site-packages")
    for package in ROOT.glob("*/spd*/__init__.py"):
        for path in package.parent.rglob("*.*"):
            if path.suffix not in (".pyc", ".so"):
                assert (packages / path.relative_to(package.parents[1])).exists()
    command = installed / "python", "-P", "-c", "import spdnas_backend as b; print(b.__file__)"
    assert subprocess.check_output(command, text=True).startswith(str(packages))


def test_every_limit_reaches_the_services():
    names = [*Limits.__dataclass_fields__, *Config.model_fields]
    given = {f"SPDNAS_{name.upper()}": "77" for name in names if re.match("max_|.*_seconds", name)}
    command = program("docker-compose"), "--env-file", os.devnull, "config", "--format", "json"
    done = subprocess.run(command, cwd=ROOT, env=given, capture_output=True, check=True)

    assert len(given) > 8
    for name in BUILT:
        assert json.loads(done.stdout)["services"][name]["environment"].items() >= given.items()
