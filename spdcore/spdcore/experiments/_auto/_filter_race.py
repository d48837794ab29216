"""The race of learned filters. They gain more from long training than from many tries.

So short heats pick a few designs, and those get the rest of the time on all folds.
"""

import math
from dataclasses import replace
from itertools import islice

from spdcore.experiments._auto._filter_space import FilterSpace
from spdcore.experiments._auto._proposal import Proposal
from spdcore.experiments._auto._race import Race, Runner
from spdcore.learners import Fit, Problem, step_seconds
from spdcore.running import HEATS_SHARE, Monitor, Pool, closing_seconds

_FIRST_NUMBER, _MOST_TRIALS, _MOST_FINALISTS = 3000, 24, 3
# More trials would mostly find the noise of a small validation set.
_SAMPLES_PER_TRIAL = 20
# A finalist's training on one fold. Another finalist runs only if each gets the fair share.
_FEWEST_STEPS, _FAIR_STEPS, _MOST_STEPS, _MOST_EPOCHS = 150, 1200, 6000, 80


class FilterRace:
    def __init__(
        self, problem: Problem, pool: Pool, monitor: Monitor, test_samples: int, to_beat: Fit | None
    ) -> None:
        self._problem, self._pool, self._monitor = problem, pool, monitor
        self._test_samples = test_samples
        affordable = 1 + len(problem.samples) // _SAMPLES_PER_TRIAL
        self._trials = problem.settings.race.trials or min(_MOST_TRIALS, affordable)
        self._race = Race(problem, pool, monitor, self._trials, to_beat)

    def search(
        self, space: FilterSpace, first: list[Proposal], end: float, is_needed: bool
    ) -> list[Runner] | None:
        """The finalists, or the leader of the heats if they show no promise.

        None if the time is too short for any, unless one `is_needed`.
        """
        race, monitor, trials = self._race, self._monitor, self._trials
        first, began = first[:trials], monitor.seconds
        if not monitor.journal.has("filters race"):
            step = min(
                step_seconds(own.architecture, self._problem, own.learner.feed) for own in first
            )
            least = self._turns(1) * _FEWEST_STEPS * step
            monitor.journal.remember("filters race", is_needed or least < end - began)
        if not monitor.journal.recall("filters race"):
            return None
        seconds = HEATS_SHARE * (end - began)
        each = seconds * self._pool.lanes / (len(first) * race.folds_by_rung[0])
        race.enter("filters", enumerate(first, _FIRST_NUMBER), began + seconds, each)
        if race.is_hopeless():
            return race.ranking()[:1]
        leaders, count = [runner.proposal for runner in race.ranking()], trials - len(first)
        variations = enumerate(islice(space.variations(leaders), count), _FIRST_NUMBER + len(first))
        race.enter("filter variations", variations, began + seconds, each)
        if not (ranking := race.ranking()):
            return []
        if not monitor.journal.has("finalists"):
            has_time = is_needed or monitor.seconds + self._predicting(ranking[:1]) < end
            epochs = self._epochs(ranking, space.steps_per_epoch, end)
            monitor.journal.remember("finalists", epochs * has_time)
        if not monitor.journal.recall("finalists"):
            return None
        planned = zip(ranking, monitor.journal.recall("finalists"), strict=False)
        finalists = [runner.proposal.with_epochs(epochs) for runner, epochs in planned]
        number = 1 + max(runner.number for runner in ranking)
        end -= self._predicting(ranking[: len(finalists)])
        return self.final(finalists, end, number) or ranking[:1]

    def final(self, finalists: list[Proposal], end: float, number: int = 0) -> list[Runner]:
        """Each is trained on every fold, and those fits together are its model."""
        kept = [replace(own, learner=replace(own.learner, keeps_folds=True)) for own in finalists]
        each = (end - self._monitor.seconds) / self._turns(len(kept))
        last = len(self._race.folds_by_rung) - 1
        return self._race.enter("final", enumerate(kept, number), math.inf, each, last)

    def _epochs(self, ranking: list[Runner], steps_each: int, end: float) -> list[int]:
        """For each of as many leaders as the time allows."""
        settings = self._problem.settings
        most = min(_MOST_EPOCHS, math.ceil(_MOST_STEPS / steps_each))
        fair = min(most, _FAIR_STEPS / steps_each)
        finalists = _MOST_FINALISTS if settings.race.trials else 1 + self._trials // 8
        for count in range(min(finalists, _MOST_FINALISTS, settings.race.ensemble_size), 0, -1):
            leaders = ranking[:count]
            left = end - self._predicting(leaders) - self._monitor.seconds
            paces = [runner.fit["seconds"] / runner.fit["epochs"] for runner in leaders]
            affordable = [left / self._turns(len(leaders)) / pace for pace in paces]
            if min(affordable) >= fair:
                break
        if "epochs" in settings.train.model_fields_set:
            return [settings.train.epochs] * len(leaders)
        return [math.ceil(min(most, max(own, _FEWEST_STEPS / steps_each))) for own in affordable]

    def _turns(self, finalists: int) -> int:
        return math.ceil(finalists * len(self._problem.all_folds) / self._pool.lanes)

    def _predicting(self, leaders: list[Runner]) -> float:
        each = sum(runner.fit["seconds_per_prediction"] for runner in leaders)
        return closing_seconds(self._test_samples * len(self._problem.all_folds) * each)
