"""Successive halving. All networks are trained in full, and the better ones on more folds."""

import hashlib
import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from statistics import median

from spdcore.experiments._auto._proposal import Proposal
from spdcore.experiments._describe import describe
from spdcore.learners import Fit, Problem, blend, fitting, joined_fits
from spdcore.running import Monitor, Pool, Work
from spdcore.spec import TrialRecord
from spdcore.tasks import Validated

# The first rung takes as many folds as it needs to see this many samples.
_FEWEST_SAMPLES = 250
_KEPT_SHARE = 1 / 3
# A heat that may give up does so after this many networks in a row have not taken the lead.
_PATIENCE = 40
# A promising network lowers a closed-form model's loss by this share, with this share of a mean.
_LEAST_GAIN, _TRIED_SHARE = 0.005, 0.25


class _AbandonedError(Exception):
    """Leaves the fits that are under way."""


@dataclass(eq=False)
class Runner:
    number: int
    proposal: Proposal
    fits: dict[int, Fit] = field(default_factory=dict)
    rung: int = field(init=False)
    fit: Fit = field(init=False)
    validated: Validated = field(init=False)
    """These three are of the last rung that it finished."""


class Race:
    """A heat ends by its `deadline`, and one fit in it may take `each` seconds."""

    def __init__(
        self,
        problem: Problem,
        pool: Pool,
        monitor: Monitor,
        entries: int,
        to_beat: Fit | None = None,
    ) -> None:
        """`entries` serves the estimate of the time left. With a model `to_beat` it may give up."""
        self._problem, self._pool, self._monitor, self._to_beat = problem, pool, monitor, to_beat
        folds = problem.validation.folds
        first = min(len(folds), math.ceil(_FEWEST_SAMPLES / len(folds[0].val)))
        self.folds_by_rung = sorted({first, min(2 * first, len(folds)), len(folds)})
        self._runners: list[Runner] = []
        self._fits_done, self._fits_planned = 0, entries * (first + (len(folds) - first) / 4)

    def ranking(self) -> list[Runner]:
        """Those that got furthest come first, and among them the lowest loss."""
        return sorted(self._runners, key=lambda r: (-r.rung, r.validated.loss, r.number))

    def is_hopeless(self) -> bool:
        """Whether none of its networks, in a mean with the model to beat, improves on that."""
        runners = [own for own in self._runners if own.proposal.name is None]
        if self._to_beat is None or not runners:
            return False
        validation = self._problem.validation
        for runner in sorted(runners, key=lambda own: own.validated.loss)[:8]:
            folds = len(runner.fit["held_out"])
            table = {"old": validation.judge(self._to_beat["held_out"][:folds])}
            shares = {"old": 1 - _TRIED_SHARE, "new": _TRIED_SHARE}
            mean = blend(table | {"new": runner.validated}, shares, validation.held_out(folds))
            if mean.validated.loss < (1 - _LEAST_GAIN) * table["old"].loss:
                return False
        return True

    def enter(
        self,
        heat: str,
        numbered: Iterable[tuple[int, Proposal]],
        deadline: float,
        each: float,
        rung: int = 0,
    ) -> list[Runner]:
        """Runs new proposals until they or the time run out, and returns those that finished."""
        finished = self._run(heat, (Runner(*entry) for entry in numbered), rung, deadline, each)
        self._runners += finished
        return finished

    def promote(self, rung: int, fewest: int, deadline: float, each: float) -> None:
        eligible = [runner for runner in self.ranking() if runner.rung == rung - 1]
        kept = eligible[: max(fewest, math.ceil(_KEPT_SHARE * len(eligible)))]
        self._run(f"rung {rung}", kept, rung, deadline, each)

    def _run(
        self, heat: str, runners: Iterable[Runner], rung: int, deadline: float, each: float
    ) -> list[Runner]:
        """Returns those that finished. A resumed run takes the same ones, whatever its clock."""
        journal, folds = self._monitor.journal, range(self.folds_by_rung[rung])
        closed: Sequence[int] | None = journal.recall(heat)
        finished: list[Runner] = []

        def collect(runner: Runner, fold: int) -> None:
            self._fits_done += 1
            if (fit := journal.recall(_key(runner, fold))) is not None:
                runner.fits[fold] = fit
                if len(runner.fits) == len(folds):
                    self._score(runner, rung)
                    finished.append(runner)

        def tasks() -> Iterator[tuple[tuple[Runner, int], Work]]:
            for runner in runners:
                missing = [fold for fold in folds if fold not in runner.fits]
                if closed is not None and len(finished) == len(closed):
                    return
                if closed is not None and runner.number not in closed:
                    continue
                unknown = [fold for fold in missing if not journal.has(_key(runner, fold))]
                if unknown and self._is_late(runner, len(unknown), deadline, finished):
                    return
                for fold in missing:
                    if fold in unknown:
                        learner = runner.proposal.learner
                        yield (runner, fold), fitting(learner, self._problem, [fold], each)
                    else:
                        collect(runner, fold)

        with suppress(_AbandonedError):
            for (runner, fold), fit in self._pool.run(tasks(), self._pulse):
                journal.remember(_key(runner, fold), fit)
                collect(runner, fold)
        journal.remember(heat, [runner.number for runner in finished])
        return finished

    def _is_late(self, runner: Runner, fits: int, deadline: float, finished: list[Runner]) -> bool:
        """The race goes on, however late, until it has one network to return."""
        if self._monitor.is_closing:
            return True
        if self._to_beat is not None and not runner.fits and len(finished) > _PATIENCE:
            leader = min(finished, key=lambda own: own.validated.loss)
            if leader not in finished[-_PATIENCE:]:
                return True
        known = [runner] if runner.fits else [*self._runners, *finished]
        each = median(own.fit["seconds"] for own in known) if known else 0
        ends = self._monitor.seconds + each * math.ceil(fits / self._pool.lanes)
        return ends > deadline and bool(known or runner.proposal.name)

    def _pulse(self) -> None:
        self._monitor.pulse(min(1, self._fits_done / self._fits_planned))
        if self._monitor.is_closing:
            raise _AbandonedError

    def _score(self, runner: Runner, rung: int) -> None:
        problem, proposal = self._problem, runner.proposal
        runner.fit = joined_fits([runner.fits[fold] for fold in sorted(runner.fits)], problem)
        runner.rung, by_fold = rung, runner.fit["held_out"]
        runner.validated = validated = problem.validation.judge(by_fold)
        self._monitor.has_model |= proposal.name is None
        record = TrialRecord(
            number=runner.number,
            rung=rung,
            origin=proposal.origin,
            description=describe(proposal.architecture, problem.size, problem.channels),
            architecture=proposal.architecture,
            parameters=proposal.parameters,
            folds=len(by_fold),
            val_loss=validated.loss,
            val_accuracy=validated.accuracy,
            fit_seconds=runner.fit["seconds"],
            at_seconds=self._monitor.seconds,
        )
        self._monitor.journal.record(record)


def _key(runner: Runner, fold: int) -> str:
    digest = hashlib.sha256(runner.proposal.architecture.model_dump_json().encode()).hexdigest()
    return f"trial {runner.number} ({digest[:16]}) on fold {fold}"
