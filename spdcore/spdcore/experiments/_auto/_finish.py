"""From the end of the race to trained models: choose, then refit on all of the training data."""

import math
from collections.abc import Mapping
from functools import partial

from spdcore.data import PreparedData
from spdcore.errors import NumericalError
from spdcore.experiments._auto._choice import Contender, Ensemble, Key, best_ensemble, choose
from spdcore.experiments._auto._race import Runner
from spdcore.experiments._describe import describe
from spdcore.experiments._entries import ENSEMBLE, SEARCHED, TRAINED, Entry, Selection
from spdcore.experiments._fitting import fit_finally, rebuilt, train_network
from spdcore.experiments._pool import Pool, run_remembered
from spdcore.experiments._problem import Problem
from spdcore.models import DerivedNetwork
from spdcore.models._model import Member
from spdcore.spec import Architecture
from spdcore.training._batches import Floats
from spdcore.training._monitor import Monitor

Classical = Mapping[str, tuple[Entry, list[Floats]]]

# The test part is predicted in float64, by one process, and the files must still be written.
_SCORING_SLOWDOWN, _WRITING_SECONDS = 3.0, 0.3
# However late the run is, a refit takes this share of the epochs that earned it its score.
_LEAST_REFIT_SHARE = 0.5


class Finish:
    def __init__(
        self,
        problem: Problem,
        ranking: list[Runner],
        classical: Classical,
        folds: int,
        given: bool,
    ) -> None:
        """Models are compared on the first `folds` folds. A `given` network is always returned."""
        self._problem, self._given = problem, given
        self._runners = {runner.number: runner for runner in ranking}
        self._last_rung = ranking[0].rung
        own = next((r for r in ranking if r.candidate.name is None), None)
        self._names = {r.number: r.candidate.name for r in ranking if r.candidate.name is not None}
        if own is not None:
            self._names[own.number] = TRAINED if given else SEARCHED
        fitting = [r for r in ranking if problem.allows(r.candidate.parameters)]
        if not fitting or (given and own is None):
            raise NumericalError(
                "No network could be trained. Lower the learning rate, or shrink the matrices more."
            )
        self._best = own if given and own is not None else fitting[0]
        self._entries: dict[Key, Entry] = {
            name: entry.calibrated(problem.validation.judge(held_out[:folds]) if held_out else None)
            for name, (entry, held_out) in classical.items()
        }
        self._uncalibrated: dict[Key, Entry] = {name: e for name, (e, _) in classical.items()}
        contenders = self._contenders()
        self._ensemble = None if given else best_ensemble(problem, contenders)
        options = {key: contender.judged for key, contender in contenders.items()}
        if self._ensemble is not None:
            options[ENSEMBLE] = self._ensemble.judged
        self._chosen = self._best.number if given or not options else choose(options)

    def _contenders(self) -> dict[Key, Contender]:
        contenders: dict[Key, Contender] = {
            number: Contender(runner.judged, runner.candidate.parameters)
            for number, runner in self._runners.items()
            if runner.rung == self._last_rung
        }
        for key, entry in self._entries.items():
            if entry.judged is not None:
                contenders[key] = Contender(entry.judged, entry.parameters)
        return {key: c for key, c in contenders.items() if self._problem.allows(c.parameters)}

    def refit(self, data: PreparedData, pool: Pool, monitor: Monitor) -> Selection:
        problem, best = self._problem, self._best
        members = self._ensemble.weights if self._ensemble else {}
        wanted = dict.fromkeys([*members, *self._names])
        others = [self._runners[k] for k in wanted if isinstance(k, int) and k != best.number]
        if not len(data.test):
            others = [r for r in others if self._chosen == ENSEMBLE and r.number in members]
        scoring = sum(r.mean("seconds_per_prediction") for r in (best, *others)) * len(data.test)
        end = monitor.budget - _SCORING_SLOWDOWN * scoring - _WRITING_SECONDS
        # Each fit has a share of the time left, in proportion to what it took on a fold.
        own_need = best.mean("seconds")
        others_need = sum(runner.mean("seconds") for runner in others) / pool.lanes
        others_need = max([others_need, *(runner.mean("seconds") for runner in others)])
        share = own_need / (own_need + others_need)
        deadline = monitor.seconds + share * (end - monitor.seconds)
        architecture = self._as_validated(best)
        fewest = _LEAST_REFIT_SHARE * best.mean("epochs")
        trained = train_network(
            problem, architecture, problem.fitted, monitor, deadline, fewest_epochs=fewest
        )
        self._add(best, trained.network, trained.seconds)
        stretch = max(0, end - monitor.seconds) / others_need if others else 0
        self._refit_others(others, stretch, pool, monitor)
        if self._ensemble is not None and self._ensemble.weights.keys() <= self._entries.keys():
            self._add_ensemble(self._ensemble)
        returned = self._entries.get(self._chosen, self._entries[best.number])
        listed = [key for key in self._entries if key in self._names or isinstance(key, str)]
        return Selection(
            data,
            {self._entries[key].name: self._entries[key] for key in listed},
            returned=returned.name,
            best_network=self._names[best.number],
            architecture=architecture,
            dtype=trained.precision.name,
            train_seconds=trained.seconds,
        )

    def _refit_others(
        self, runners: list[Runner], stretch: float, pool: Pool, monitor: Monitor
    ) -> None:
        """The slowest start first, but are added in the given order, which no clock affects."""
        architectures = {runner: self._as_validated(runner) for runner in runners}
        tasks = {
            f"refit {runner.number}": partial(
                fit_finally,
                self._problem,
                architectures[runner],
                stretch * runner.mean("seconds"),
                fewest_epochs=_LEAST_REFIT_SHARE * runner.mean("epochs"),
            )
            for runner in sorted(runners, key=lambda runner: -runner.mean("seconds"))
        }
        monitor.begin("score")
        finals = run_remembered(pool, tasks, monitor.journal, monitor.pulse)
        for runner, architecture in architectures.items():
            if (final := finals[f"refit {runner.number}"]) is None:
                monitor.journal.notice(f"Trial {runner.number} diverged in its refit.")
            else:
                self._add(runner, rebuilt(self._problem, architecture, final), final["seconds"])

    def _as_validated(self, runner: Runner) -> Architecture:
        """With the epochs that the network had on the folds, where the clock cut them short."""
        architecture = runner.candidate.architecture
        if self._given or architecture.recipe is None:
            return architecture
        recipe = architecture.recipe
        train = recipe.train.model_copy(update={"epochs": math.ceil(runner.mean("epochs"))})
        return architecture.model_copy(
            update={"recipe": recipe.model_copy(update={"train": train})}
        )

    def _add(self, runner: Runner, network: DerivedNetwork, seconds: float) -> None:
        candidate = runner.candidate
        self._uncalibrated[runner.number] = entry = Entry(
            self._names.get(runner.number, f"trial {runner.number}"),
            "network" if candidate.name is None else "baseline",
            describe(candidate.architecture, self._problem.size, self._problem.channels),
            [Member(network)],
            seconds,
        )
        comparable = runner.rung == self._last_rung
        self._entries[runner.number] = entry.calibrated(runner.judged, comparable=comparable)

    def _add_ensemble(self, ensemble: Ensemble) -> None:
        parts = [(self._uncalibrated[key], weight) for key, weight in ensemble.weights.items()]
        self._entries[ENSEMBLE] = Entry(
            ENSEMBLE,
            "ensemble",
            ", ".join(entry.name for entry, _ in parts),
            [Member(entry.members[0].classifier, weight) for entry, weight in parts],
            sum(entry.fit_seconds for entry, _ in parts),
        ).calibrated(ensemble.judged)
