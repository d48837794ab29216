"""The `paper` preset: search, derive, and train from scratch. That network is what it returns."""

import math
from functools import partial

from spdcore.data import PreparedData
from spdcore.experiments._classical import classical_entries
from spdcore.experiments._describe import describe
from spdcore.experiments._entries import SEARCHED, TRAINED, Entry, Selection
from spdcore.experiments._fitting import fit_finally, rebuilt, train_network
from spdcore.experiments._given import fitted_architecture
from spdcore.experiments._matching import widened_to_match
from spdcore.experiments._pool import Pool, run_remembered
from spdcore.experiments._problem import Problem
from spdcore.experiments._references import reference_networks
from spdcore.experiments._supernet_phase import search_supernet
from spdcore.models._model import Member
from spdcore.spec import Architecture, Settings
from spdcore.training._batches import batch_count
from spdcore.training._monitor import Monitor
from spdcore.training._search import search_passes

# A training step of a derived network, in supernet passes. Only the time left depends on it.
_TRAINING_STEP_COST = 0.3
# Where the phases end, as shares of the budget. The baselines have the rest.
_SEARCH_END, _TRAINING_END, _BASELINES_END = 0.6, 0.8, 0.95


def select_as_published(
    data: PreparedData, given: Architecture | None, settings: Settings, monitor: Monitor
) -> Selection:
    problem = Problem.of(data, settings, Pool())
    steps = settings.train.epochs * batch_count(len(problem.fitted), settings.train.batch_size)
    monitor.plan("train", steps * _TRAINING_STEP_COST)
    monitor.plan("score", steps * _TRAINING_STEP_COST * (settings.baselines == "all"))
    search_seconds, search_steps = 0.0, 0
    if given is None:
        monitor.plan("search", search_passes(settings.search, len(data.train)))
        supernet, search_seconds, search_steps = search_supernet(
            data, settings.network, settings, monitor, _SEARCH_END * monitor.budget
        )
        architecture = supernet.derive()
        if settings.match_size:
            architecture = widened_to_match(architecture, problem)
    else:
        architecture = fitted_architecture(given, problem)
    trained = train_network(
        problem,
        architecture,
        problem.fitted,
        monitor,
        monitor.budget * (1 if settings.baselines == "none" else _TRAINING_END),
        validation=None if settings.train.include_validation else data.val,
        samples_to_score=len(data.test),
    )
    monitor.begin("score")
    name = SEARCHED if given is None else TRAINED
    description = describe(architecture, problem.size, problem.channels)
    entry = Entry(name, "network", description, [Member(trained.network)], trained.seconds)
    entries = {name: entry} | _baselines(problem, architecture, monitor, len(data.test))
    return Selection(
        data,
        entries,
        returned=name,
        best_network=name,
        architecture=architecture,
        dtype=trained.precision.name,
        train_seconds=trained.seconds,
        search_seconds=search_seconds,
        search_steps=search_steps,
    )


def _baselines(
    problem: Problem, architecture: Architecture, monitor: Monitor, test_samples: int
) -> dict[str, Entry]:
    def seconds_left() -> float:
        return _BASELINES_END * monitor.budget - monitor.seconds

    classical = classical_entries(problem, Pool(), monitor, seconds_left() / 3, test_samples)
    entries = {
        name: entry.calibrated(problem.validation.judge(held_out) if held_out else None)
        for name, (entry, held_out) in classical.items()
    }
    references = reference_networks(problem, architecture.network)
    for place, (name, reference) in enumerate(references.items()):
        seconds = seconds_left() / (len(references) - place)
        if seconds <= 0 and not monitor.journal.has(name):
            monitor.journal.notice(f"The leaderboard lacks {name}, for which no time was left.")
            continue
        task = partial(fit_finally, problem, reference, seconds)
        pulse = partial(monitor.pulse, place / len(references))
        (final,) = run_remembered(Pool(), {name: task}, monitor.journal, pulse).values()
        if final is None:
            monitor.journal.notice(f"The leaderboard lacks {name}, which diverged.")
            continue
        if final["epochs"] < (planned := problem.settings.train.epochs):
            monitor.journal.notice(
                f"The time budget ended the training of {name} in epoch "
                f"{math.ceil(final['epochs'])} of {planned}, so its score may be too low."
            )
        description = describe(reference, problem.size, problem.channels)
        members = [Member(rebuilt(problem, reference, final))]
        entries[name] = Entry(name, "baseline", description, members, final["seconds"])
    return entries
