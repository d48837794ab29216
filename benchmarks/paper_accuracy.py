"""Test accuracy of the `paper` preset with its defaults, on real data. One seed."""

from pathlib import Path
from tempfile import TemporaryDirectory

from measuring import heading, report
from running import benchmark_data, exo_with_test_subjects, spdnas


def measure(label: str, at_least: float, *arguments: object) -> None:
    run = spdnas(*arguments, threads=2)
    low, high = (100 * bound for bound in run.result.test.accuracy_interval)
    detail = (
        f"interval {low:.1f} to {high:.1f}, {run.result.parameters} parameters, "
        f"{run.result.runtime.dtype}, {run.wall_seconds:.0f} s"
    )
    report(label, 100 * run.result.test.accuracy, "%", at_least=at_least, detail=detail)


def main() -> None:
    heading("Accuracy of the paper preset")
    data = benchmark_data()
    with TemporaryDirectory() as folder:
        measure("ssvep_exo, search", 60, "search", exo_with_test_subjects(Path(folder)))
    measure("japanese_vowels, search", 95, "search", data / "japanese_vowels.npz")
    measure("hdm05_11, published cell", 90, "train", data / "hdm05_11.npz", "--architecture=hdm05")


if __name__ == "__main__":
    main()
