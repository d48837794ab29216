"""The order of an `auto` run, and how it divides its time."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice

import numpy as np
import torch

from spdcore.data import Dataset, PreparedData
from spdcore.data._prepare import prepare_parts
from spdcore.errors import DataError, NumericalError, SettingsError
from spdcore.experiments._auto._data_changes import changed, describe_change
from spdcore.experiments._auto._finish import Finish
from spdcore.experiments._auto._race import Race
from spdcore.experiments._auto._space import Candidate, Space
from spdcore.experiments._auto._tuning import best_change
from spdcore.experiments._classical import classical_entries
from spdcore.experiments._entries import Selection
from spdcore.experiments._given import data_settings_for, fitted_architecture
from spdcore.experiments._matching import matched_size
from spdcore.experiments._pool import Pool, open_pool
from spdcore.experiments._problem import Problem
from spdcore.experiments._references import reference_networks
from spdcore.experiments._supernet_phase import Searched, search_supernet
from spdcore.spec import Architecture, DataSettings, Settings
from spdcore.training._batches import batch_count
from spdcore.training._monitor import Monitor
from spdcore.training._search import search_passes

# Shares of the budget: the most for each early phase, and where the race ends.
_TUNING, _CLASSICAL, _SUPERNET, _RACE_END = 0.2, 0.4, 0.1, 0.85
# One fit may take this share of the budget for each of up to two lanes, so that the race sees
# some forty networks however large the data is.
_FIT_SHARE = 1 / 60
# The time for new networks, for variations of the leaders, and for each later rung.
_NEW_TIME, _VARIATION_TIME, _RUNG_TIME = 4, 2, 2
_VARIATION_SHARE = 1 / 3
_MOST_TRIALS = 2000
# A process takes seconds to start and holds its own copy of torch and of a network's activations.
_MOST_LANES, _SHORTEST_POOLED_BUDGET, _LARGEST_POOLED_SAMPLE = 8, 15.0, 2**17
# A training step of a typical trial, in supernet passes. Only the time left depends on it.
_TRIAL_STEP_COST = 0.1


def select_automatically(
    dataset: Dataset,
    given: Architecture | None,
    settings: Settings,
    monitor: Monitor,
    with_test: bool,
) -> Selection:
    if given is None and settings.network.family != "spd":
        raise SettingsError(f"network.family: {settings.network.family} needs the paper preset")
    run = _AutoRun(dataset, settings, monitor, with_test)
    data = run.prepare(settings.data if given is None else data_settings_for(given, settings))
    lanes, threads = _lanes(data, settings, monitor), torch.get_num_threads()
    with open_pool(lanes, threads // lanes) as pool:
        if given is None and settings.race.tune_data:
            data = run.tuned(data, pool)
        for notice in data.notices:
            monitor.journal.notice(notice)
        return run.select(data, given, pool)


def _lanes(data: PreparedData, settings: Settings, monitor: Monitor) -> int:
    large = data.channels * data.matrix_size**2 > _LARGEST_POOLED_SAMPLE
    if large or settings.device != "cpu" or monitor.budget < _SHORTEST_POOLED_BUDGET:
        return 1
    return min(_MOST_LANES, torch.get_num_threads())


class _AutoRun:
    def __init__(
        self, dataset: Dataset, settings: Settings, monitor: Monitor, with_test: bool
    ) -> None:
        self._dataset, self._settings, self._monitor = dataset, settings, monitor
        self._with_test, self._preparing_seconds = with_test, 0.0

    def prepare(self, settings: DataSettings) -> PreparedData:
        began = self._monitor.seconds
        data = prepare_parts(
            self._dataset,
            settings,
            self._settings.seed,
            with_test=self._with_test,
            fit_on_validation=self._settings.train.include_validation,
        )
        self._preparing_seconds = self._monitor.seconds - began
        return data

    def tuned(self, data: PreparedData, pool: Pool) -> PreparedData:
        """The data as it is best prepared, if that keeps every sample in its part."""
        settings, monitor = self._settings, self._monitor
        # The whole data set must be prepared again afterwards, and a change may cost more.
        deadline = monitor.seconds + _TUNING * monitor.budget - 2 * self._preparing_seconds
        if not (change := best_change(self._dataset, data, settings, pool, monitor, deadline)):
            return data
        try:
            other = self.prepare(changed(settings.data, change))
        except DataError:
            return data
        pairs = (data.train, other.train), (data.val, other.val), (data.test, other.test)
        if not all(np.array_equal(old.indices, new.indices) for old, new in pairs):
            return data
        monitor.journal.notice(f"On validation the data did best with {describe_change(change)}.")
        return other

    def select(self, data: PreparedData, given: Architecture | None, pool: Pool) -> Selection:
        settings, monitor = self._settings, self._monitor
        problem = Problem.of(data, settings, pool)
        if settings.match_size and given is None:
            limit = min(matched_size(problem), settings.max_parameters or math.inf)
            self._settings = settings = settings.model_copy(update={"max_parameters": limit})
            problem = replace(problem, settings=settings)
        space = Space(problem, data)
        first = (
            space.default() if given is None else space.given(fitted_architecture(given, problem))
        )
        # More trials than this would mostly find the noise of a small validation set.
        trials = settings.race.trials or min(_MOST_TRIALS, 16 + len(problem.samples) // 4)
        trials = trials if given is None else 1
        self._plan(data, problem, trials, pool)
        seconds = _CLASSICAL * monitor.budget
        classical = classical_entries(problem, pool, monitor, seconds, len(data.test))
        searched = self._search(data, space) if given is None and trials > 1 else None
        began = monitor.seconds
        race = self._race(problem, space, first, trials, pool)
        race_seconds = monitor.seconds - began
        ranking = race.ranking()
        folds = race.folds_by_rung[ranking[0].rung] if ranking else 0
        finish = Finish(problem, ranking, classical, folds, given is not None)
        return replace(
            finish.refit(data, pool, monitor),
            search_seconds=searched.seconds if searched else 0,
            search_steps=searched.steps if searched else 0,
            race_seconds=race_seconds,
        )

    def _plan(self, data: PreparedData, problem: Problem, trials: int, pool: Pool) -> None:
        settings, monitor = self._settings, self._monitor
        steps = settings.train.epochs * batch_count(len(problem.fitted), settings.train.batch_size)
        monitor.plan("search", search_passes(settings.search, len(data.train)) * (trials > 1))
        monitor.plan("race", 2 * (trials + 3) * steps * _TRIAL_STEP_COST / pool.lanes)
        monitor.plan("train", steps * _TRIAL_STEP_COST)
        monitor.plan("score", 6 * steps * _TRIAL_STEP_COST / pool.lanes)

    def _search(self, data: PreparedData, space: Space) -> Searched | None:
        settings, monitor = self._settings, self._monitor
        if settings.race.proposals == "random" or (shape := space.supernet_shape()) is None:
            return None
        if not monitor.journal.has("search deadline"):
            monitor.journal.remember(
                "search deadline", monitor.seconds + _SUPERNET * monitor.budget
            )
        try:
            searched = search_supernet(
                data, shape, settings, monitor, monitor.journal.recall("search deadline")
            )
        except NumericalError:
            monitor.journal.notice("The supernet diverged, so the race draws its cells blindly.")
            return None
        space.follow(searched.supernet)
        return searched

    def _race(
        self, problem: Problem, space: Space, first: Candidate, trials: int, pool: Pool
    ) -> Race:
        settings, monitor = self._settings, self._monitor
        monitor.begin("race")
        references = [
            space.reference(name, architecture)
            for name, architecture in reference_networks(problem, space.random_cell_shape()).items()
        ]
        # A lone network has the time that forty would share.
        seconds_each = monitor.budget * _FIT_SHARE * min(2, pool.lanes) * (1 if trials > 1 else 3)
        race = Race(problem, pool, monitor, seconds_each, trials + len(references))
        later_rungs = range(1, len(race.folds_by_rung))
        deadlines = self._deadlines([_NEW_TIME, _VARIATION_TIME, *[_RUNG_TIME] * len(later_rungs)])
        varied = math.floor(trials * _VARIATION_SHARE) * (settings.race.proposals != "random")
        new = chain([first], references, islice(space.proposals(), trials - varied - 1))
        race.enter("new", enumerate(new), next(deadlines))
        leaders = [runner.candidate for runner in race.ranking()]
        variations = islice(space.variations(leaders), varied)
        number = 1 + max((runner.number for runner in race.ranking()), default=0)
        race.enter("variations", enumerate(variations, start=number), next(deadlines))
        for rung in later_rungs:
            race.promote(rung, max(4, settings.race.ensemble_size), next(deadlines))
        return race

    def _deadlines(self, weights: list[int]) -> Iterator[float]:
        """Each heat's end. Time that a heat leaves over goes to those after it."""
        for place, weight in enumerate(weights):
            now = self._monitor.seconds
            yield now + (_RACE_END * self._monitor.budget - now) * weight / sum(weights[place:])
