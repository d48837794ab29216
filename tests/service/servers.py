"""Postgres, Redis, S3 and a small disk, each the tests' own."""

import json
import os
import secrets
import shutil
import signal
import subprocess
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psycopg
import pytest
import redis

from service.harness import PATIENCE_SECONDS, Client, free_port, kill_outright, running, wait_until

_QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def lacking(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def program(name):
    debians = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True)
    path = os.pathsep.join([os.environ["PATH"], *debians])
    return shutil.which(name, path=path) or lacking(f"there is no {name} on PATH")


class _Server:
    def __init__(self, command, stop_signal, **options):
        self._command, self._stop_signal, self._options = command, stop_signal, options
        self.start()

    def start(self):
        self._process = subprocess.Popen(map(str, self._command), **_QUIET, **self._options)

        def is_up():
            assert self._process.poll() is None, f"{self._command[0]} did not start"
            with suppress(psycopg.OperationalError, redis.RedisError):
                return self._answers()

        wait_until(is_up)

    def close(self):
        self._process.send_signal(self._stop_signal)
        self._process.wait(PATIENCE_SECONDS)

    def kill(self):
        kill_outright(self._process.pid)
        self._process.wait()


class Postgres(_Server):
    def __init__(self):
        initdb, postgres, self.port = program("initdb"), program("postgres"), free_port()
        self._folder = TemporaryDirectory(prefix="spdnas-postgres-")
        folder = self._folder.name
        options = {"cwd": folder}
        if os.geteuid() == 0:  # Postgres refuses to run as root.
            options["user"] = "nobody"
            shutil.chown(folder, "nobody")
        setup = "--username=spdnas", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync"
        subprocess.run([initdb, *setup, folder], check=True, **_QUIET, **options)
        command = postgres, "-D", folder, "-h", "127.0.0.1", "-p", self.port, "-k", ""
        super().__init__(command, signal.SIGINT, **options)

    def _url(self, database):
        return f"postgresql://spdnas@127.0.0.1:{self.port}/{database}"

    def _answers(self):
        psycopg.connect(self._url("postgres")).close()
        return True

    def new_database(self):
        name = f"test_{secrets.token_hex(4)}"
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self._url(name)


class Redis(_Server):
    def __init__(self):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self._folder = TemporaryDirectory(prefix="spdnas-redis-")
        command = program("redis-server"), "--bind", "127.0.0.1", "--port", self.port, "--save", ""
        super().__init__(command, signal.SIGTERM, cwd=self._folder.name)

    def _answers(self):
        with redis.Redis.from_url(self.url) as client:
            return client.ping()

    def wipe(self):
        with redis.Redis.from_url(self.url) as client:
            client.flushall()


@contextmanager
def s3_server(folder):
    """SeaweedFS. Gives its process, and the variables that lead a client to it and nowhere else."""
    key, secret, port = "tests", secrets.token_hex(16), free_port()
    credentials = [{"accessKey": key, "secretKey": secret}]
    identity = {"name": key, "credentials": credentials, "actions": ["Admin", "Read", "Write"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    ports = [f"-{part}.port" for part in ("master", "volume", "filer")]
    ports += [f"-{part}.port.grpc" for part in ("master", "volume", "filer", "s3")]
    command = [
        *(program("weed"), "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"),
        *("-master.telemetry=false", "-master.peers=none", "-master.volumeSizeLimitMB=64"),
        *("-volume.max=32", "-volume.minFreeSpace=0"),
        *("-s3", "-s3.config=s3.json", f"-s3.port={port}", "-s3.port.iceberg=0"),
        *(f"{option}={free_port()}" for option in ports),
    ]
    variables = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_ENDPOINT_URL_S3": f"http://127.0.0.1:{port}",
        "AWS_ACCESS_KEY_ID": key,
        "AWS_SECRET_ACCESS_KEY": secret,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_MAX_ATTEMPTS": "1",
        "no_proxy": "127.0.0.1",
    }
    with ExitStack() as stack:
        process = stack.enter_context(running(*command, cwd=folder, **_QUIET))
        stack.callback(process.kill)  # Its orderly stop takes ten seconds.
        client = stack.enter_context(Client(variables["AWS_ENDPOINT_URL"]))
        wait_until(lambda: client.answers("/status"))
        yield process, variables


class SmallDisk:
    """A real file system of a few megabytes at `path`, for commands that start with `within`."""

    def __init__(self, path, megabytes):
        path.mkdir()
        script = f'mount -t tmpfs -o size={megabytes}m tmpfs "$0" && echo mounted && exec cat'
        command = program("unshare"), "--user", "--map-root-user", "--mount", "sh", "-c", script
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self._holder = subprocess.Popen([*command, path], **pipes)
        if not self._holder.stdout.readline():
            lacking("this user may not mount a file system in a namespace")
        self.path = path
        self.from_outside = Path(f"/proc/{self._holder.pid}/root{path}")
        self.within = (
            "nsenter",
            f"--target={self._holder.pid}",
            "-U",
            "-m",
            "--preserve-credentials",
        )

    @contextmanager
    def full(self):
        filler = self.from_outside / "filler"
        with filler.open("wb", buffering=0) as file, suppress(OSError):
            while True:
                file.write(bytes(2**16))
        try:
            yield
        finally:
            filler.unlink()

    def files(self, folder):
        return [path for path in (self.from_outside / folder).rglob("*") if path.is_file()]

    def close(self):
        self._holder.communicate()
