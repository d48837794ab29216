"""A small search from a cold start, and on a warm service."""

import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

from measuring import heading, median_seconds, report
from service.deployments import Deployment
from service.harness import SPDNAS


def write_rhythms(path: Path) -> None:
    """200 samples of 8×256, whose classes differ in the strength of a rhythm."""
    rng, y = np.random.default_rng(0), np.arange(200) % 2
    X = rng.standard_normal((200, 8, 256), np.float32)
    X[:, 0] += (0.5 + 0.4 * y[:, None]) * np.sin(np.arange(256) / 2 + rng.uniform(0, 7, (200, 1)))
    np.savez(path, X=X, y=y, sampling_rate=128)


def cold(data: Path) -> None:
    commands = {
        "torch": [sys.executable, "-c", "import torch"],
        "search": [SPDNAS, "search", data, "--out", data.with_name("run")],
    }
    seconds = median_seconds(
        {
            name: lambda command=command: subprocess.run(command, check=True, capture_output=True)
            for name, command in commands.items()
        },
        0,
    )
    ratio, detail = seconds["search"] / seconds["torch"], "{search:.1f} against {torch:.1f} s"
    report(
        "The command, over importing torch", ratio, "×", at_most=3, detail=detail.format(**seconds)
    )


def warm(data: Path) -> None:
    with closing(Deployment(data.with_name("home"))) as site:
        api, waits, searches = site.start_api(stdout=subprocess.DEVNULL), [], []
        site.start_worker(threads=2, output=subprocess.DEVNULL)
        dataset = api.add_dataset(data.read_bytes())
        for seed in range(6):
            began, job = time.perf_counter(), api.submit(dataset, {"seed": seed})
            while not api.job(job)["finished_at"]:
                time.sleep(0.05)
            waits.append(time.perf_counter() - began)
            searches.append(api.succeeded(job)["timing"]["total_seconds"])
    extra = median(np.subtract(waits, searches)[1:])  # The first one warms the service up.
    detail = f"the search takes {median(searches[1:]):.1f} s"
    report("A job, beyond its search", extra, "s", at_most=1, detail=detail)


def main() -> None:
    heading("Starting")
    with TemporaryDirectory() as folder:
        write_rhythms(data := Path(folder, "rhythms.npz"))
        cold(data)
        warm(data)


if __name__ == "__main__":
    main()
