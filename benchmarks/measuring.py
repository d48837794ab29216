"""Timing, and the table of figures against targets that every benchmark prints."""

import platform
import statistics
import time
from collections.abc import Callable, Mapping
from pathlib import Path

import torch

from spdcore.linalg import backend


def median_seconds(work: Mapping[str, Callable[[], object]], seconds: float) -> dict[str, float]:
    """Times the calls in turns, so that a change in the machine's speed hits them all alike."""
    for call in work.values():
        call()
    samples: dict[str, list[float]] = {name: [] for name in work}
    deadline, rounds = time.perf_counter() + seconds, 0
    while rounds < 5 or time.perf_counter() < deadline:
        rounds += 1
        for name, call in work.items():
            started = time.perf_counter()
            call()
            samples[name].append(time.perf_counter() - started)
    return {name: statistics.median(times) for name, times in samples.items()}


def spd_batch(*shape: int, dtype: torch.dtype = torch.float64) -> torch.Tensor:
    """Sample covariances (*shape, shape[-1]) of white noise, from 3n observations each."""
    noise = torch.randn(*shape, 3 * shape[-1], dtype=torch.float64)
    return (noise @ noise.mT / noise.shape[-1]).to(dtype)


def heading(title: str) -> None:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    names = [line.partition(": ")[2] for line in lines if line.startswith("model name")]
    processor = names[0] if names else platform.processor()
    print(f"\n## {title} ({processor}, torch {torch.__version__}, {backend()})\n", flush=True)


def report(
    label: str,
    value: float,
    unit: str,
    *,
    at_most: float | None = None,
    at_least: float | None = None,
    detail: str = "",
) -> None:
    verdict = ""
    if at_most is not None:
        verdict = f"at most {at_most:g}: {'met' if value <= at_most else 'MISSED'}"
    if at_least is not None:
        verdict = f"at least {at_least:g}: {'met' if value >= at_least else 'MISSED'}"
    print(f"{label:<52}{value:>9.3f} {unit:<4}{verdict:<24}{detail}", flush=True)
