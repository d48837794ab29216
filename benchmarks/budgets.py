"""Whether short budgets hold, on two cores, and whether hurried networks are marked."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from measuring import heading, report
from protocols import MATRICES, PROTOCOLS, SIGNALS, score
from running import spdnas
from spdcore.spec import Result

NAMES = (*SIGNALS, "knee", *MATRICES, "many_classes", "large_matrices")
NETWORK_BASELINES = ("SPDNet", "SPDNetBN", "random cell")
MOST_OVERRUN = 1.15


def report_networks(name: str, result: Result) -> None:
    rows = [r for r in result.leaderboard if r.role == "network" or r.name in NETWORK_BASELINES]
    chance = 1 / len(result.classes) if result.classes else 0
    skills = [
        (row.r2 if row.accuracy is None else row.balanced_accuracy - chance) / (1 - chance)
        for row in rows
        if not row.cut_short
    ]
    marks = [sum(row.cut_short for row in rows), sum(row.near_chance for row in rows)]
    detail = "{} networks, {} cut short, {} near chance".format(len(rows), *marks)
    report(
        f"{name}: least lead on chance, unless cut short",
        min(skills, default=1),
        "",
        at_least=0.1,
        detail=detail,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=NAMES)
    arguments = parser.parse_args()
    heading("Short budgets, on the first fold of each benchmark")
    with TemporaryDirectory() as folder:
        for name in arguments.names:
            path, settings = next(PROTOCOLS[name](Path(folder)))
            longer, short = (
                spdnas("search", path, f"--budget={budget}", settings=settings, threads=2)
                for budget in (30, 10)
            )
            detail = f"at 10 s: {short.wall_seconds:.1f} s"
            if longer.result.classes:
                detail += "; scores {:.1f} and {:.1f}".format(
                    *(score(name, [own.result]) for own in (longer, short))
                )
            report(
                f"{name}: 30 s", longer.wall_seconds, "s", at_most=30 * MOST_OVERRUN, detail=detail
            )
            report_networks(name, short.result)


if __name__ == "__main__":
    main()
