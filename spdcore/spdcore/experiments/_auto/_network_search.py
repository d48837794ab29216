"""The networks' part of an `auto` run: a supernet proposes, and a race on the folds decides."""

import math
from itertools import chain, islice

from spdcore.data import PreparedData
from spdcore.errors import LimitError, NumericalError
from spdcore.experiments._auto._race import Race, Runner
from spdcore.experiments._auto._space import Space
from spdcore.experiments._describe import describe
from spdcore.experiments._outcome import SEARCHED, TRAINED
from spdcore.experiments._references import reference_networks
from spdcore.experiments._supernet_phase import Searched, search_supernet
from spdcore.experiments._transfer import fitted_architecture
from spdcore.learners import Candidate, NetworkLearner, Problem
from spdcore.running import NETWORK_FIT_SHARE, Monitor, Pool, heat_deadlines
from spdcore.spec import Architecture, Phase
from spdcore.training import batch_count, search_passes

_VARIATION_SHARE = 1 / 3
_MOST_TRIALS = 2000
# A training step of a typical trial, in supernet passes. Only the time left depends on it.
_TRIAL_STEP_COST = 0.1
# However late the run is, a refit takes this share of the epochs that earned it its score.
_LEAST_REFIT_SHARE = 0.5


class NetworkSearch:
    def __init__(
        self,
        problem: Problem,
        data: PreparedData,
        given: Architecture | None,
        pool: Pool,
        monitor: Monitor,
    ) -> None:
        """Settings that no network can meet are refused here, before any time is spent."""
        self._problem, self._data, self._pool, self._monitor = problem, data, pool, monitor
        self._settings, self._space, self._is_given = (
            problem.settings,
            Space(problem, data),
            given is not None,
        )
        if given is None:
            # More trials than this would mostly find the noise of a small validation set.
            most = min(_MOST_TRIALS, 16 + len(problem.samples) // 4)
            self._first, self._trials = self._space.default(), self._settings.race.trials or most
        else:
            self._first, self._trials = self._space.given(fitted_architecture(given, problem)), 1
        self.searched: Searched | None = None
        self.race_seconds = 0.0

    def work(self) -> dict[Phase, float]:
        """Each phase's cost, for the estimate of the time left."""
        settings, lanes = self._settings, self._pool.lanes
        steps = batch_count(len(self._problem.fitted), settings.train.batch_size)
        one_fit = settings.train.epochs * steps * _TRIAL_STEP_COST
        return {
            "search": search_passes(settings.search, len(self._data.train)) * (self._trials > 1),
            "race": 2 * (self._trials + 3) * one_fit / lanes,
            "train": one_fit,
            "score": 6 * one_fit / lanes,
        }

    def run(self, supernet_seconds: float, race_end: float) -> list[Candidate]:
        """The networks in the order of the race. The best that is no baseline is named so."""
        if self._trials > 1:
            self.searched = self._search(supernet_seconds)
        began = self._monitor.seconds
        ranking = self._race(race_end).ranking()
        self.race_seconds = self._monitor.seconds - began
        own = next((runner for runner in ranking if runner.proposal.name is None), None)
        allowed = any(self._problem.allows(runner.proposal.parameters) for runner in ranking)
        if not allowed or (self._is_given and own is None):
            raise NumericalError(
                "No network could be trained. Lower the learning rate, or shrink the matrices more."
            )
        names = {own: TRAINED if self._is_given else SEARCHED}
        return [self._candidate(runner, names.get(runner)) for runner in ranking]

    def _search(self, seconds: float) -> Searched | None:
        settings, monitor, journal = self._settings, self._monitor, self._monitor.journal
        if settings.race.proposals == "random" or (shape := self._space.supernet_shape()) is None:
            return None
        if not journal.has("search deadline"):
            journal.remember("search deadline", monitor.seconds + seconds)
        try:
            searched = search_supernet(
                self._data, shape, settings, monitor, journal.recall("search deadline")
            )
        except (NumericalError, LimitError) as error:
            cause = "diverged" if isinstance(error, NumericalError) else "does not fit into memory"
            journal.notice(f"The supernet {cause}, so the race draws its cells blindly.")
            return None
        self._space.follow(searched.supernet)
        return searched

    def _race(self, end: float) -> Race:
        problem, space, trials, pool = self._problem, self._space, self._trials, self._pool
        settings, monitor = self._settings, self._monitor
        monitor.begin("race")
        references = [
            space.reference(name, architecture)
            for name, architecture in reference_networks(problem, space.random_cell_shape()).items()
        ]
        # A lone network has the time that several would share.
        share = NETWORK_FIT_SHARE * min(2, pool.lanes) * (1 if trials > 1 else 3)
        race = Race(problem, pool, monitor, share * monitor.budget, trials + len(references))
        later_rungs = range(1, len(race.folds_by_rung))
        deadlines = heat_deadlines(monitor, end, len(later_rungs))
        varied = math.floor(trials * _VARIATION_SHARE) * (settings.race.proposals != "random")
        new = chain([self._first], references, islice(space.proposals(), trials - varied - 1))
        race.enter("new", enumerate(new), next(deadlines))
        leaders = [runner.proposal for runner in race.ranking()]
        variations = islice(space.variations(leaders), varied)
        number = 1 + max((runner.number for runner in race.ranking()), default=0)
        race.enter("variations", enumerate(variations, start=number), next(deadlines))
        for rung in later_rungs:
            race.promote(rung, max(4, settings.race.ensemble_size), next(deadlines))
        return race

    def _candidate(self, runner: Runner, name: str | None) -> Candidate:
        proposal, fit = runner.proposal, runner.fit
        architecture = proposal.architecture
        if not self._is_given and (recipe := architecture.recipe) is not None:
            # It is refitted with the epochs that it had on the folds, which the clock may have cut.
            train = recipe.train.model_copy(update={"epochs": math.ceil(fit["epochs"])})
            recipe = recipe.model_copy(update={"train": train})
            architecture = architecture.model_copy(update={"recipe": recipe})
        return Candidate(
            name or proposal.name or f"trial {runner.number}",
            "network" if proposal.name is None else "baseline",
            describe(architecture, self._problem.size, self._problem.channels),
            fit,
            proposal.parameters,
            NetworkLearner(architecture, _LEAST_REFIT_SHARE * fit["epochs"]),
        )
