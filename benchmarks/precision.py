"""Whether float32 scores as float64 does: a published cell on each data set, over several seeds."""

import statistics
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from measuring import heading, report
from running import REAL_PART, benchmark_data, exo_with_test_subjects, make_radar, spdnas

SEEDS = range(3)


def compare(data: Path, cell: str, settings: dict[str, object]) -> None:
    def accuracies(dtype: str) -> list[float]:
        options = settings | {"dtype": dtype}
        results = [
            spdnas(
                "train", data, f"--architecture={cell}", f"--seed={seed}", settings=options
            ).result
            for seed in SEEDS
        ]
        if any(result.runtime.dtype != dtype for result in results):
            print(f"{data.stem}: some float32 runs moved to float64")
        return [100 * result.test.accuracy for result in results]

    with ThreadPoolExecutor() as pool:
        single, double = pool.map(accuracies, ["float32", "float64"])
    detail = " against ".join(
        f"{statistics.mean(scores):.1f} ± {statistics.stdev(scores):.1f}"
        for scores in (single, double)
    )
    gap = abs(statistics.mean(single) - statistics.mean(double))
    noise = round(statistics.stdev(double), 2)
    report(f"{data.stem}: float32 from float64, points", gap, "", at_most=noise, detail=detail)


def main() -> None:
    heading("float32 against float64")
    data = benchmark_data()
    with TemporaryDirectory() as folder:
        compare(exo_with_test_subjects(Path(folder)), "radar", {"train.epochs": 30})
        compare(data / "ssvep_exo_signals.npz", "radar", {"train.epochs": 30})
        compare(data / "japanese_vowels.npz", "radar", {"train.epochs": 30})
        compare(data / "hdm05_11.npz", "hdm05", {"train.epochs": 10})
        compare(make_radar(Path(folder)), "radar", REAL_PART | {"train.epochs": 10})


if __name__ == "__main__":
    main()
