"""A run from top to bottom: prepare the data, plan the rounds, and go through them."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate
from typing import Any, NamedTuple, cast

from spdcore.data import Dataset, listing, prepare_parts, quoted
from spdcore.experiments._given import GivenModel, OtherNetworks
from spdcore.experiments._outcome import Outcome, contenders, no_model, outcome_of, positive_class
from spdcore.experiments._paper import AsPublished
from spdcore.learners import (
    ALL_VIEWS,
    FIRST_LOOK,
    Baselines,
    Candidate,
    Growth,
    Learner,
    PartlyDoneError,
    Problem,
    ViewSearch,
    with_chosen_channels,
)
from spdcore.learners.networks import Race, matched_size
from spdcore.linalg import available_backends
from spdcore.running import Monitor, OutOfTimeError
from spdcore.spec import (
    Architecture,
    Round,
    Settings,
    check_run,
    data_settings_for,
    merged_overrides,
    race_kinds,
)
from spdcore.training import usable_device


class Plan(NamedTuple):
    """A round that is yet to run."""

    name: str
    learner: Learner
    work: float
    """In proportion to the other rounds', for the progress bar alone."""
    starts_afresh: bool = False
    """Whether its candidates take the place of all before."""
    stands_in: bool = False
    """Whether the next round replaces its model, which only a run that ends there needs."""


def fit_model(problem: Problem, given: Architecture | None, monitor: Monitor) -> Outcome:
    """Searches for a model, or fits the `given` one. No test label has a say."""
    settings, plans, journal = problem.settings, _plans(problem, given), monitor.journal
    table, finished, repeat = list[Candidate](), dict[str, float](), dict[str, Any]()
    ignored = settings.network.fixed() | settings.train.fixed()
    has_networks = given.network if given else any(plan.name == "networks" for plan in plans)
    if ignored.keys() - {"include_validation"} and settings.preset == "auto" and not has_networks:
        journal.notice("The run has no network, so the network and train settings have no effect.")
    edges = [0, *accumulate(plan.work / sum(plan.work for plan in plans) for plan in plans)]
    most_rounds, put_off = settings.rounds or math.inf, list[Plan]()

    def catch_up() -> list[Candidate]:
        """The model of the latest round that was put off and has one."""
        while put_off:
            found, seconds = _run(latest := put_off.pop(), [], problem, monitor)
            finished[latest.name] += seconds
            if found:
                return found
        return []

    for number, plan in enumerate(plans):
        # Until there is a model, no round is skipped or abandoned.
        has_model = bool(put_off or contenders(table, problem))
        if has_model and number >= most_rounds:
            break
        # Under a budget there would be no time to catch up.
        puts_off = plan.stands_in and math.isinf(monitor.deadline) and number + 1 < most_rounds
        try:
            with monitor.optional(has_model), monitor.part(edges[number], edges[number + 1]):
                found, finished[plan.name] = _run(plan, table, problem, monitor, puts_off)
        except PartlyDoneError as partly:
            table, repeat = table + partly.candidates, {"rounds": number + 1} | partly.settings
            break
        except OutOfTimeError:
            if table := table or catch_up():
                repeat = {"rounds": number}
                break
            # The rounds that were put off have no model after all, so this one is needed.
            (found, finished[plan.name]), puts_off = _run(plan, table, problem, monitor), False
        if puts_off:
            put_off.append(plan)
            continue
        table = (found if plan.starts_afresh and found else table + found) or catch_up()
        put_off.clear()
    if not contenders(table, problem):
        raise no_model(problem, journal, "Allow views, baselines or networks that suit the data.")
    given_values = settings.model_copy(update={"budget_seconds": None}).overrides()
    return outcome_of(
        table,
        _on_the_samples_of(table, problem),
        given,
        monitor,
        rounds=tuple(Round(name=plan.name, seconds=finished.get(plan.name)) for plan in plans),
        ending=_ending(
            [plan.name for plan in plans if plan.name not in finished], bool(repeat), monitor
        ),
        repeat=None if monitor.was_cut else merged_overrides(given_values, repeat),
    )


