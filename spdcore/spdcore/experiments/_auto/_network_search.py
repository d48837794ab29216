"""The networks' part of an `auto` run: which kinds race, for how long, and the rows they give."""

import math
from collections.abc import Sequence

from spdcore.data import PreparedData
from spdcore.errors import SettingsError
from spdcore.experiments._auto._filter_race import FilterRace
from spdcore.experiments._auto._filter_space import FilterSpace
from spdcore.experiments._auto._layer_race import LayerRace
from spdcore.experiments._auto._proposal import Proposal
from spdcore.experiments._auto._race import Runner
from spdcore.experiments._auto._space import Space
from spdcore.experiments._auto._view_store import ViewStore
from spdcore.experiments._describe import describe
from spdcore.experiments._outcome import SEARCHED, TRAINED
from spdcore.experiments._supernet_phase import Searched
from spdcore.experiments._transfer import fitted_architecture
from spdcore.learners import Candidate, Feed, Fit, NetworkLearner, Problem
from spdcore.running import LAYER_SHARES, Monitor, Pool, fit_seconds, longest_step
from spdcore.spec import Architecture, ChosenView, NetworkKind, Phase, Settings
from spdcore.training import batch_count, search_passes

_MOST_TRIALS, _MOST_STEMS = 2000, 4
# A training step of a typical trial, in supernet passes. Only the time left depends on it.
_TRIAL_STEP_COST = 0.1


