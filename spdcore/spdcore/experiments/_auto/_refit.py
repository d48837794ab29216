"""Gives the chosen and the listed rows of the table their final models."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from spdcore.experiments._auto._choice import Choice
from spdcore.experiments._outcome import ENSEMBLE, SEARCHED, TRAINED, TrainedModel
from spdcore.learners import (
    Blend,
    Candidate,
    Fit,
    NetworkLearner,
    Problem,
    Trained,
    fitting,
    train_network,
)
from spdcore.models import scaled
from spdcore.running import Monitor, Pool, closing_seconds, run_remembered


class Refitted(NamedTuple):
    models: dict[str, TrainedModel]
    best_network: Trained


def refit(
    problem: Problem,
    rows: Sequence[Candidate],
    choice: Choice,
    test_samples: int,
    pool: Pool,
    monitor: Monitor,
) -> Refitted:
    """Without a test part, it refits only the best network and what is returned."""
    members = choice.ensemble.weights if choice.ensemble else {}
    listed = [own for own in rows if own.role != "network" or own.name in (SEARCHED, TRAINED)]
    wanted = [own for own in rows if own in listed or own.name in members]
    if not test_samples:
        needed = {
            choice.best_network,
            *(members if choice.returned == ENSEMBLE else [choice.returned]),
        }
        wanted = [own for own in wanted if own.learner is None or own.name in needed]
    predicting = test_samples * sum(own.fit["seconds_per_prediction"] for own in wanted)
    best = next(own for own in rows if own.name == choice.best_network)
    others = [own for own in wanted if own.learner is not None and own is not best]
    end = monitor.budget - closing_seconds(predicting)
    trained, finals = _train(problem, best, others, end, pool, monitor)
    complete = {}
    for own in wanted:
        if (final := finals.get(own.name, own.fit)) is None:
            monitor.journal.notice(f"The refit of {own.name} diverged.")
        else:
            complete[own.name] = replace(own, fit=final | {"held_out": own.fit["held_out"]})
    models = {name: TrainedModel.of(own, problem, choice.folds) for name, own in complete.items()}
    shown = {own.name: models[own.name] for own in listed if own.name in models}
    if choice.ensemble is not None and members.keys() <= models.keys():
        shown[ENSEMBLE] = _ensemble(choice.ensemble, models)
    return Refitted(shown, trained)


def _train(
    problem: Problem,
    best: Candidate,
    others: list[Candidate],
    end: float,
    pool: Pool,
    monitor: Monitor,
) -> tuple[Trained, dict[str, Fit | None]]:
    """Each fit has a share of the time left, in proportion to what it took on a fold."""
    needs = [own.fit["seconds"] for own in others]
    own_need, others_need = best.fit["seconds"], max([sum(needs) / pool.lanes, *needs])
    deadline = monitor.seconds + own_need / (own_need + others_need) * (end - monitor.seconds)
    learner = best.learner
    assert isinstance(learner, NetworkLearner)
    # The best network is trained in this process, so that its epochs are reported as they go.
    trained = train_network(
        problem,
        learner.architecture,
        problem.fitted,
        monitor,
        deadline,
        fewest_epochs=learner.fewest_epochs,
    )
    stretch = max(0, end - monitor.seconds) / others_need if others else 0
    work = {
        f"refit {own.name}": fitting(own.learner, problem, (), stretch * own.fit["seconds"])
        for own in sorted(others, key=lambda own: -own.fit["seconds"])
        if own.learner is not None
    }
    monitor.begin("score")
    finals = run_remembered(pool, work, monitor.journal, monitor.pulse)
    return trained, {own.name: finals[f"refit {own.name}"] for own in others} | {
        best.name: trained.as_fit()
    }


def _ensemble(ensemble: Blend, models: Mapping[str, TrainedModel]) -> TrainedModel:
    parts = [(models[name], weight) for name, weight in ensemble.weights.items()]
    return TrainedModel(
        ENSEMBLE,
        "ensemble",
        ", ".join(ensemble.weights),
        [member for own, weight in parts for member in scaled(own.members, weight)],
        sum(own.fit_seconds for own, _ in parts),
        ensemble.validated,
        ensemble.validated.scale,
        ensemble.validated.losses,
    )
