"""What the search adds over random search of the same space, on recentred exo over three seeds.

The two run side by side, on one core each.
"""

import argparse
import statistics
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from measuring import heading, report
from protocols import exo, pooled_accuracy
from running import spdnas
from spdcore.spec import Result

SEEDS = range(3)
ARMS = ("supernet", "random")
NETWORK = "searched network"


def four_folds(proposals: str, seed: int, budget: float) -> list[Result]:
    own = {"race.proposals": proposals, "baselines": "classical"}
    own |= {"seed": seed, "budget_seconds": budget}
    with TemporaryDirectory() as folder:
        folds = exo(Path(folder), recenter=True)
        return [spdnas("search", path, settings=settings | own).result for path, settings in folds]


def network_loss(results: list[Result]) -> float:
    rows = [row for result in results for row in result.leaderboard if row.name == NETWORK]
    return statistics.mean(row.val_loss for row in rows)


def summarise(label: str, values: list[float], unit: str) -> None:
    detail = f"± {statistics.stdev(values):.3f}: " + ", ".join(f"{value:.3f}" for value in values)
    report(label, statistics.mean(values), unit, detail=detail)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--budget", type=float, default=60)
    budget = parser.parse_args().budget
    heading(f"The search against random search, {budget:g} s a fold")
    with ThreadPoolExecutor() as pool:
        arms = list(pool.map(lambda arm: [four_folds(arm, seed, budget) for seed in SEEDS], ARMS))
    for proposals, by_seed in zip(ARMS, arms, strict=True):
        summarise(f"{proposals}: returned", list(map(pooled_accuracy, by_seed)), "%")
        summarise(f"{proposals}: best network", [pooled_accuracy(r, NETWORK) for r in by_seed], "%")
        summarise(f"{proposals}: its validation loss", list(map(network_loss, by_seed)), "")
        with_cells = sum(bool(r.architecture.cells) for results in by_seed for r in results)
        report(f"{proposals}: best networks with a cell, of 12", with_cells, "")


if __name__ == "__main__":
    main()
