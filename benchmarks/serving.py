"""One window in process, by WebSocket and by HTTP, with the client and the API on one core."""

import argparse
import itertools
import json
import os
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from subprocess import DEVNULL
from tempfile import TemporaryDirectory

import numpy as np
import torch

from measuring import heading, median_seconds, report
from protocols import AUTO, PROTOCOLS
from running import spdnas
from service.deployments import Deployment
from service.harness import Client
from spdcore import load
from spdcore.spec import MODEL_FILE

MOST_EXTRA_MS, WINDOWS = 5, 200


def measure(api: Client, model_file: Path, X: np.ndarray, seconds: float) -> None:
    model = load(model_file)
    hop = model.stream(1).window_seconds
    stream, windows = model.stream(hop), itertools.cycle(X)
    route = f"/models/{api.add_model(model_file.read_bytes()).raise_for_status().json()['id']}"
    with (
        api.socket(f"{route}/stream", hop=hop, channels=X.shape[1]) as socket,
        closing(HTTPConnection(api.base_url.host, api.base_url.port)) as http,
    ):
        socket.recv()

        def by_socket(chunk: str | bytes) -> None:
            socket.send(chunk)
            (_,) = json.loads(socket.recv())["answers"]

        def by_http() -> None:
            body = json.dumps({"X": [next(windows).tolist()]}).encode()
            http.request("POST", f"{route}/predict", body, {"Content-Type": "application/json"})
            (_,) = json.load(http.getresponse())["labels"]

        ways = {
            "in process": lambda: stream.push(next(windows)),
            "by WebSocket, binary": lambda: by_socket(next(windows).astype("<f4").tobytes()),
            "by WebSocket, JSON": lambda: by_socket(json.dumps(next(windows).tolist())),
            "by HTTP, JSON": by_http,
        }
        times = {way: 1000 * taken for way, taken in median_seconds(ways, seconds).items()}
    report("a window in process", alone := times.pop("in process"), "ms")
    for way, taken in times.items():
        detail = f"{taken:.1f} ms in all"
        report(f"more than that {way}", taken - alone, "ms", at_most=MOST_EXTRA_MS, detail=detail)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--run", type=Path, help="A run's folder. By default it searches the data.")
    parser.add_argument("--data", type=Path, help="An .npz of its windows. By default `gestures`.")
    parser.add_argument("--seconds", type=float, default=20)
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        data = options.data or next(PROTOCOLS["gestures"](Path(scratch)))[0]
        if not (run := options.run or Path(scratch, "run")).exists():
            spdnas("search", data, settings=AUTO, keep=run)
        X = np.load(data)["X"][-WINDOWS:]
        if hasattr(os, "sched_setaffinity"):  # The API and its readers inherit it.
            os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
        torch.set_num_threads(1)
        heading(f"Serving {data.stem}")
        with closing(Deployment(Path(scratch, "home"))) as site:
            measure(site.start_api(stdout=DEVNULL), run / MODEL_FILE, X, options.seconds)


if __name__ == "__main__":
    main()
