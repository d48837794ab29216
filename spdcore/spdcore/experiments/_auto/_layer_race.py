"""The race of networks of SPD layers: a supernet proposes, and the folds decide."""

import math
from itertools import chain, islice

from spdcore.data import PreparedData
from spdcore.errors import LimitError, NumericalError
from spdcore.experiments._auto._proposal import Proposal
from spdcore.experiments._auto._race import Race, Runner
from spdcore.experiments._auto._space import Space
from spdcore.experiments._references import reference_networks
from spdcore.experiments._supernet_phase import Searched, search_joint_supernet, search_supernet
from spdcore.learners import Fit, Problem, step_seconds
from spdcore.running import Monitor, Pool, heat_deadlines

_VARIATION_SHARE = 1 / 3
# Of a derived network, for the time of ten of the supernet's steps. Fewer hardly move its alphas.
_FEWEST_PASSES = 100


class LayerRace:
    def __init__(
        self, problem: Problem, data: PreparedData, space: Space, pool: Pool, monitor: Monitor
    ) -> None:
        self._problem, self._data, self._space = problem, data, space
        self._pool, self._monitor = pool, monitor

    def supernet(self, seconds: float) -> Searched | None:
        """Trains it, if there is to be one, and lets the space follow its alphas."""
        settings, monitor, journal = self._problem.settings, self._monitor, self._monitor.journal
        is_blind = "random" in (settings.race.proposals, settings.race.cells)
        if is_blind or (shape := self._space.supernet_shape()) is None:
            return None
        if _FEWEST_PASSES * step_seconds(shape.architecture, self._problem, shape.feed) > seconds:
            journal.notice("The time is too short for a supernet, so cells are drawn blindly.")
            return None
        if not journal.has("search deadline"):
            journal.remember("search deadline", monitor.seconds + seconds)
        deadline = journal.recall("search deadline")
        try:
            searched = (
                search_supernet(self._data, shape.architecture.network, settings, monitor, deadline)
                if shape.feed is None
                else search_joint_supernet(self._problem, shape, monitor, deadline)
            )
        except (NumericalError, LimitError) as error:
            cause = "diverged" if isinstance(error, NumericalError) else "does not fit into memory"
            journal.notice(f"The supernet {cause}, so the race draws its cells blindly.")
            return None
        self._space.follow(searched.supernet)
        return searched

    def search(self, trials: int, end: float, to_beat: Fit | None) -> list[Runner]:
        """So many networks of the space beside the baselines, by successive halving."""
        settings, space, references = self._problem.settings, self._space, self._references()
        race = Race(self._problem, self._pool, self._monitor, trials + len(references), to_beat)
        # A lone network has the time that several would share.
        each = space.fit_seconds * (1 if trials > 1 else 3)
        later_rungs = range(1, len(race.folds_by_rung))
        deadlines = heat_deadlines(self._monitor, end, len(later_rungs))
        varied = math.floor(trials * _VARIATION_SHARE) * (settings.race.proposals != "random")
        new = chain([space.default()], references, islice(space.proposals(), trials - varied - 1))
        race.enter("new", enumerate(new), next(deadlines), each)
        leaders = [] if race.is_hopeless() else [runner.proposal for runner in race.ranking()]
        variations = islice(space.variations(leaders), varied)
        number = 1 + max((runner.number for runner in race.ranking()), default=0)
        race.enter("variations", enumerate(variations, start=number), next(deadlines), each)
        for rung in later_rungs:
            race.promote(rung, max(4, settings.race.ensemble_size), next(deadlines), each)
        return race.ranking()

    def validate(self, given: Proposal | None, end: float) -> list[Runner]:
        """The baselines, after any `given` network, on as many folds as the time allows."""
        if not self._monitor.journal.has("time for baselines"):
            self._monitor.journal.remember("time for baselines", end - self._monitor.seconds)
        seconds = self._monitor.journal.recall("time for baselines") * self._pool.lanes / 3
        entries = [*filter(None, [given]), *self._references(seconds)]
        race = Race(self._problem, self._pool, self._monitor, len(entries))
        fits = max(1, len(entries)) * race.folds_by_rung[0]
        each = (end - self._monitor.seconds) / math.ceil(fits / self._pool.lanes)
        race.enter("new", enumerate(entries, given is None), end, each)
        for rung in range(1, len(race.folds_by_rung)):
            race.promote(rung, len(entries), end, each)
        return race.ranking()

    def _references(self, seconds: float = math.inf) -> list[Proposal]:
        space, references = self._space, []
        for name, own in reference_networks(self._problem, space.random_cell_shape()).items():
            if space.affords(proposal := space.reference(name, own), seconds):
                references.append(proposal)
            else:
                self._monitor.journal.notice(
                    f"The leaderboard lacks {name}, which needs more time."
                )
        return references
