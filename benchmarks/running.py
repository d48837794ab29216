"""Whole runs of the `spdnas` command, each in a process of its own."""

import os
import subprocess
import sys
import time
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from spdcore.spec import MODEL_FILE, RESULT_FILE, Result

REAL_PART = {"data.real_part": "true"}

# A process starts with its parent's peak memory, so a small one stands between and measures.
_MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
_BYTES_PER_UNIT = 1 if sys.platform == "darwin" else 1024


class Run(NamedTuple):
    result: Result
    wall_seconds: float
    peak_gigabytes: float
    model_megabytes: float


def spdnas(
    *arguments: object,
    settings: dict[str, object] | None = None,
    threads: int = 1,
    keep: Path | None = None,
) -> Run:
    """By default under the `paper` preset, and with no baseline to add to the time."""
    settings = {"preset": "paper", "baselines": "none"} | (settings or {})
    assignments = [f"--set={key}={value}" for key, value in settings.items()]
    with nullcontext(keep) if keep else TemporaryDirectory() as out:
        command = [Path(sys.executable).with_name("spdnas"), *arguments, *assignments]
        command += [f"--threads={threads}", f"--out={out}"]
        started = time.perf_counter()
        done = subprocess.run(
            [sys.executable, "-c", _MEASURE, *map(str, command)], capture_output=True, text=True
        )
        seconds = time.perf_counter() - started
        if done.returncode:
            raise SystemExit(done.stderr)
        result = Result.model_validate_json((Path(out) / RESULT_FILE).read_bytes())
        size = (Path(out) / MODEL_FILE).stat().st_size
    return Run(result, seconds, int(done.stdout) * _BYTES_PER_UNIT / 1e9, size / 1e6)


def benchmark_data() -> Path:
    if "SPDNAS_DATA" not in os.environ:
        print("Skipped: set SPDNAS_DATA to the folder of the benchmark data.")
        raise SystemExit(0)
    return Path(os.environ["SPDNAS_DATA"])


def make_radar(folder: Path) -> Path:
    """The radar benchmark: 3,000 simulated complex returns with a split of their own."""
    path = folder / "radar.npz"
    subprocess.run([sys.executable, benchmark_data() / "make_radar.py", path], check=True)
    return path


def exo_with_test_subjects(folder: Path) -> Path:
    """ssvep_exo with subjects 4, 8 and 12 held out."""
    path = folder / "ssvep_exo.npz"
    with np.load(benchmark_data() / path.name) as arrays:
        np.savez(path, split=np.where(arrays["groups"] % 4 == 0, "test", "train"), **arrays)
    return path
