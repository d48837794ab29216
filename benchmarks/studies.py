"""The studies of docs/paper.md, at lengths that fit two cores. Started again, it goes on."""

import argparse
from pathlib import Path

from measuring import heading
from running import exo_with_test_subjects, make_radar
from spdcore.data import read_dataset
from spdcore.experiments import run_study
from spdcore.running._threads import use_threads
from spdcore.spec import Study, load_architecture
from spdcore.spec._study_tables import as_markdown

# Fewer epochs than the paper's 50 to 100, so the alphas take ten times its step.
SEARCH = {"order": 1, "alpha_learning_rate": 3e-3}
SETTINGS = {
    "radar": {
        "data": {"real_part": True},
        "search": SEARCH | {"epochs": 2},
        "train": {"epochs": 12},
    },
    "exo": {"data": {"recenter": True}, "search": SEARCH | {"epochs": 6}, "train": {"epochs": 30}},
}
TRIALS = {"race": {"trials": 8}}
ONCE = ("matched_size", "reductions", "nodes", "stacking", "means", "data_share", "transfer")
STUDIES = [(name, data, 3) for name in ("methods", "relaxations") for data in SETTINGS]
STUDIES += [(name, "exo", 1) for name in ONCE]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("runs/studies"))
    out = parser.parse_args().out
    out.mkdir(parents=True, exist_ok=True)
    datasets = {"radar": make_radar(out), "exo": exo_with_test_subjects(out)}
    use_threads(2)
    for name, data, seeds in STUDIES:
        heading(f"{name} on {data}")
        found = None
        if name == "transfer":
            (path,) = out.glob("methods-radar/runs/SPDNetNAS-seed0-*/architecture.json")
            found = load_architecture(path)
        study = Study(
            methods=name, seeds=seeds, architecture=found, settings=SETTINGS[data] | TRIALS
        )
        result = run_study(read_dataset(datasets[data]), study, out / f"{name}-{data}", parallel=2)
        print(as_markdown(result), flush=True)


if __name__ == "__main__":
    main()
