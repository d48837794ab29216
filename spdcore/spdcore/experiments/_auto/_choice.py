"""Which rows of the table a run returns, and which network it calls its best."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from spdcore.experiments._outcome import (
    ENSEMBLE,
    SEARCHED_VIEWS,
    TRAINED,
    TRAINED_VIEWS,
    linear_name,
)
from spdcore.learners import Blend, Candidate, Problem, best_team, choose, fit_together
from spdcore.tasks import Validated


class Choice(NamedTuple):
    returned: str
    best_network: str
    ensemble: Blend | None
    folds: int
    """Rows are compared on so many of the first folds: those that the race's leaders have."""
    runner_up: str
    """What is returned if a refit that `returned` needs diverges."""


def choose_rows(
    problem: Problem,
    closed_form: Sequence[Candidate],
    networks: Sequence[Candidate],
    favourite: str,
) -> Choice:
    """`networks` are in the race's order. A trained design or network is always returned."""
    rows = {own.name: own for own in (*closed_form, *networks)}
    folds = len(networks[0].fit["held_out"])
    if TRAINED in rows:
        return Choice(
            TRAINED_VIEWS if TRAINED_VIEWS in rows else TRAINED, TRAINED, None, folds, TRAINED
        )
    best_network = next(own.name for own in networks if problem.allows(own.parameters))
    table = _table(problem, rows.values(), folds)
    anchors = [own for own in closed_form if own.name in (linear_name(problem), SEARCHED_VIEWS)]
    # These two have every fold, however far the race got.
    complete = _table(problem, anchors, len(problem.all_folds))
    incumbent = choose(complete, favourite) if complete else None
    teams = _teams(
        [own.name for own in networks if own.name in table],
        list(complete),
        problem.settings.race.ensemble_size,
    )
    allowed = [team for team in teams if fit_together([rows[name] for name in team], problem)]
    ensemble = best_team(table, allowed, problem.validation.held_out(folds))
    options = {
        name: own for name, own in table.items() if name == incumbent or name not in complete
    }
    sure = {
        name: own
        for name, own in options.items()
        if name == best_network or rows[name].learner is None
    }
    runner_up = choose(sure, incumbent) if sure else best_network
    if ensemble is not None:
        options[ENSEMBLE] = ensemble.validated
    returned = choose(options, incumbent) if options else best_network
    # A fold or two hold too few subjects to overrule what the views showed on all of them.
    if incumbent == SEARCHED_VIEWS and 2 * folds <= len(problem.all_folds):
        returned = incumbent
    return Choice(returned, best_network, ensemble, folds, runner_up)


def _table(problem: Problem, rows: Iterable[Candidate], folds: int) -> dict[str, Validated]:
    return {
        own.name: problem.validation.judge(own.fit["held_out"][:folds])
        for own in rows
        if len(own.fit["held_out"]) >= folds and problem.allows(own.parameters)
    }


def _teams(networks: list[str], closed_form: list[str], most: int) -> list[list[str]]:
    """The best few networks, with or without one closed-form model.

    Any subset would fit the folds' noise and flatter the ensemble.
    """
    leaders = [networks[:count] for count in range(1, min(len(networks), most) + 1)]
    joined = [[*team, name] for team in leaders for name in closed_form if most > 1]
    return leaders[1:] + joined
