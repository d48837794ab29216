"""The race of networks. Each is trained on a fold or two, and the better ones on all folds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

from spdcore.data import some_of
from spdcore.errors import LimitError, NumericalError
from spdcore.learners._candidate import Candidate, PartlyDoneError
from spdcore.learners._problem import Problem
from spdcore.learners.networks._costs import step_operations, training_operations
from spdcore.learners.networks._describe import describe
from spdcore.learners.networks._references import reference_networks
from spdcore.learners.networks._space import Proposal, Space
from spdcore.learners.networks._supernet import train_supernet
from spdcore.learners.networks._trainer import Trainer, open_trainer
from spdcore.running import Monitor, OutOfTimeError
from spdcore.spec import NetworkKind, TrialRecord
from spdcore.views import for_networks

# The first heat has one network, and each later one so many.
_HEAT = 4
# More trials would mostly find the noise of a small validation set.
_SAMPLES_PER_HEAT, _MOST_HEATS = 150, 3
# A network's first scores take as many folds as hold out this many samples.
_FEWEST_SAMPLES = 150
_PROMOTED_SHARE, _FINALISTS = 1 / 3, 3
_SUPERNET_OPERATIONS = 3e11
ALL_DIVERGED = "Every network diverged. Lower the learning rate, or shrink the matrices more."


@dataclass(frozen=True)
class Race:
    """A `Learner`. Ended after some heats, it gives what a race of so many trials gives."""

    kinds: tuple[NetworkKind, ...]

    def fit(
        self, problem: Problem, earlier: Sequence[Candidate], monitor: Monitor
    ) -> list[Candidate]:
        views = max((row.design.views for row in earlier), key=len, default=())
        space = Space(problem, self.kinds, for_networks(views))
        heats = min(_MOST_HEATS, math.ceil(len(problem.samples) / _SAMPLES_PER_HEAT))
        trials = problem.settings.race.trials or 1 + _HEAT * heats
        proposals = space.proposals()
        if (default := next(proposals, None)) is None:
            if space.refusal and not (earlier or space.fewest_parameters):
                raise space.refusal
            monitor.journal.notice(self._why_none(space, problem))
            return []
        each = training_operations(default.architecture, problem)
        with open_trainer(problem, monitor, (2 * trials + 20) * each) as trainer:
            standings, is_late = _Standings(problem, trainer, monitor), False
            try:
                with monitor.part(0, 0.05):
                    standings.enter([default])
                for done in range(1, trials, _HEAT):
                    # A run without a model goes on. Another keeps time for the finalists.
                    is_optional = monitor.abandons_at is not None or bool(standings.ranking())
                    with monitor.optional(is_optional, spare_seconds=3 * trainer.longest_seconds):
                        if done == 1:
                            with monitor.part(0.05, 0.25):
                                _search_cells(space, problem, monitor)
                        space.leaders = standings.ranking()
                        with monitor.part(
                            *(0.25 + 0.5 * k / trials for k in (done, min(trials, done + _HEAT)))
                        ):
                            standings.enter(list(islice(proposals, min(_HEAT, trials - done))))
            except OutOfTimeError:
                if not standings.ranking():
                    raise
                is_late = True
            with monitor.optional(False), monitor.part(0.75, 0.8):
                found = standings.finalists()
            if not found:
                if not earlier:
                    raise NumericalError(ALL_DIVERGED)
                monitor.journal.notice(ALL_DIVERGED)
            try:
                if not is_late:
                    with monitor.optional(), monitor.part(0.8, 1):
                        return found + reference_networks(problem, trainer, monitor)
            except OutOfTimeError:
                pass
            raise PartlyDoneError(found, {"race": {"trials": standings.entered}})

    def _why_none(self, space: Space, problem: Problem) -> str:
        if smallest := space.fewest_parameters:
            return (
                f"max_parameters is {problem.settings.max_parameters:,}, but the smallest network "
                f"for this data and these settings has {smallest:,}."
            )
        if space.refusal:
            return f"No network was trained. {space.refusal}"
        return f"No network of the kind {' or '.join(self.kinds)} suits the data."


class _Standings:
    def __init__(self, problem: Problem, trainer: Trainer, monitor: Monitor) -> None:
        self._problem, self._trainer, self._monitor = problem, trainer, monitor
        folds = problem.validation.folds
        self._rungs = sorted(
            {min(len(folds), math.ceil(_FEWEST_SAMPLES / len(folds[0].val))), len(folds)}
        )
        self._numbers: dict[Proposal, int] = {}
        self._losses: list[dict[Proposal, float]] = [{} for _ in self._rungs]
        self.entered = 0
        """The networks of the heats that were finished."""

    def ranking(self) -> list[Proposal]:
        """Those that were scored on all folds, the best first."""
        return sorted(self._losses[-1], key=self._losses[-1].__getitem__)

    def enter(self, heat: list[Proposal]) -> None:
        """A heat that is abandoned changes no standing."""
        self._monitor.begin("race")
        self._numbers |= {proposal: number for number, proposal in enumerate(heat, self.entered)}
        losses, runners = [dict(table) for table in self._losses], heat
        for rung, table in enumerate(losses):
            with self._monitor.part(rung / len(losses), (rung + 1) / len(losses)):
                table |= self._scored(runners, rung)
            best = sorted(table, key=table.__getitem__)[
                : max(_FINALISTS, math.ceil(_PROMOTED_SHARE * len(table)))
            ]
            runners = [proposal for proposal in best if proposal not in losses[-1]]
        self._losses, self.entered = losses, self.entered + len(heat)

    def finalists(self) -> list[Candidate]:
        """The leaders' final models, the best first. One that diverges drops out."""
        leaders = self.ranking()[: min(_FINALISTS, self._problem.settings.race.ensemble_size)]
        finals = self._trainer.validated([leader.architecture for leader in leaders], bool(leaders))
        found = [
            replace(final, name=f"trial {self._numbers[leader]}")
            for leader, final in zip(leaders, finals, strict=True)
            if final
        ]
        if found and not all(finals):
            self._monitor.journal.notice("A network diverged in its final fit, and was left out.")
        return [*(replace(best, name="searched network") for best in found[:1]), *found[1:]]

    def _scored(self, runners: list[Proposal], rung: int) -> dict[Proposal, float]:
        (size, _, channels), losses = self._problem.shape, {}
        scores = self._trainer.held_out(
            [runner.architecture for runner in runners], self._rungs[rung]
        )
        for runner, by_fold in zip(runners, scores, strict=True):
            if by_fold:
                validated = self._problem.validation.judge(by_fold)
                losses[runner] = validated.loss
                record = TrialRecord(
                    number=self._numbers[runner],
                    rung=rung,
                    origin=runner.origin,
                    description=describe(runner.architecture, size, channels),
                    architecture=runner.architecture,
                    parameters=runner.parameters,
                    folds=len(by_fold),
                    val_loss=validated.loss,
                    val_accuracy=validated.accuracy,
                    fit_seconds=self._trainer.fold_seconds(runner.architecture),
                    at_seconds=self._monitor.seconds,
                )
                self._monitor.journal.record(record)
        return losses


def _search_cells(space: Space, problem: Problem, monitor: Monitor) -> None:
    """Trains the supernet, on as many samples as its cost allows, and lets the space follow it."""
    race, search = problem.settings.race, problem.settings.search
    if "random" in (race.proposals, race.cells) or (shape := space.with_cells()) is None:
        return
    each_batch = (
        2 * max(1, search.epochs) * step_operations(shape.architecture, problem, searching=True)
    )
    count = search.batch_size * max(2, int(_SUPERNET_OPERATIONS / each_batch))
    train, val = problem.validation.folds[0]
    parts = problem.samples[some_of(train, count)], problem.samples[val]
    try:
        supernet = train_supernet(shape.architecture.layers, parts, problem, monitor)
    except (NumericalError, LimitError) as error:
        cause = "diverged" if isinstance(error, NumericalError) else "does not fit into memory"
        monitor.journal.notice(f"The supernet {cause}, so the race draws its cells blindly.")
    else:
        space.mixtures, space.derived = supernet.edges(), supernet.derive().cells
