"""Default models at work: adapted to new people, streaming on one core, and explained."""

import argparse
import statistics
import time
import warnings
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil
from pyriemann.estimation import Covariances
from pyriemann.tangentspace import TangentSpace
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from measuring import heading, report
from protocols import PROTOCOLS
from running import benchmark_data, spdnas
from spdcore import SPDNetNASClassifier, load
from spdcore.models import Model
from spdcore.running import set_for_a_run
from spdcore.spec import MODEL_FILE, RESULT_FILE, Result

DRAWS = range(3)
MOTOR_STRIP = [f"{row}{n}" for row in ("FC", "C", "CP") for n in (5, 3, 1, "z", 2, 4, 6)]
VARIANTS = {
    "recentring": {"data.recenter": "true"},
    "motor": {
        "data.signal.bands": "[[8,30]]",
        "data.epochs.channels": str(MOTOR_STRIP).replace("'", '"'),
    },
}


class Runs:
    """Searches of 60 s, unless the folder holds that run already."""

    def __init__(self, folder: Path, scratch: Path) -> None:
        self._folder, self._scratch = folder, scratch

    def data(self, name: str) -> Path:
        return next(PROTOCOLS[name](self._scratch))[0]

    def model(self, name: str, variant: str = "0") -> Model:
        if not (out := self._folder / f"{name}-{variant}").exists():
            path, settings = next(PROTOCOLS[name](self._scratch))
            spdnas(
                "search", path, settings=settings | VARIANTS.get(variant, {}), threads=2, keep=out
            )
        return load(out / MODEL_FILE)

    def result(self, name: str, variant: str = "0") -> Result:
        text = (self._folder / f"{name}-{variant}" / RESULT_FILE).read_bytes()
        return Result.model_validate_json(text)


def new_wearers() -> tuple[np.ndarray, np.ndarray, list[tuple[np.ndarray, np.ndarray]]]:
    """Signals, labels, and for each new person the rows to draw from and those to test on."""
    data = dict(np.load(benchmark_data() / "signals/myo_emg.npz"))
    first = data["sessions"] == "training0"
    people = (data["groups"] == name for name in np.unique(data["groups"])[::4])
    parts = [(np.flatnonzero(rows & first), np.flatnonzero(rows & ~first)) for rows in people]
    return data["X"].astype(float), data["y"], parts


def curve(name: str, model: Model, X, y, people, counts: tuple[int, ...]) -> None:
    rival = make_pipeline(Covariances("oas"), TangentSpace(), LogisticRegression())
    longest, y = 0.0, y.astype(str)

    def accuracy(fitted, rows) -> float:
        return 100 * np.mean(fitted.predict(X[rows]).astype(str) == y[rows])

    unadapted = np.mean([accuracy(model, test) for _, test in people])
    floor = round(unadapted - 1, 1)
    report(f"{name}: unadapted", unadapted, "%")
    centred = [accuracy(model.adapt(X[pool]), test) for pool, test in people]
    report(f"{name}: without labels", np.mean(centred), "%", at_least=floor)
    for count in counts:
        ours, theirs = [], []
        for pool, test in people:
            for draw in DRAWS:
                rng = np.random.default_rng([draw, count])
                classes = (pool[y[pool] == label] for label in np.unique(y))
                rows = np.concatenate([rng.choice(of, count, replace=False) for of in classes])
                started = time.perf_counter()
                adapted = model.adapt(X[rows], y[rows])
                longest = max(longest, time.perf_counter() - started)
                ours.append(accuracy(adapted, test))
                theirs.append(accuracy(rival.fit(X[rows], y[rows]), test))
        gains = {5: 95.5, 1: round(np.mean(theirs), 1)} if name == "gestures" else {}
        least = gains.get(count, floor)
        detail = f"pyRiemann from scratch {np.mean(theirs):.1f}"
        report(f"{name}: {count} per class", np.mean(ours), "%", at_least=least, detail=detail)
    report(f"{name}: longest adaptation", longest, "s", at_most=2)


def adapt(runs: Runs) -> None:
    curve("gestures", runs.model("gestures"), *new_wearers(), (1, 2, 5, 10, 20))
    data = dict(np.load(runs.data("ssvep")))
    tested = np.unique(data["groups"][data["split"] == "test"])
    halves = [np.array_split(np.flatnonzero(data["groups"] == name), 2) for name in tested]
    curve("ssvep", runs.model("ssvep"), data["X"].astype(float), data["y"], halves, (1, 2, 3, 4, 5))


