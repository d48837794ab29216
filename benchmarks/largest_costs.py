"""The search's largest costs at their usual sizes, as shares of what one core can do."""

import math

import numpy as np
import torch

from measuring import heading, median_seconds, report, spd_batch
from spdcore.linalg import Triangle, moments, ridge_solver, tangent_entries
from spdcore.running import use_threads


def main() -> None:
    heading("The largest costs, on one core")
    use_threads(1)
    square, points = torch.randn(1024, 1024), torch.randn(1000, 200) / 20
    distances = [Triangle.of_squared_distances(points) for _ in range(40)]
    kernel, rows = Triangle.weighted_sum(distances[:1], [-1], True), np.arange(750)
    matrices, eye = spd_batch(256, 1, 32, dtype=torch.float32), torch.eye(32)
    signals, long = torch.randn(32, 1, 32, 256), torch.randn(2**25)
    # Each call's floating-point operations. A logarithm has a congruence and two-sided reflections.
    products = {
        "Matrix product": (lambda: square @ square, 2 * 1024**3),
        "Cholesky factor, 750 of 1,000 samples": (
            lambda: ridge_solver(kernel, rows, torch.ones(1000)),
            750**3 / 3,
        ),
        "Matrix logarithms, 32×32": (
            lambda: tangent_entries(matrices, eye, 0.01, torch.ones(32, 32)),
            256 * (3 + 4 / 3 + 8 / 3) * 32**3,
        ),
        "Covariances, 32×256": (lambda: moments(signals, centre=True), 32 * 32 * 33 * 256),
        "Fourier transforms, 512 steps": (
            lambda: torch.fft.rfft(signals, 512),
            32 * 32 * 2.5 * 512 * math.log2(512),
        ),
    }
    # Each call's bytes.
    streams = {
        "Sum of an array": (long.sum, long.nbytes),
        "Weighted sum of 40 views' distances": (
            lambda: Triangle.weighted_sum(distances, [0.1] * 40),
            40 * kernel.values.nbytes,
        ),
    }
    for work, unit in ((products, "GFLOP/s"), (streams, "GB/s")):
        seconds = median_seconds({name: call for name, (call, _) in work.items()}, 2)
        rates = {name: amount / seconds[name] / 1e9 for name, (_, amount) in work.items()}
        peak = next(iter(rates.values()))
        for name, rate in rates.items():
            report(name, 100 * rate / peak, "%", detail=f"{rate:.1f} {unit}")


if __name__ == "__main__":
    main()
