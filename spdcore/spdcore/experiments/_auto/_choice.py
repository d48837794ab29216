"""Chooses the model to return, from scores on the validation folds alone."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from spdcore.experiments._entries import TANGENT_SPACE
from spdcore.experiments._problem import Problem
from spdcore.training._calibration import Judged, clearly_lower

Key = int | str
"""A network's number in the race, or a classical baseline's name."""


class Contender(NamedTuple):
    judged: Judged
    parameters: int


@dataclass(frozen=True, eq=False)
class Ensemble:
    weights: dict[Key, float]
    """On each member's uncalibrated scores."""
    judged: Judged


def best_ensemble(problem: Problem, contenders: Mapping[Key, Contender]) -> Ensemble | None:
    """The best few networks at equal weight, with or without the linear model.

    Free weights, or any subset, would fit the folds' noise and flatter the ensemble.
    """
    networks = sorted(
        (key for key in contenders if isinstance(key, int)),
        key=lambda key: contenders[key].judged.loss,
    )
    most = min(len(networks), problem.settings.race.ensemble_size)
    teams: list[list[Key]] = [list(networks[:count]) for count in range(2, most + 1)]
    if TANGENT_SPACE in contenders and problem.settings.race.ensemble_size > 1:
        teams += [[*networks[:count], TANGENT_SPACE] for count in range(1, most + 1)]
    ensembles = [
        _combined(problem, {key: contenders[key].judged for key in team})
        for team in teams
        if problem.allows(sum(contenders[key].parameters for key in team))
    ]
    return min(ensembles, key=lambda ensemble: ensemble.judged.loss, default=None)


def _combined(problem: Problem, team: Mapping[Key, Judged]) -> Ensemble:
    weights = {key: judged.scale / len(team) for key, judged in team.items()}
    scores = np.sum([weights[key] * judged.scores for key, judged in team.items()], axis=0)
    return Ensemble(weights, problem.validation.judge_joined(scores))


def choose(options: Mapping[Key, Judged]) -> Key:
    """The lowest loss wins, but the linear model yields only to a clear lead.

    The best of many networks owes some of its score to luck, and the linear model owes none.
    """
    best = min(options, key=lambda key: options[key].loss)
    linear = options.get(TANGENT_SPACE)
    return (
        best
        if linear is None or clearly_lower(options[best].losses, linear.losses)
        else TANGENT_SPACE
    )
