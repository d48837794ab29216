"""The networks that a user would otherwise train, for the leaderboard."""

import numpy as np

from spdcore.experiments._cells import draw_cells
from spdcore.experiments._entries import RANDOM_CELL, SPDNET, SPDNETBN
from spdcore.experiments._problem import Problem
from spdcore.models._network import resize
from spdcore.spec import PUBLISHED_ARCHITECTURES, Architecture, NetworkSettings, Recipe

# On larger input SPDNet keeps the sizes that it has at this one.
_LARGEST_SIZE = 133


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
