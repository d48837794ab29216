"""The views' part of an `auto` run: survey them, fit learners on the best, and mix those."""

from typing import NamedTuple

from spdcore.data import counted
from spdcore.experiments._auto._view_store import ViewStore
from spdcore.experiments._auto._view_survey import Design, survey_views
from spdcore.experiments._auto._view_table import ViewFit, view_mixture, view_table
from spdcore.experiments._outcome import SEARCHED_VIEWS, TRAINED_VIEWS
from spdcore.learners import Candidate, Problem
from spdcore.running import AutoPlan, Clock, Monitor
from spdcore.spec import Architecture, CandidateScores, ChosenLearner, ChosenView, Settings


class ViewOutcome(NamedTuple):
    candidate: Candidate
    views: tuple[ChosenView, ...]
    learner: ChosenLearner
    candidates: tuple[CandidateScores, ...]
    seconds: float


def search_views(
    problem: Problem,
    store: ViewStore,
    given: Architecture | None,
    monitor: Monitor,
    plan: AutoPlan,
) -> ViewOutcome | None:
    """With a `given` architecture, it fits that one's views and learner. None without views."""
    if not problem.settings.race.tune_data or (given is not None and not given.views):
        return None
    monitor.begin("views")
    if not monitor.journal.has("views"):
        monitor.journal.remember("views", _fitted(problem, store, given, monitor, plan))
    found: ViewFit | None = monitor.journal.recall("views")
    if found is None:
        return None
    views = tuple(map(ChosenView.model_validate, found["views"]))
    candidates = tuple(map(CandidateScores.model_validate, found["candidates"]))
    learners = dict.fromkeys(own.learner.replace("_", " ") for own in candidates if own.share)
    description = f"{' and '.join(learners).replace('rbf', 'RBF')} on {counted(len(views), 'view')}"
    name = SEARCHED_VIEWS if given is None else TRAINED_VIEWS
    candidate = Candidate.complete(name, "views", description, found["fit"], problem)
    learner = ChosenLearner.model_validate(found["learner"])
    return ViewOutcome(candidate, views, learner, candidates, found["seconds"])


def _fitted(
    problem: Problem,
    store: ViewStore,
    given: Architecture | None,
    monitor: Monitor,
    plan: AutoPlan,
) -> ViewFit | None:
    began, inputs = monitor.seconds, store.inputs
    if not monitor.journal.has("design"):
        monitor.journal.remember(
            "design",
            survey_views(problem, inputs, store.domains, monitor, plan)
            if given is None
            else _carried_over(given, store, problem.settings, monitor),
        )
    design: Design | None = monitor.journal.recall("design")
    if design is None:
        return None
    clock = Clock.of(monitor, began + plan.view_search - monitor.seconds)
    views = [
        (store.vectors(own), own.weight) for own in map(ChosenView.model_validate, design["views"])
    ]
    per_prediction = (
        clock.seconds / len(views) * sum(1 / len(own.by_part) for own, _ in views) / len(inputs)
    )
    names = problem.settings.views.learners
    if (
        given is not None
        and given.learner
        and "learners" not in problem.settings.views.model_fields_set
    ):
        names = (given.learner.name,)
    table = view_table(problem, views, design, names, clock, alone=given is None)
    if not table:
        monitor.journal.notice("No learner on the views keeps to max_parameters.")
        return None
    return view_mixture(problem, table, per_prediction, monitor.seconds - began)


def _carried_over(
    given: Architecture, store: ViewStore, settings: Settings, monitor: Monitor
) -> Design | None:
    assert given.learner is not None
    wanted = settings.views.kinds
    views = [own for own in given.views if own.weight and (wanted is None or own.kind in wanted)]
    kept = list(filter(store.suits, views))
    if unfit := [own.name for own in views if own not in kept]:
        monitor.journal.notice(
            f"Left out, as they do not suit this data or its settings: {'; '.join(unfit)}."
        )
    total = sum(own.weight for own in kept)
    chosen = [own.model_dump(mode="json") | {"weight": own.weight / total} for own in kept]
    learner = given.learner
    return (
        Design(views=chosen, sharpness=learner.sharpness, penalty=learner.penalty) if kept else None
    )
