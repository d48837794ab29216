"""Test accuracy of the `auto` preset and its baselines: 120 s a fold on two cores, one seed."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from measuring import heading, report
from protocols import PROTOCOLS, pooled_accuracy
from running import Run, spdnas

TARGETS = {"exo": 65, "exo_recentred": 75, "one_actor": 73, "radar": 94.5, "vowels": 98}


def measure(name: str, budget: float) -> None:
    with TemporaryDirectory() as folder:
        runs = [
            spdnas("search", path, f"--budget={budget}", settings=settings, threads=2)
            for path, settings in PROTOCOLS[name](Path(folder))
        ]
    results = [run.result for run in runs]
    folds = ", ".join(f"{r.test.accuracy:.1%} ({r.returned}, {r.parameters})" for r in results)
    accuracy = pooled_accuracy(results)
    report(f"{name}: returned", accuracy, "%", at_least=TARGETS.get(name), detail=folds)
    for row in sorted({row.name for result in results for row in result.leaderboard}):
        report(f"{name}: {row}", pooled_accuracy(results, row), "%")
    report_time(name, runs, budget)
    for notice in {n for r in results for n in r.notices if "did best" in n or "lacks" in n}:
        print(f"  {notice}")


def report_time(name: str, runs: list[Run], budget: float) -> None:
    seconds = [run.wall_seconds for run in runs]
    trials = [len({trial.number for trial in run.result.trials}) for run in runs]
    detail = f"shortest {min(seconds):.0f} s; {min(trials)} to {max(trials)} networks tried"
    limit = budget + max(5, budget / 10)
    report(f"{name}: longest run", max(seconds), "s", at_most=limit, detail=detail)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(TARGETS), help=", ".join(PROTOCOLS))
    parser.add_argument("--budget", type=float, default=120)
    arguments = parser.parse_args()
    heading(f"Accuracy of the auto preset, {arguments.budget:g} s a fold")
    for name in arguments.names:
        measure(name, arguments.budget)


if __name__ == "__main__":
    main()
