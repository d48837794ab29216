"""The models that a user would otherwise train, for the leaderboard."""

import numpy as np

from spdcore.experiments._cell_draws import draw_cells
from spdcore.experiments._outcome import (
    MINIMUM_DISTANCE,
    RANDOM_CELL,
    SPDNET,
    SPDNETBN,
    TANGENT_RIDGE,
    TANGENT_SPACE,
    linear_name,
)
from spdcore.learners import Candidate, MinimumDistanceLearner, Problem, TangentLearner, fitting
from spdcore.models import resize
from spdcore.running import LINEAR_SHARE_OF_BASELINES, Monitor, Pool, run_remembered
from spdcore.spec import PUBLISHED_ARCHITECTURES, Architecture, NetworkSettings, Recipe

# On larger input SPDNet keeps the sizes that it has at this one.
_LARGEST_SIZE = 133
_CLASSICAL = {
    TANGENT_RIDGE: "ridge regression on the plain matrices, with tuned penalty and shrinkage",
    TANGENT_SPACE: "logistic regression on the plain matrices, with tuned penalty and shrinkage",
    MINIMUM_DISTANCE: "the nearest class mean in the affine-invariant metric",
}


def reference_networks(problem: Problem, cell_shape: NetworkSettings) -> dict[str, Architecture]:
    """SPDNet, SPDNetBN and a random cell."""
    settings, size = problem.settings, problem.size
    if settings.baselines != "all":
        return {}
    rivals = {SPDNET: "spdnet", SPDNETBN: "spdnetbn"}
    networks = {
        name: resize(PUBLISHED_ARCHITECTURES[key], min(size, _LARGEST_SIZE)).network
        for name, key in rivals.items()
    }
    if cell_shape.cells:
        networks[RANDOM_CELL] = cell_shape
    rng = np.random.default_rng([settings.seed, 5])
    recipe = Recipe(train=settings.train)
    return {
        name: Architecture(
            cells=draw_cells(network, rng), network=network, matrix_size=size, recipe=recipe
        )
        for name, network in networks.items()
    }


def classical_candidates(
    problem: Problem, monitor: Monitor, seconds: float, test_samples: int
) -> list[Candidate]:
    """Each classical baseline that fits into `seconds`."""
    if problem.settings.baselines == "none":
        return []
    linear, rest = LINEAR_SHARE_OF_BASELINES * seconds, (1 - LINEAR_SHARE_OF_BASELINES) * seconds
    means = MinimumDistanceLearner(test_samples, seconds_with_folds=rest)
    work = {
        linear_name(problem): fitting(TangentLearner(), problem, problem.all_folds, linear),
        # The means may take twice their share rather than be left out.
        MINIMUM_DISTANCE: fitting(means, problem, problem.all_folds, 2 * rest),
    }
    if problem.is_regression:
        del work[MINIMUM_DISTANCE]
    if monitor.is_closing:
        work = {name: own for name, own in work.items() if monitor.journal.has(name)}
    candidates = []
    for name, fit in run_remembered(Pool(), work, monitor.journal, monitor.pulse).items():
        if fit is None:
            monitor.journal.notice(
                f"The leaderboard lacks {name}, which needs more time or memory."
            )
        else:
            candidates.append(Candidate.complete(name, "baseline", _CLASSICAL[name], fit, problem))
    return candidates
