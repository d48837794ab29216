"""What the search loop and the training loop share: batches, epochs and their records."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from itertools import count
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spdcore.search._architect import Outcome
from spdcore.spec import EpochRecord
from spdcore.training._monitor import Monitor

Rows = NDArray[np.int64]


def batch_count(samples: int, batch_size: int) -> int:
    return math.ceil(samples / batch_size)


def shuffled_batches(samples: int, batch_size: int, seed: Sequence[int]) -> Iterator[Rows]:
    """Endless batches. They are of near-equal size, since batch norm suffers from a small rest."""
    for cycle in count():
        order = np.random.default_rng([*seed, cycle]).permutation(samples)
        yield from np.array_split(order, batch_count(samples, batch_size))


class Schedule(NamedTuple):
    phase: Literal["search", "train"]
    epochs: int
    steps_per_epoch: int
    budget_share: float
    """The phase ends before this part of the run's time budget is spent."""
    spare_steps: float
    """The time to keep for what follows the phase, in its own steps."""


class Epoch(NamedTuple):
    number: int
    started: float
    training: list[Outcome]

    def record(self, schedule: Schedule, validation: Sequence[Outcome]) -> EpochRecord:
        train_loss, train_accuracy = _means(self.training)
        val_loss, val_accuracy = _means(validation) if validation else (None, None)
        return EpochRecord(
            phase=schedule.phase,
            epoch=self.number,
            train_loss=train_loss,
            train_accuracy=train_accuracy,
            val_loss=val_loss,
            val_accuracy=val_accuracy,
            seconds=time.monotonic() - self.started,
        )


def run_epochs(
    schedule: Schedule, monitor: Monitor, step: Callable[[], Outcome]
) -> Iterator[Epoch]:
    """Takes steps and yields each epoch. The time budget may cut the last one short."""
    monitor.begin(schedule.phase, schedule.epochs, schedule.steps_per_epoch)
    planned = schedule.epochs * schedule.steps_per_epoch
    for number in range(1, schedule.epochs + 1):
        epoch = Epoch(number, time.monotonic(), [])
        for _ in range(schedule.steps_per_epoch):
            epoch.training.append(step())
            monitor.step_done(number)
            late = monitor.out_of_time(schedule.budget_share, schedule.spare_steps)
            if late and monitor.steps_done < planned:
                monitor.notice(
                    f"The time budget ended the {schedule.phase} phase in epoch {number} "
                    f"of {schedule.epochs}."
                )
                yield epoch
                return
        yield epoch


def _means(outcomes: Sequence[Outcome]) -> tuple[float, float]:
    loss, correct, samples = map(sum, zip(*outcomes, strict=True))
    return loss / samples, correct / samples
