"""Whether cells drawn from the alphas beat blind draws, all else being equal.

Recentred exo without subjects 4, 8 and 12; the calibrated log loss on four folds of subjects.
"""

import argparse
import math

import numpy as np

from measuring import heading, report
from running import benchmark_data
from spdcore.data import Dataset
from spdcore.data._prepare import prepare_parts
from spdcore.experiments._auto._space import Space
from spdcore.experiments._cell_draws import Mixtures, draw_cells
from spdcore.experiments._supernet_phase import search_supernet
from spdcore.learners._network import NetworkLearner
from spdcore.learners._problem import Problem
from spdcore.running._budget import Clock
from spdcore.running._monitor import Monitor
from spdcore.running._pool import Pool
from spdcore.running._threads import use_threads
from spdcore.spec import Architecture, resolve_settings
from spdcore.spec._settings import parse_assignments

SEEDS, DRAWS = range(3), 3


def loss_of(problem: Problem, architecture: Architecture) -> float:
    fit = NetworkLearner(architecture).fit(
        problem, problem.all_folds, Clock(math.inf, lambda: None)
    )
    return problem.validation.judge(fit["held_out"]).loss


def losses(dataset: Dataset, seed: int, overrides: dict[str, object]) -> dict[str, list[float]]:
    settings = resolve_settings(overrides | {"seed": seed, "data": {"recenter": True}})
    data = prepare_parts(dataset, settings.data, seed, with_test=False, fit_on_validation=True)
    problem, rng = Problem.of(data, settings, Pool()), np.random.default_rng(seed)
    space = Space(problem, data, math.inf)
    plain, shape = space.default().architecture, space.supernet_shape().architecture.network
    supernet = search_supernet(data, shape, settings, Monitor(), math.inf).supernet

    def with_cells(cells: object) -> float:
        return loss_of(problem, plain.model_copy(update={"network": shape, "cells": cells}))

    def drawn(mixtures: Mixtures | None) -> list[float]:
        return [with_cells(draw_cells(shape, rng, mixtures)) for _ in range(DRAWS)]

    return {
        "derived cells": [with_cells(supernet.derive().cells)],
        "cells drawn from the alphas": drawn(supernet.edges()),
        "cells drawn blindly": drawn(None),
        "two plain blocks": [loss_of(problem, plain)],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("assignments", nargs="*", metavar="KEY=VALUE")
    overrides = parse_assignments(parser.parse_args().assignments)
    heading("Cells from the supernet against blind draws")
    use_threads(1)
    data = np.load(benchmark_data() / "ssvep_exo.npz")
    kept = data["groups"] % 4 != 0
    dataset = Dataset.from_arrays(data["X"][kept], data["y"][kept], groups=data["groups"][kept])
    by_seed = [losses(dataset, seed, overrides) for seed in SEEDS]
    for name in by_seed[0]:
        found = np.array([own[name] for own in by_seed])
        detail = f"by seed {found.mean(1).round(3)}, from {found.min():.3f} to {found.max():.3f}"
        report(f"Validation loss: {name}", found.mean(), "", detail=detail)


if __name__ == "__main__":
    main()