class NetworkSearch:
    def __init__(
        self,
        problem: Problem,
        data: PreparedData,
        given: Architecture | None,
        store: ViewStore,
        pool: Pool,
        monitor: Monitor,
    ) -> None:
        """Settings that no network can meet are refused here, before any time is spent."""
        self._problem, self._store, self._pool, self._monitor = problem, store, pool, monitor
        self._settings, self._tested = problem.settings, len(data.test)
        self._kinds = _kinds(problem.settings, store.on_signals)
        self._space = Space(problem, data, fit_seconds(monitor.budget, pool.lanes))
        self._layers = LayerRace(problem, data, self._space, pool, monitor)
        self._given = None if given is None else self._proposal_of(given)
        self.default = (self._given or self._space.default()).architecture
        # More trials than this would mostly find the noise of a small validation set.
        most = min(_MOST_TRIALS, max(3, len(problem.samples) // 4 - 8))
        self._trials = 1 if given else self._settings.race.trials or most
        self.searched: Searched | None = None
        self.race_seconds = 0.0
        self._to_beat: Fit | None = None
        self.is_wanted = bool(self._kinds or self._given)

    def work(self) -> dict[Phase, float]:
        """Each phase's cost, for the estimate of the time left."""
        settings, lanes, samples = self._settings, self._pool.lanes, len(self._problem.fitted)
        steps = batch_count(samples, settings.train.batch_size)
        one_fit = settings.train.epochs * steps * _TRIAL_STEP_COST
        has_supernet = self._trials > 1 and self._kinds != ("filters",)
        return {
            "search": search_passes(settings.search, samples) * has_supernet,
            "race": 2 * (self._trials + 3) * one_fit / lanes,
            "train": one_fit,
            "score": 6 * one_fit / lanes,
        }

    def run(
        self, views: Sequence[ChosenView], to_beat: Fit | None, supernet: float, end: float
    ) -> list[Candidate]:
        """The networks, the best first. By `end` they and their refits must be done."""
        if not self.is_wanted:
            return []
        # A user who names the networks or counts the trials gets them all.
        race = self._settings.race
        self._to_beat = to_beat if race.trials is None and race.networks is None else None
        began = self._monitor.seconds
        runners = (
            self._searched(views, supernet, end) if self._given is None else self._trained(end)
        )
        supernet = self.searched.seconds if self.searched else 0
        self.race_seconds = max(0, self._monitor.seconds - began - supernet)
        runners.sort(key=lambda own: (-own.rung, own.validated.loss, own.number))
        own = next((runner for runner in runners if runner.proposal.name is None), None)
        names = {own: SEARCHED if self._given is None else TRAINED}
        return [self._candidate(runner, names.get(runner)) for runner in runners]

    def _searched(self, views: Sequence[ChosenView], supernet: float, end: float) -> list[Runner]:
        kinds, filters = [kind for kind in self._kinds if kind != "filters"], None
        if "filters" in self._kinds:
            filters = self._filter_space(views)
        first = filters.first() if filters else []
        if "views" in kinds and views:
            self._space.offer(views[:_MOST_STEMS], self._store.views_feed(views[:_MOST_STEMS]))
        kinds = [kind for kind in kinds if views or kind != "views"]
        if not kinds and not first:
            self._monitor.journal.notice(
                f"No network of the kind {' or '.join(self._kinds)} suits the data, its size and "
                "the budget, so plain ones were tried."
            )
            kinds = ["plain"]
        if kinds:
            self._space.kinds = kinds
            if self._trials > 1:
                self.searched = self._layers.supernet(supernet)
        self._monitor.begin("race")
        if kinds:
            share = LAYER_SHARES.beside_filters if first else LAYER_SHARES.alone
            runners = self._layers.search(self._trials, self._after(share, end), self._to_beat)
        else:
            runners = self._layers.validate(None, self._after(LAYER_SHARES.baselines, end))
        if filters is None or not first:
            return runners
        end -= self._refits(runners)
        if (finalists := self._filter_race().search(filters, first, end, not views)) is None:
            self._monitor.journal.notice("The time left was too short to learn filters.")
            self.is_wanted = False
        return runners + (finalists or [])

    def _trained(self, end: float) -> list[Runner]:
        given = self._given
        assert given is not None
        self._monitor.begin("race")
        if given.architecture.filters is None:
            return self._layers.validate(given, self._after(LAYER_SHARES.given, end))
        runners = self._layers.validate(None, self._after(LAYER_SHARES.baselines, end))
        end = self._after(LAYER_SHARES.alone, end - self._refits(runners))
        return runners + self._filter_race().final([given], end)

    def _filter_race(self) -> FilterRace:
        return FilterRace(self._problem, self._pool, self._monitor, self._tested, self._to_beat)

    def _filter_space(self, views: Sequence[ChosenView]) -> FilterSpace | None:
        if not self._store.can_feed_signals:
            return None
        feed, longest = self._store.signals_feed(views), longest_step(self._space.fit_seconds)
        return FilterSpace(self._problem, feed, self._space.recipe, longest)

    def _after(self, share: float, end: float) -> float:
        return self._monitor.seconds + share * (end - self._monitor.seconds)

    def _refits(self, runners: list[Runner]) -> float:
        """The seconds to keep for the baselines' final models, and for those of the leaders."""
        own = [runner for runner in runners if runner.proposal.name is None][:3]
        fits = [runner.fit for runner in runners if runner.proposal.name or runner in own]
        seconds = [own["seconds"] + self._tested * own["seconds_per_prediction"] for own in fits]
        return 1.3 * max([sum(seconds) / self._pool.lanes, *seconds])

    def _proposal_of(self, given: Architecture) -> Proposal:
        feed: Feed | None = None
        if given.filters and self._store.can_feed_signals:
            feed = self._store.signals_feed(list(filter(self._store.suits, given.views)))
        if given.stems and all(map(self._store.suits, given.stems.views)):
            feed = self._store.views_feed(given.stems.views)
        architecture = fitted_architecture(given, self._problem, self._monitor.journal, feed)
        parameters = NetworkLearner(architecture, feed, bool(architecture.filters)).parameters
        return Proposal(NetworkLearner(architecture, feed), parameters(self._problem), "simple")

    def _candidate(self, runner: Runner, name: str | None) -> Candidate:
        proposal, fit = runner.proposal, runner.fit
        if name != TRAINED and not proposal.learner.keeps_folds:
            # It is refitted with the epochs that it had on the folds, which the clock may have cut.
            proposal = proposal.with_epochs(math.ceil(fit["epochs"]))
        return Candidate(
            name or proposal.name or f"trial {runner.number}",
            "network" if proposal.name is None else "baseline",
            describe(proposal.architecture, self._problem.size, self._problem.channels),
            fit,
            proposal.parameters,
            proposal.learner,
        )


def _kinds(settings: Settings, on_signals: bool) -> tuple[NetworkKind, ...]:
    race = settings.race
    if race.networks is not None:
        if "filters" in race.networks and not on_signals:
            raise SettingsError("race.networks: filters need signals, and the data holds matrices")
        return tuple(dict.fromkeys(race.networks))
    # Layers on the plain matrices of signals seldom win, but these settings ask for them.
    asked = (
        settings.network.model_fields_set
        or settings.search.model_fields_set - {"relaxation"}
        or race.model_fields_set & {"heads", "proposals"}
        or not race.tune_data
    )
    return ("filters",) if on_signals and not asked else ("plain",)
