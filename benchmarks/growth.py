"""How a search on simulated signals grows with ten times the samples, the steps or the channels."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from measuring import heading, report
from protocols import AUTO
from running import Run, spdnas

# Samples, channels and steps.
SHAPES = {
    "samples": ((19_000, 8, 52), (190_000, 8, 52)),
    "steps": ((600, 16, 500), (600, 16, 5000)),
    "channels": ((600, 30, 400), (600, 300, 400)),
}


def search(shape: tuple[int, int, int], folder: Path) -> Run:
    """Mixed sources in four classes. In each class, one source has a rhythm of its own."""
    (samples, channels, steps), rng = shape, np.random.default_rng(0)
    y, sources = np.arange(samples) % 4, rng.standard_normal(shape, np.float32)
    phases = 0.3 * (1 + y[:, None]) * np.arange(steps) + rng.uniform(0, 7, (samples, 1))
    sources[np.arange(samples), y] += 4 / steps**0.5 * np.sin(phases)
    mixing = np.eye(channels) + rng.normal(size=(channels, channels)) / (2 * channels**0.5)
    np.savez(folder / "data.npz", X=mixing.astype(np.float32) @ sources, y=y, sampling_rate=200)
    return spdnas("search", folder / "data.npz", settings=AUTO)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(SHAPES))
    heading("Ten times the data, on one core")
    for name in parser.parse_args().names:
        with TemporaryDirectory() as folder:
            few, many = (search(shape, Path(folder)) for shape in SHAPES[name])
        detail = f"{many.wall_seconds:.0f} against {few.wall_seconds:.0f} s"
        report(
            f"{name}: time", many.wall_seconds / few.wall_seconds, "×", at_most=12, detail=detail
        )
        for shape, run in zip(SHAPES[name], (few, many), strict=True):
            limit, label = 1 + 8 * np.prod(shape) / 1e9, "×".join(map(str, shape))
            detail = (
                f"{run.result.test.accuracy:.1%}, from {run.result.architecture.samples or 'all'}"
            )
            report(f"{label}: peak memory", run.peak_gigabytes, "GB", at_most=limit, detail=detail)


if __name__ == "__main__":
    main()
