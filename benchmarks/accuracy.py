"""Test scores of the `auto` preset and its baselines, on two cores with one seed.

A run on signals has 60 s, and one on a fold of the other benchmarks 120 s.
"""

import argparse
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

from measuring import heading, report
from protocols import PROTOCOLS, SIGNALS, pooled_accuracy
from running import Run, spdnas
from spdcore.spec import Result

TARGETS = {
    **dict(zip(SIGNALS, (76.0, 79.2, 70.3, 77.5, 89.9, 85.7, 68.1), strict=True)),
    **{"exo": 65.2, "exo_recentred": 75, "one_actor": 71.7, "radar": 95.5, "vowels": 97.9},
}
MEAN_TARGET, R2_TARGET, MOST_MEGABYTES = 81, 0.89, 10


def score(name: str, results: list[Result], row: str | None = None) -> float:
    """In percent: the accuracy, or for the rare targets of `p300` the AUC."""
    if name != "p300":
        return pooled_accuracy(results, row)
    (result,) = results
    return 100 * next(own.auc for own in result.leaderboard if own.name == (row or result.returned))


def measure(name: str, budget: float) -> float:
    with TemporaryDirectory() as folder:
        runs = [
            spdnas("search", path, f"--budget={budget}", settings=settings, threads=2)
            for path, settings in PROTOCOLS[name](Path(folder))
        ]
    results = [run.result for run in runs]
    folds = ", ".join(f"{r.test.accuracy:.1%} ({r.returned}, {r.parameters})" for r in results)
    report(f"{name}: returned", score(name, results), "%", at_least=TARGETS.get(name), detail=folds)
    for row in sorted({row.name for result in results for row in result.leaderboard}):
        report(f"{name}: {row}", score(name, results, row), "%")
    report_costs(name, runs, budget)
    for view in results[0].views:
        print(f"  {view.weight:4.0%} {view.name}")
    for notice in {n for r in results for n in r.notices if "allowed for" in n or "lacks" in n}:
        print(f"  {notice}")
    return score(name, results)


def measure_regression(name: str, budget: float) -> None:
    with TemporaryDirectory() as folder:
        ((path, settings),) = PROTOCOLS[name](Path(folder))
        run = spdnas("search", path, f"--budget={budget}", settings=settings, threads=2)
    for row in run.result.leaderboard:
        least = R2_TARGET if row.name == run.result.returned else None
        report(f"{name}: {row.name}", row.r2, "R²", at_least=least, detail=f"MAE {row.mae:.3g}")
    report(f"{name}: coverage of the 90% intervals", 100 * run.result.test.coverage, "%")
    report_costs(name, [run], budget)


def report_costs(name: str, runs: list[Run], budget: float) -> None:
    seconds = [run.wall_seconds for run in runs]
    trials = [len({trial.number for trial in run.result.trials}) for run in runs]
    detail = f"shortest {min(seconds):.0f} s; {min(trials)} to {max(trials)} networks tried"
    limit = budget + max(5, budget / 10)
    report(f"{name}: longest run", max(seconds), "s", at_most=limit, detail=detail)
    largest = max(run.model_megabytes for run in runs)
    report(f"{name}: largest model", largest, "MB", at_most=MOST_MEGABYTES)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[*TARGETS, "knee"], help=", ".join(PROTOCOLS))
    parser.add_argument("--budget", type=float)
    arguments = parser.parse_args()
    heading("Accuracy of the auto preset")
    scores = {
        name: measure(name, arguments.budget or (60 if name in SIGNALS else 120))
        for name in arguments.names
        if name != "knee"
    }
    if "knee" in arguments.names:
        measure_regression("knee", arguments.budget or 60)
    if scores.keys() >= set(SIGNALS):
        mean = fmean(scores[name] for name in SIGNALS)
        report("mean of the signal benchmarks", mean, "%", at_least=MEAN_TARGET)


if __name__ == "__main__":
    main()
