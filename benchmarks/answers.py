"""Accuracy against time on the twelve signal benchmarks, beside the fast rivals.

Every time runs from the file to the scored test part, in a process that is warm.
"""

import argparse
import json
import subprocess
import time
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import NamedTuple

import altair as alt
import numpy as np

from measuring import heading, report
from protocols import FURTHER_SIGNALS, PROTOCOLS, SIGNALS, score
from spdcore.data import read_dataset
from spdcore.experiments import run_search
from spdcore.running import use_threads
from spdcore.spec import parse_assignments, resolve_settings

ROOT = Path(__file__).parents[1]
WHOLE, TWO_CORES, HURRIED = "spdnas", "spdnas, 2 cores", "spdnas, half MiniRocket's time"
ROCKET, TANGENT = "MiniRocket", "tangent space + logistic"
SLOW_RIVALS = {"MultiRocket + Hydra": "multirocket_hydra", "QUANT": "quant"}
METRICS = {"p300": "auc", "heart_rate": "r2", "age": "r2"}


class Point(NamedTuple):
    score: float
    seconds: float


def rival(method: str, name: str, path: Path, kept: Path | None = None) -> Point:
    """From the folder `kept`, if an earlier call has left it there."""
    if kept and (file := kept / f"{method}-{name}.json").exists():
        return Point(**json.loads(file.read_text()))
    command = [
        ROOT / "build/rivals/bin/python",
        Path(__file__).with_name("rivals.py"),
        method,
        path,
    ]
    printed = subprocess.check_output([*command, METRICS.get(name, "accuracy")], text=True)
    if kept:
        file.write_text(printed)
    return Point(**json.loads(printed))


def run(name: str, path: Path, given: dict[str, object], cores: int, out: Path) -> Point:
    assignments = (f"{key}={value}" for key, value in given.items())
    settings, started = resolve_settings(parse_assignments(assignments)), time.monotonic()
    use_threads(cores)
    result = run_search(read_dataset(path, settings.data), settings, out, started=started)
    return Point(score(name, [result]), time.monotonic() - started)


def measure(name: str, folder: Path, kept: Path) -> dict[str, Point]:
    ((path, given),) = PROTOCOLS[name](folder)
    points = {
        ROCKET: rival("minirocket", name, path),
        WHOLE: run(name, path, given, 1, kept / name),
        TWO_CORES: run(name, path, given, 2, folder / "two"),
    }
    if name in SIGNALS:
        budget = {"budget_seconds": max(2, points[ROCKET].seconds / 2)}
        points[HURRIED] = run(name, path, given | budget, 1, folder / "hurried")
        points[TANGENT] = run(name, path, given | {"rival": "tangent_space"}, 1, folder / "rival")
        points |= {title: rival(method, name, path, kept) for title, method in SLOW_RIVALS.items()}
    for method, point in points.items():
        report(f"{name}: {method}", point.score, "%", detail=f"{point.seconds:.1f} s")
    return points


def warm_up(folder: Path) -> None:
    """On a few evoked responses, which take every pipeline."""
    ((path, _),) = PROTOCOLS["pump"](folder)
    with np.load(path) as data:
        np.savez(folder / "few.npz", X=data["X"][::8], y=data["y"][::8])
    run("pump", folder / "few.npz", {}, 1, folder / "few")


def draw(points: dict[str, dict[str, Point]], path: Path) -> None:
    methods = [HURRIED, WHOLE, ROCKET, *SLOW_RIVALS, TANGENT]
    rows = [
        {"benchmark": name, "method": method, **by_method[method]._asdict()}
        for name, by_method in points.items()
        for method in methods
    ]
    inks = ["#7fb2f0", "#12386b", "#e0662b", "#a3361a", "#2e8b57", "#777777"]
    shapes = ["circle", "circle", "triangle-up", "triangle-down", "diamond", "square"]
    chart = (
        alt.Chart(alt.Data(values=rows), width=170, height=150)
        .mark_point(filled=True, size=90, opacity=1)
        .encode(
            alt.X("seconds:Q", title="seconds on one core")
            .scale(type="log", domain=[0.1, 1000])
            .axis(values=[0.1, 1, 10, 100, 1000]),
            alt.Y("score:Q", title="test score, %").scale(zero=False, padding=10),
            alt.Color("method:N", title=None)
            .scale(domain=methods, range=inks)
            .legend(orient="top", labelLimit=0),
            alt.Shape("method:N", title=None).scale(domain=methods, range=shapes),
        )
        .facet(alt.Facet("benchmark:N", title=None, sort=list(points)), columns=4)
        .resolve_scale(y="independent")
    )
    chart.save(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--figure", type=Path, default=ROOT / "docs/images/accuracy-time.svg")
    parser.add_argument(
        "--keep",
        type=Path,
        help="A folder for the runs. The slow rivals' results there are reused.",
    )
    arguments = parser.parse_args()
    heading("Accuracy against time")
    with TemporaryDirectory() as temporary:
        warm_up(folder := Path(temporary))
        kept = arguments.keep or folder
        points = {name: measure(name, folder, kept) for name in SIGNALS + FURTHER_SIGNALS}
    means = {
        method: Point(*map(fmean, zip(*(points[name][method] for name in SIGNALS), strict=True)))
        for method in points["ssvep"]
    }
    for method, point in means.items():
        report(f"The seven's mean: {method}", point.score, "%", detail=f"{point.seconds:.1f} s")
    draw({"mean of the seven": means} | {name: points[name] for name in SIGNALS}, arguments.figure)
    ours, on_two, theirs = (
        sum(by_method[method].seconds for by_method in points.values())
        for method in (WHOLE, TWO_CORES, ROCKET)
    )
    report("The twelve's mean", fmean(by_method[WHOLE].score for by_method in points.values()), "%")
    detail = f"{ours:.0f} against {theirs:.0f} s"
    report("The twelve's time, over MiniRocket's", ours / theirs, "×", at_most=1, detail=detail)
    lead = means[HURRIED].score - means[ROCKET].score
    report("The seven's lead in half of MiniRocket's time", lead, "pt", at_least=7)
    report("Two cores against one", ours / on_two, "×", at_least=1.7)


if __name__ == "__main__":
    main()