def days(runs: Runs) -> None:
    """Each new wearer's personal model, adapted on one cycle of a round and tested on the last."""
    X, y, people = new_wearers()
    settings = {"race": {"networks": []}, "baselines": "none"}
    before, after = [], []
    for first, later in people:
        second, last = np.array_split(later, 2)
        model = (
            SPDNetNASClassifier(settings=settings, random_state=0).fit(X[first], y[first]).model_
        )
        before.append(np.mean(model.predict(X[last]) == y[last]))
        for cycle in np.array_split(second, 4):
            after.append(np.mean(model.adapt(X[cycle], y[cycle]).predict(X[last]) == y[last]))
    report("a personal model", 100 * np.mean(before), "%")
    report("adapted", 100 * np.mean(after), "%", at_least=round(100 * np.mean(before) - 1, 1))


def buffers(runs: Runs) -> None:
    """Consecutive windows, each buffer centred on itself, as `fewest_to_recentre` weighs it."""
    model, (X, y, people) = runs.model("gestures", "recentring"), new_wearers()
    record = model.preprocessor.record.model_copy(update={"fewest_recentred": 2})
    model.preprocessor = replace(model.preprocessor, record=record)
    rows = np.concatenate([pool[:512] for pool, _ in people])
    alone = model.predict(X[rows], np.arange(len(rows)))
    report("the training centre", 100 * np.mean(alone == y[rows]), "%")
    for size in (4, 16, 32, 64, 96, 128, 512):
        places = np.arange(len(rows))
        answers = model.predict(X[rows], places // 512 * 512 + places % 512 // size)
        report(f"buffers of {size}", 100 * np.mean(answers == y[rows]), "%")


def stream(runs: Runs) -> None:
    for name, most in (("gestures", 5), ("imagery", 25)):
        X = np.load(runs.data(name))["X"][-200:].astype(float)
        model = runs.model(name)
        with set_for_a_run(1):
            live, seconds = (
                model.stream(X.shape[-1] / model.preprocessor.settings.signal.sampling_rate),
                [],
            )
            for window in X:
                started = time.perf_counter()
                (_,) = live.push(window)
                seconds.append(time.perf_counter() - started)
        detail = f"{model.name}, {len(model.views)} views"
        report(
            f"{name}: a window",
            1000 * statistics.median(seconds),
            "ms",
            at_most=most,
            detail=detail,
        )
    live, minute = runs.model("gestures").stream(1), np.hstack(new_wearers()[0][:231])[:, :12_000]
    resident = []
    for _ in range(61):
        for chunk in np.split(minute, 600, axis=1):
            live.push(chunk)
        resident.append(psutil.Process().memory_info().rss / 1e6)
    report("gestures: memory added in an hour", resident[-1] - resident[0], "MB", at_most=1)


def explain(runs: Runs) -> None:
    for variant, title in (("0", "as it is"), ("motor", "8 to 30 Hz, motor strip")):
        model, started = runs.model("imagery", variant), time.perf_counter()
        found = model.explain(model.read(runs.data("imagery")))
        accuracy = 100 * runs.result("imagery", variant).test.accuracy
        report(
            f"imagery, {title}",
            accuracy,
            "%",
            detail=f"explained in {time.perf_counter() - started:.0f} s",
        )
        for kind, items in found.rankings().items():
            leading = (
                f"{o.name} {o.importance:.3f} ± {o.spread:.3f}{'*' * o.stands_out}"
                for o in items[:4]
            )
            print(f"  {kind}: {'; '.join(leading)}")
        print(f"  {found.summary} {' '.join(found.warnings) or 'No warning.'}")


def run_parts(title: str, description: str, *measures: Callable[[Runs], None]) -> None:
    """Those that the command line names, or all."""
    parts = {part.__name__: part for part in measures}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("names", nargs="*", default=list(parts), help=", ".join(parts))
    parser.add_argument("--keep", type=Path, help="A folder for the runs, as in accuracy.py.")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    with TemporaryDirectory() as scratch:
        for name in arguments.names:
            heading(f"{title}: {name}")
            parts[name](Runs(arguments.keep or Path(scratch), Path(scratch)))


if __name__ == "__main__":
    run_parts("Models in use", __doc__, adapt, days, buffers, stream, explain)
