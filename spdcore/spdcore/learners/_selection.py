"""Choices from a table of out-of-fold scores. These are pure functions of it and of the task."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

import torch

from spdcore.tasks import Task, Validated, clearly_lower, mixed

ScoreTable = Mapping[str, Validated]
Allows = Callable[[Collection[str]], bool]
"""Whether some rows may make one model together."""

# Few rounds keep the shares coarse. Free weights would fit the folds' noise.
_ROUNDS = 8
# The mean of calibrated scores is a little less sure than it should be.
_SCALES = (1.0, 1.25)


class Blend(NamedTuple):
    weights: dict[str, float]
    """On each row's uncalibrated scores."""
    validated: Validated


def blend(table: ScoreTable, shares: Mapping[str, float], task: Task) -> Blend:
    """The mean of some rows' calibrated scores."""
    weights = {name: share * table[name].scale for name, share in shares.items()}
    scores = mixed((table[name].scores, weight) for name, weight in weights.items())
    return Blend(weights, task.calibrate(scores))


def greedy_shares(table: ScoreTable, task: Task, allows: Allows) -> dict[str, float]:
    """Forward selection with replacement (Caruana et al., 2004), to the round of the least loss."""
    calibrated = {name: torch.from_numpy(row.scale * row.scores) for name, row in table.items()}
    picked: list[str] = []
    path: list[tuple[float, int]] = []

    def loss_with(name: str) -> float:
        mean = torch.stack([calibrated[own] for own in (*picked, name)]).mean(0)
        return min(float(task.loss(scale * mean)) for scale in _SCALES)

    for count in range(1, _ROUNDS + 1):
        options = [
            name for name in table if not picked or name in picked or allows({*picked, name})
        ]
        loss, name = min((loss_with(name), name) for name in options)
        picked.append(name)
        path.append((loss, count))
    _, count = min(path)
    return {name: times / count for name, times in Counter(picked[:count]).items()}


def choose(table: ScoreTable, incumbent: str | None = None) -> str:
    """The lowest loss wins, but an `incumbent` yields only to a clear lead.

    The best of many candidates owes some of its score to luck.
    """
    best = min(table, key=lambda name: table[name].loss)
    if incumbent is None or incumbent not in table:
        return best
    return best if clearly_lower(table[best].losses, table[incumbent].losses) else incumbent