def _plans(problem: Problem, given: Architecture | None) -> list[Plan]:
    settings, plans = problem.settings, list[Plan]()
    is_search = settings.preset == "auto" and given is None
    if settings.preset == "paper":
        plans.append(Plan("the network", AsPublished(given), 40))
    elif given is not None:
        plans.append(Plan("the architecture", GivenModel(given), 8))
    elif settings.race.tune_data and settings.views.kinds != ():
        plans.append(Plan("first look", FIRST_LOOK, 1, True, True))
        plans.append(Plan("all views", ALL_VIEWS, 6, True, settings.views.grows))
        plans += [Plan("cells", Growth(), 10, True)] * settings.views.grows
    if settings.baselines != "none":
        plans.append(Plan("baselines", Baselines(), 2))
    if is_search and (kinds := race_kinds(settings, problem.has_signals)):
        plans.append(Plan("networks", Race(kinds), 40))
    elif not is_search and (others := OtherNetworks.of(given, settings)):
        plans.append(Plan("networks", others, 10))
    return plans


def _run(
    plan: Plan, table: list[Candidate], problem: Problem, monitor: Monitor, puts_off: bool = False
) -> tuple[list[Candidate], float]:
    """The round's candidates and its seconds, from the journal if an earlier attempt has them.

    One that `puts_off` its model has none.
    """

    def work() -> tuple[list[dict[str, Any]], float]:
        monitor.pulse()
        began = monitor.seconds
        if puts_off:
            cast(ViewSearch, plan.learner).prepare(problem, monitor)
            return [], monitor.seconds - began
        samples = problem if plan.starts_afresh else _on_the_samples_of(table, problem)
        found = plan.learner.fit(samples, table, monitor)
        return [candidate.packed() for candidate in found], monitor.seconds - began

    packed, seconds = monitor.journal.remembered(f"round {plan.name}" + " put off" * puts_off, work)
    return [Candidate.unpacked(candidate, problem) for candidate in packed], seconds


def _on_the_samples_of(table: Sequence[Candidate], problem: Problem) -> Problem:
    """Candidates compare only if they have learned from the same samples."""
    return problem.limited_to(table[0].design.samples) if table else problem


def _ending(missing: list[str], was_ended: bool, monitor: Monitor) -> str | None:
    """Why the run is incomplete, in a sentence; None for a complete one."""
    if not missing:
        return (
            "The run is incomplete: its budget cut a training short." if monitor.was_cut else None
        )
    cause = "the setting `rounds`"
    if was_ended:
        cause = "a request to finish" if monitor.is_asked_to_finish else "its budget"
    rounds = f"{'rounds' if missing[1:] else 'round'} {listing(map(quoted, missing))}"
    return f"The run is incomplete: {cause} ended it before it had finished the {rounds}."


def prepare_problem(
    dataset: Dataset,
    given: Architecture | None,
    settings: Settings,
    monitor: Monitor,
    *,
    with_test: bool,
) -> Problem:
    """Checks and splits the samples, draws the folds, and chooses any channels."""
    usable_device(settings)
    is_auto = settings.preset == "auto"
    monitor.begin("prepare")
    if settings.device == "cpu" and available_backends() == ("torch",):
        monitor.journal.notice(
            "spdnas was installed without its native kernels, so it is on the slow path. For "
            "several times the speed, install GCC or Clang, and then spdnas again."
        )
    plain, binding = data_settings_for(given, settings)
    data = prepare_parts(
        dataset,
        plain,
        settings.seed,
        settings.task,
        with_test=with_test,
        fit_on_validation=settings.fits_on_validation,
        economise=is_auto,
    )
    problem = Problem.of(data, settings, binding)
    check_run(given, settings, problem.has_signals)
    positive_class(problem)  # A wrong name is refused before the search.
    count = settings.max_channels or (given.max_channels if given else None)
    problem = with_chosen_channels(problem, count, monitor)
    for notice in problem.data.notices:
        monitor.journal.notice(notice)
    if is_auto and given is None and settings.match_size:
        limit = min(matched_size(problem), settings.max_parameters or math.inf)
        return replace(problem, settings=settings.model_copy(update={"max_parameters": limit}))
    return problem
