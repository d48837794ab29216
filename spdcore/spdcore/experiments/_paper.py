"""The `paper` preset: search, derive, and train from scratch. That network is what it returns."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from spdcore.data import Floats, PreparedData
from spdcore.experiments._describe import describe
from spdcore.experiments._matching import widened_to_match
from spdcore.experiments._outcome import SEARCHED, TRAINED, RunOutcome, TrainedModel
from spdcore.experiments._references import classical_candidates, reference_networks
from spdcore.experiments._supernet_phase import search_supernet
from spdcore.experiments._transfer import fitted_architecture
from spdcore.learners import NetworkLearner, Problem, fitting, members_of
from spdcore.models import Member
from spdcore.running import AS_PUBLISHED, Monitor, Pool, run_remembered
from spdcore.spec import Architecture, Settings
from spdcore.training import batch_count, search_passes

# A training step of a derived network, in supernet passes. Only the time left depends on it.
_TRAINING_STEP_COST = 0.3


def select_as_published(
    data: PreparedData, given: Architecture | None, settings: Settings, monitor: Monitor
) -> RunOutcome:
    problem = Problem.of(data, settings, Pool())
    steps = settings.train.epochs * batch_count(len(problem.fitted), settings.train.batch_size)
    monitor.plan("train", steps * _TRAINING_STEP_COST)
    monitor.plan("score", steps * _TRAINING_STEP_COST * (settings.baselines == "all"))
    search_seconds, search_steps = 0.0, 0
    if given is None:
        monitor.plan("search", search_passes(settings.search, len(data.train)))
        supernet, search_seconds, search_steps = search_supernet(
            data, settings.network, settings, monitor, AS_PUBLISHED.search_end * monitor.budget
        )
        architecture = supernet.derive()
        if settings.match_size:
            architecture = widened_to_match(architecture, problem)
    else:
        architecture = fitted_architecture(given, problem, monitor.journal)
        if given.views:
            monitor.journal.notice("The paper preset trains the network alone, without the views.")
    trained = NetworkLearner(architecture).train(
        problem,
        monitor,
        monitor.budget * (1 if settings.baselines == "none" else AS_PUBLISHED.training_end),
        validation=None if settings.train.include_validation else data.val,
        samples_to_score=len(data.test),
    )
    monitor.begin("score")
    name = SEARCHED if given is None else TRAINED
    description = describe(architecture, problem.size, problem.channels)
    members, cut_short = [Member(trained.network)], trained.cut_short
    entry = TrainedModel(
        name, "network", description, members, trained.seconds, cut_short=cut_short
    )
    if problem.is_regression:
        entry = replace(
            entry, held_out_losses=_held_out_errors(problem, architecture, monitor, trained.seconds)
        )
    models = {name: entry} | _baselines(problem, architecture, monitor, len(data.test))
    return RunOutcome(
        data,
        models,
        returned=name,
        best_network=name,
        architecture=architecture,
        dtype=trained.precision.name,
        train_seconds=trained.seconds,
        search_seconds=search_seconds,
        search_steps=search_steps,
    )


def _held_out_errors(
    problem: Problem, architecture: Architecture, monitor: Monitor, seconds: float
) -> Floats | None:
    """Squared, for the predictions' intervals: those of a twin that has not seen the first fold."""
    work = fitting(
        NetworkLearner(architecture),
        problem,
        [0],
        math.inf if math.isinf(monitor.budget) else seconds / 4,
    )
    (twin,) = run_remembered(Pool(), {"twin": work}, monitor.journal, monitor.pulse).values()
    truth = problem.validation.held_out(1).labels
    return np.square(twin["held_out"][0][:, 0] - truth) if twin else None


def _baselines(
    problem: Problem, architecture: Architecture, monitor: Monitor, test_samples: int
) -> dict[str, TrainedModel]:
    def seconds_left() -> float:
        return AS_PUBLISHED.baselines_end * monitor.budget - monitor.seconds

    classical = classical_candidates(problem, monitor, seconds_left() / 3, test_samples)
    models = {own.name: TrainedModel.of(own, problem, len(problem.all_folds)) for own in classical}
    references = reference_networks(problem, architecture.network)
    for place, (name, reference) in enumerate(references.items()):
        seconds = seconds_left() / (len(references) - place)
        if seconds <= 0 and not monitor.journal.has(name):
            monitor.journal.notice(f"The leaderboard lacks {name}, for which no time was left.")
            continue
        work = fitting(NetworkLearner(reference), problem, (), seconds)
        pulse = partial(monitor.pulse, place / len(references))
        (final,) = run_remembered(Pool(), {name: work}, monitor.journal, pulse).values()
        if final is None:
            monitor.journal.notice(f"The leaderboard lacks {name}, which diverged.")
            continue
        if final["epochs"] < (planned := problem.settings.train.epochs):
            monitor.journal.notice(
                f"The time budget ended the training of {name} in epoch "
                f"{math.ceil(final['epochs'])} of {planned}, so its score may be too low."
            )
        description = describe(reference, problem.size, problem.channels)
        members = members_of(final, problem)
        models[name] = TrainedModel(
            name, "baseline", description, members, final["seconds"], cut_short=final["cut_short"]
        )
    return models
