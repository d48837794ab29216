"""Which rows of the table a run returns, and which network it calls its best."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from spdcore.errors import NumericalError, SettingsError
from spdcore.experiments._outcome import (
    ENSEMBLE,
    SEARCHED_VIEWS,
    TRAINED,
    TRAINED_VIEWS,
    linear_name,
)
from spdcore.learners import Blend, Candidate, Problem, blend, choose, fit_together
from spdcore.tasks import Validated

_NONE_TRAINED = "No network could be trained. Lower the learning rate, or shrink the matrices more."
# A closed-form model's share in an ensemble, beside an equal one. Finer shares would fit noise.
_ANCHOR_SHARES = (1 / 2, 3 / 4)


class Choice(NamedTuple):
    returned: str
    best_network: str | None
    ensemble: Blend | None
    folds: int
    """Rows are compared on so many of the first folds: those that the race's leaders have."""
    runner_up: str
    """What is returned if a refit that `returned` needs diverges, or runs out of time."""


def choose_rows(
    problem: Problem,
    closed_form: Sequence[Candidate],
    networks: Sequence[Candidate],
    favourite: str,
    is_given: bool,
) -> Choice:
    """`networks` are in the race's order. Of a given design, only its own parts are returned."""
    rows = {own.name: own for own in (*closed_form, *networks)}
    if is_given and TRAINED not in rows:
        raise NumericalError(_NONE_TRAINED)
    allowed = [own for own in networks if problem.allows(own.parameters)]
    if is_given:
        allowed = [rows[TRAINED]]
        closed_form = [own for own in closed_form if own.name == TRAINED_VIEWS]
    folds = len(allowed[0].fit["held_out"]) if allowed else len(problem.all_folds)
    table = _table(problem, (*closed_form, *allowed), folds)
    if not table:
        if problem.settings.race.networks == ():
            raise SettingsError("race.networks is empty, and no other model could be fitted")
        raise NumericalError(_NONE_TRAINED)
    best_network = allowed[0].name if allowed else None
    names = linear_name(problem), SEARCHED_VIEWS, TRAINED_VIEWS
    # These have every fold, however far the race got.
    anchors = _table(problem, (c for c in closed_form if c.name in names), len(problem.all_folds))
    incumbent = choose(anchors, favourite) if anchors else None
    options = {name: own for name, own in table.items() if name == incumbent or name not in anchors}
    ranked, most = [own.name for own in allowed if own.name in table], problem.settings.race
    blends = [
        blend(table, shares, problem.validation.held_out(folds))
        for shares in _teams(ranked, list(anchors), most.ensemble_size)
        if fit_together([rows[name] for name in shares], problem)
    ]
    ensemble = min(blends, key=lambda own: own.validated.loss, default=None)
    # A fold or two hold too few subjects to overrule what the views showed on all of them.
    if incumbent in (SEARCHED_VIEWS, TRAINED_VIEWS) and 2 * folds <= len(problem.all_folds):
        return Choice(incumbent, best_network, ensemble, folds, incumbent)
    returned = choose(options, incumbent)
    # A mean with the incumbent in it risks little, so it needs no clear lead.
    if ensemble is not None and ensemble.validated.loss < options[returned].loss:
        is_safe = returned != incumbent or incumbent in ensemble.weights
        options[ENSEMBLE] = ensemble.validated
        returned = ENSEMBLE if is_safe else choose(options, incumbent)
    return Choice(returned, best_network, ensemble, folds, incumbent or best_network or returned)


def _table(problem: Problem, rows: Iterable[Candidate], folds: int) -> dict[str, Validated]:
    return {
        own.name: problem.validation.judge(own.fit["held_out"][:folds])
        for own in rows
        if len(own.fit["held_out"]) >= folds and problem.allows(own.parameters)
    }


def _teams(networks: list[str], closed_form: list[str], most: int) -> Iterator[dict[str, float]]:
    """The best few networks at equal shares, with or without one closed-form model.

    Any subset would fit the folds' noise and flatter the ensemble.
    """
    for count in range(1, min(len(networks), most) + 1):
        if count > 1:
            yield dict.fromkeys(networks[:count], 1 / count)
        for name in closed_form if most > 1 else ():
            for share in sorted({1 / (count + 1), *_ANCHOR_SHARES}):
                yield dict.fromkeys(networks[:count], (1 - share) / count) | {name: share}
