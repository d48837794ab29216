"""Peak memory of whole runs, and how time and memory grow with the data."""

import statistics
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch

from measuring import heading, report, spd_batch
from running import Run, spdnas


def write_data(folder: Path, samples: int, size: int, classes: int) -> Path:
    blocks = [spd_batch(50, size, dtype=torch.float32) for _ in range(samples // 50)]
    path = folder / f"{samples}x{size}.npz"
    np.savez(path, X=torch.cat(blocks).numpy(), y=np.arange(samples) % classes)
    return path


def search(path: Path, epochs: int, order: int) -> Run:
    settings = {"search.epochs": epochs, "search.order": order, "train.epochs": 1}
    return spdnas("search", path, settings=settings)


def epoch_seconds(run: Run) -> float:
    return statistics.fmean(r.seconds for r in run.result.history if r.phase == "search")


def search_memory(folder: Path) -> None:
    # The numbers of samples and classes are those of the paper's two data sets, rounded.
    for samples, size, classes, limit in [(3000, 20, 3, 0.8), (2100, 93, 117, 1.5)]:
        path = write_data(folder, samples, size, classes)
        run = spdnas("search", path, "--budget=20", settings={"search.order": 2})
        detail = f"{run.result.timing.search_steps} second-order steps"
        label = f"Peak memory of a search, {samples} of {size}×{size}"
        report(label, run.peak_gigabytes, "GB", at_most=limit, detail=detail)


def tenfold_data(folder: Path) -> None:
    few, many = (write_data(folder, samples, 20, 3) for samples in (3000, 30_000))
    # Equally many steps, and in turns, so that the machine's load hits both alike.
    pairs = [(search(few, epochs=10, order=1), search(many, epochs=1, order=1)) for _ in range(3)]
    ratios = sorted(epoch_seconds(large) / epoch_seconds(small) for small, large in pairs)
    detail = f"from {ratios[0]:.1f} to {ratios[-1]:.1f}"
    ratio = statistics.median(ratios)
    report("Ten times the samples: time per search epoch", ratio, "×", at_most=11, detail=detail)
    added = round((many.stat().st_size - few.stat().st_size) / 1e6, 1)
    growth = statistics.median(
        1e3 * (large.peak_gigabytes - small.peak_gigabytes) for small, large in pairs
    )
    report("Ten times the samples: added memory", growth, "MB", at_most=added)


def large_matrices(folder: Path) -> None:
    path = write_data(folder, 200, 400, 7)
    run = spdnas("train", path, "--architecture=hdm05", settings={"train.epochs": 2}, threads=2)
    detail = f"{run.result.timing.train_seconds / 10:.1f} s a step of 30 on two threads"
    report(
        "Peak memory of training, 200 of 400×400",
        run.peak_gigabytes,
        "GB",
        at_most=4,
        detail=detail,
    )


def main() -> None:
    heading("Memory and scaling")
    torch.manual_seed(0)
    with TemporaryDirectory() as folder:
        for measure in (search_memory, tenfold_data, large_matrices):
            measure(Path(folder))


if __name__ == "__main__":
    main()
