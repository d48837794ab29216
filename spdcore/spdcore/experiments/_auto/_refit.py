"""Gives the chosen and the listed rows of the table their final models."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from spdcore.experiments._auto._choice import Choice
from spdcore.experiments._outcome import ENSEMBLE, SEARCHED, TRAINED, TrainedModel
from spdcore.learners import Blend, Candidate, Fit, NetworkLearner, Problem, fitting
from spdcore.models import scaled
from spdcore.running import GIVEN_SHARE_OF_REFITS, Monitor, Pool, closing_seconds, run_remembered
from spdcore.spec import EpochRecord


class Refitted(NamedTuple):
    models: dict[str, TrainedModel]
    returned: str
    best_network: Fit | None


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
    needed = {*members} if choice.returned == ENSEMBLE else {choice.returned}
    listed = [own for own in rows if own.role != "network" or own.name in (SEARCHED, TRAINED)]
    wanted = [own for own in rows if own in listed or own.name in members]
    if not test_samples:
        wanted = [
            own
            for own in wanted
            if own.fit["members"] or own.name in (*needed, choice.best_network)
        ]
    predicting = test_samples * sum(own.fit["seconds_per_prediction"] for own in wanted)
    # The time to close is a cautious estimate, and half of it is better spent on sound refits.
    closing, needs = (
        closing_seconds(predicting),
        [own.fit["seconds"] for own in wanted if own.learner],
    )
    end = max(
        monitor.budget - closing, min(monitor.seconds + sum(needs), monitor.budget - closing / 2)
    )
    finals = _train(problem, wanted, choice.best_network, end, pool, monitor)
    complete = {}
    for own in wanted:
        if (final := finals.get(own.name, own.fit)) is None:
            monitor.journal.notice(f"The refit of {own.name} diverged.")
            continue
        # A searched network is refitted with no more epochs than the folds left it.
        complete[own.name] = replace(own, fit=(fit := final.copy()))
        fit["cut_short"] |= own.fit["cut_short"] and own.name != TRAINED
        fit["held_out"] = own.fit["held_out"]
    models = {name: TrainedModel.of(own, problem, choice.folds) for name, own in complete.items()}
    shown = {own.name: models[own.name] for own in listed if own.name in models}
    if choice.ensemble is not None and members.keys() <= models.keys():
        shown[ENSEMBLE] = _ensemble(choice.ensemble, models)
    failed = {name for name, final in finals.items() if final is None or final["cut_short"]}
    best = complete[choice.best_network].fit if choice.best_network else None
    return Refitted(shown, choice.runner_up if needed & failed else choice.returned, best)


def _train(
    problem: Problem,
    rows: list[Candidate],
    best_name: str | None,
    end: float,
    pool: Pool,
    monitor: Monitor,
) -> dict[str, Fit | None]:
    """Those without a model share the time left, in proportion to what they took on a fold."""
    best = next((own for own in rows if own.name == best_name), None)
    others = [own for own in rows if own.fit["members"] is None and own is not best]
    needs = [own.fit["seconds"] for own in others]
    others_need, finals = max([sum(needs) / pool.lanes, *needs]), dict[str, Fit | None]()
    if best is not None and best.fit["members"] is None:
        assert isinstance(best.learner, NetworkLearner)
        share = best.fit["seconds"] / (best.fit["seconds"] + others_need)
        share = max(share, GIVEN_SHARE_OF_REFITS * (best.name == TRAINED))
        deadline = monitor.seconds + share * (end - monitor.seconds)
        # The best network is trained in this process, so that its epochs are reported as they go.
        finals[best.name] = best.learner.train(problem, monitor, deadline).as_fit()
    elif best is not None:
        for epoch in best.fit.get("history", ()):
            monitor.journal.record(EpochRecord(**epoch))
    stretch = max(0, end - monitor.seconds) / others_need if others else 0
    work = {
        f"refit {own.name}": fitting(own.learner, problem, (), stretch * own.fit["seconds"])
        for own in sorted(others, key=lambda own: -own.fit["seconds"])
        if own.learner is not None
    }
    monitor.begin("score")
    done = run_remembered(pool, work, monitor.journal, monitor.pulse)
    return finals | {own.name: done[f"refit {own.name}"] for own in others}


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
        all(own.cut_short for own, _ in parts),
    )
