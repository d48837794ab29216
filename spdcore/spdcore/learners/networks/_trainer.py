"""Trains networks on the folds and on all samples, side by side in processes where that pays."""

import hashlib
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from spdcore.data import Floats
from spdcore.errors import NumericalError
from spdcore.learners._candidate import Candidate
from spdcore.learners._problem import Problem
from spdcore.learners.networks._sharing import Table, shared_table
from spdcore.learners.networks._training import Blueprint, StoredSamples, Training
from spdcore.models import bounded_batches
from spdcore.running import Monitor, Pool, open_pool, run_threads, set_for_a_run
from spdcore.spec import Architecture
from spdcore.training import Samples, Subset

# A process holds its own copy of torch and of a network's activations, and takes seconds to start.
_MOST_PROCESSES, _LARGEST_POOLED_SAMPLE, _FEWEST_POOLED_OPERATIONS = 8, 2**17, 4e11


@contextmanager
def open_trainer(problem: Problem, monitor: Monitor, operations: float) -> Iterator["Trainer"]:
    """For work of about so many `operations`. The number of processes changes no result."""
    (size, _, channels), threads = problem.shape, run_threads()
    is_light = problem.settings.device == "cpu" and channels * size**2 <= _LARGEST_POOLED_SAMPLE
    threads_each = max(1, threads // _MOST_PROCESSES) if is_light else threads
    processes = threads // threads_each if operations > _FEWEST_POOLED_OPERATIONS else 1
    with set_for_a_run(threads), open_pool(min(_MOST_PROCESSES, processes), threads_each) as pool:
        yield Trainer(problem, monitor, pool, threads_each)


class Trainer:
    """Each finished training is kept in the journal, for a resumed run to find."""

    def __init__(self, problem: Problem, monitor: Monitor, pool: Pool, threads_each: int) -> None:
        self._problem, self._monitor = problem, monitor
        self._pool, self._threads_each = pool, threads_each
        self._tables: dict[object, Table] = {}
        self._is_needed = monitor.abandons_at is None
        self.longest_seconds = 0.0
        """Of the trainings so far."""

    def held_out(self, architectures: Sequence[Architecture], folds: int) -> list[list[Floats]]:
        """For each network its scores on the first `folds`, or none if it diverges."""
        fits = iter(
            self._run([(design, fold) for design in architectures for fold in range(folds)])
        )
        by_network = ([next(fits) for _ in range(folds)] for _ in architectures)
        return [[fit["scores"] for fit in fits if fit] if all(fits) else [] for fits in by_network]

    def fold_seconds(self, architecture: Architecture) -> float:
        """Of its finished training on the first fold."""
        return float(self._monitor.journal.recall(_key(architecture, 0))["seconds"])

    def validated(
        self, architectures: Sequence[Architecture], is_first_live: bool
    ) -> list[Candidate | None]:
        """The final models with their scores on all folds. None for one that diverges.

        The first may be trained in this process, so that its epochs are reported as they go.
        """
        validation = self._problem.validation
        scores = self.held_out(architectures, len(validation.folds))
        finals: list[Candidate | None] = []
        if is_first_live:
            try:
                finals.append(
                    self.live(
                        architectures[0],
                        self._monitor.seconds + self._allowance(len(architectures)),
                    )
                )
            except NumericalError:
                finals.append(None)
        finals += self.finals(architectures[len(finals) :])
        return [
            replace(final, validated=validation.judge(by_fold)) if final and by_fold else None
            for final, by_fold in zip(finals, scores, strict=True)
        ]

    def finals(self, architectures: Sequence[Architecture]) -> list[Candidate | None]:
        fits = self._run([(design, -1) for design in architectures])
        return [
            Candidate.unpacked(fit["candidate"], self._problem) if fit else None for fit in fits
        ]

    def live(self, architecture: Architecture, deadline: float, **options: Any) -> Candidate:
        """A final model, trained in this process. Raises `NumericalError` if it diverges."""
        problem = self._problem
        if not problem.settings.training.include_validation:
            options["validation"] = Subset(
                self._samples(architecture, -1), problem.validation.folds[0].val
            )
        fit = self._training(architecture, -1).run(self._monitor, deadline, **options)
        return Candidate.unpacked(fit["candidate"], problem)

    def _run(self, wanted: Sequence[tuple[Architecture, int]]) -> list[dict[str, Any] | None]:
        monitor, keys = self._monitor, [_key(*pair) for pair in wanted]
        missing = {
            key: pair
            for key, pair in zip(keys, wanted, strict=True)
            if not monitor.journal.has(key)
        }
        seconds = self._allowance(math.ceil(len(missing) / self._pool.processes) + 1)
        tasks = ((key, partial(self._training(*pair), seconds)) for key, pair in missing.items())
        with set_for_a_run(self._threads_each):
            for done, (key, fit) in enumerate(self._pool.run(tasks, monitor.pulse), start=1):
                monitor.journal.advance(key, fit)
                monitor.pulse(done / len(missing))
        fits: list[dict[str, Any] | None] = list(map(monitor.journal.recall, keys))
        for fit in filter(None, fits):
            self.longest_seconds = max(self.longest_seconds, fit["seconds"])
            if fit["was_cut"]:
                monitor.note_cut("The time budget ended a network's training early.")
        return fits

    def _allowance(self, turns: int) -> float:
        """The seconds for one training. Only a run without another model ever cuts one short."""
        monitor = self._monitor
        may_cut = self._is_needed and monitor.abandons_at is None
        return (monitor.deadline - monitor.seconds) / turns if may_cut else math.inf

    def _training(self, architecture: Architecture, part: int) -> Training:
        problem, blueprint = self._problem, Blueprint.of(architecture, self._problem, part)
        rows = (problem.fitted, None) if part < 0 else problem.validation.folds[part]
        condition = 1 if blueprint.front else problem.of_part(part).data.condition
        return Training(
            blueprint, problem.settings, condition, self._samples(architecture, part), *rows
        )

    def _samples(self, architecture: Architecture, part: int) -> Samples:
        problem, tables, labels = self._problem, self._tables, self._problem.samples.labels
        on_channels = problem.of_part(part)
        key: object = ("signals" if architecture.filters else "plain", on_channels)
        if architecture.filters:
            keys = [key]
            if key not in tables:
                tables[key] = shared_table([on_channels.inputs.flattened().numpy()], self._pool)
        elif architecture.stems:
            keys = []
            for chosen in architecture.stems.views:
                view = problem.vectors(chosen, lambda: None)
                place = part % len(view.fits)
                keys.append(key := (chosen.key, place))
                if key not in tables:
                    (fitted, gain), vectors = view.fits[place], view.by_part[place]
                    tables[key] = shared_table(
                        [fitted.unfolded(vectors.float() / gain).numpy()], self._pool
                    )
        elif self._pool.folder is None:
            return on_channels.samples
        else:
            if key not in tables:
                batches = (batch.numpy() for _, batch in bounded_batches(on_channels.samples))
                tables[key] = shared_table(batches, self._pool)
            return StoredSamples([tables[key]], labels, None)
        return StoredSamples(
            [tables[key] for key in keys], labels, problem.samples.originals.domains
        )


def _key(architecture: Architecture, part: int) -> str:
    digest = hashlib.sha256(architecture.model_dump_json().encode()).hexdigest()
    return f"network {digest[:16]} on part {part}"
