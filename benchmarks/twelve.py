"""The twelve signal benchmarks, beside MiniRocket and the best usual pipeline; and known people."""

import argparse
import time
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import numpy as np

from answers import rival
from measuring import heading, report
from protocols import FURTHER_SIGNALS, PROTOCOLS, SIGNALS, score
from running import benchmark_data
from spdcore.data import read_dataset
from spdcore.experiments import run_search
from spdcore.spec import Result, parse_assignments, resolve_settings


def search(path: Path, given: dict[str, object]) -> tuple[Result, float]:
    settings = resolve_settings(parse_assignments(f"{key}={value}" for key, value in given.items()))
    started = time.monotonic()
    with TemporaryDirectory() as out:
        result = run_search(read_dataset(path, settings.data), settings, out, started=started)
    return result, time.monotonic() - started


def measure(name: str, folder: Path, with_rocket: bool) -> tuple[float, float]:
    ((path, given),) = PROTOCOLS[name](folder)
    result, seconds = search(path, given)
    errors = (
        ""
        if result.classes
        else f"MAE {result.test.mae:.2f}, coverage {result.test.coverage:.1%}; "
    )
    detail = f"{seconds:.0f} s; {errors}{result.views[0].name}"
    report(f"{name}: spdnas", score(name, [result]), "%", detail=detail)
    others = [row.name for row in result.leaderboard[:-1] if row.name != result.returned]
    best = max(others, key=lambda row: score(name, [result], row))
    report(f"{name}: {best}", score(name, [result], best), "%")
    if with_rocket:
        report(f"{name}: MiniRocket + ridge", rival("minirocket", name, path).score, "%")
    return score(name, [result]), seconds


def known_people() -> None:
    path = benchmark_data() / "signals/cvep.npz"
    report("codes, with its subjects named", 100 * search(path, {})[0].test.accuracy, "%")
    subjects = np.unique(np.load(path)["groups"])
    alone = (search(path, {"data.split.groups": f'["{name}"]'})[0] for name in subjects)
    report("codes, one subject at a time", 100 * fmean(r.test.accuracy for r in alone), "%")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[*SIGNALS, *FURTHER_SIGNALS])
    parser.add_argument("--no-rocket", action="store_true")
    arguments = parser.parse_args()
    heading("The twelve signal benchmarks")
    known_people()  # It also warms the process up.
    with TemporaryDirectory() as folder:
        found = {
            name: measure(name, Path(folder), not arguments.no_rocket) for name in arguments.names
        }
    if found.keys() >= set(SIGNALS):
        report("Mean of the seven", fmean(found[name][0] for name in SIGNALS), "%", at_least=84.5)
    report("Mean time", fmean(seconds for _, seconds in found.values()), "s", at_most=30)


if __name__ == "__main__":
    main()
