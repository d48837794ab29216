"""`activities` on nine channels: those that `max_channels` chooses, against random draws."""

import json
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import numpy as np

from measuring import heading, report
from protocols import PROTOCOLS
from running import spdnas

CHANNELS, DRAWS, LEAST_ACCURACY = 9, 5, 92


def measure(label: str, path: Path, settings: dict[str, object], **targets: float) -> float:
    run = spdnas("search", path, settings=settings | {"baselines": "classical"})
    accuracy, names = 100 * run.result.test.accuracy, " ".join(run.result.channel_names)
    validation = run.result.leaderboard[0].val_accuracy
    detail = f"validation {validation:.1%}; {run.wall_seconds:.0f} s; {names}"
    report(label, accuracy, "%", detail=detail, **targets)
    return accuracy


def main() -> None:
    heading(f"activities on {CHANNELS} channels, one core")
    with TemporaryDirectory() as folder:
        path, settings = next(PROTOCOLS["activities"](Path(folder)))
        with np.load(path) as arrays:
            names, rng = arrays["channel_names"], np.random.default_rng(0)
        limited = settings | {"max_channels": CHANNELS}
        chosen, drawn = measure("chosen", path, limited, at_least=LEAST_ACCURACY), []
        for number in range(1, DRAWS + 1):
            some = names[np.sort(rng.choice(len(names), CHANNELS, replace=False))].tolist()
            picked = settings | {"data.epochs.channels": json.dumps(some)}
            drawn.append(measure(f"random draw {number}", path, picked))
    detail = f"their mean is {fmean(drawn):.1f}%"
    report("lead over the random draws", chosen - fmean(drawn), "pt", at_least=0, detail=detail)


if __name__ == "__main__":
    main()
