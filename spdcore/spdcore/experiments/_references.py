"""The networks that a user would otherwise train, for the leaderboard."""

import numpy as np

from spdcore.experiments._cells import draw_cells
from spdcore.experiments._entries import RANDOM_CELL, SPDNET, SPDNETBN
from spdcore.experiments._problem import Problem
from spdcore.spec import Architecture, NetworkSettings, Recipe

_LARGEST_SIZE = 100


def reference_networks(problem: Problem, cell_shape: NetworkSettings) -> dict[str, Architecture]:
    """SPDNet (Huang and Van Gool, 2017), SPDNetBN (Brooks et al., 2019) and a random cell."""
    settings, size = problem.settings, problem.size
    if settings.baselines != "all":
        return {}
    first = min(_LARGEST_SIZE, max(2, round(0.75 * size)))
    sizes = first, max(2, round(first * 2 / 3))
    plain = NetworkSettings(cells=(), full_stem=False, stem_sizes=sizes, stem_channels=(1, 1))
    networks = {SPDNET: plain.model_copy(update={"batch_norm": "none"}), SPDNETBN: plain}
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
