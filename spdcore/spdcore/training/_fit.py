"""Trains a network's weights from scratch."""

import numpy as np
import torch
from torch import nn
from torch.nn.functional import cross_entropy

from spdcore.data import Part
from spdcore.nn._batch_norm import batch_norms, with_momentum
from spdcore.search._architect import Outcome, differentiate, outcome_of
from spdcore.spec import Settings
from spdcore.training._epochs import Rows, Schedule, batch_count, run_epochs, shuffled_batches
from spdcore.training._monitor import Monitor
from spdcore.training._optimisers import weight_optimiser
from spdcore.training._precision import Precision

_MOST_SETTLING_BATCHES = 32


def fit(
    network: nn.Module,
    training: Part,
    validation: Part | None,
    settings: Settings,
    precision: Precision,
    monitor: Monitor,
    samples_to_score: int = 0,
) -> None:
    """A time budget keeps enough in hand to predict `samples_to_score` samples afterwards."""
    precision.place(network)
    optimiser, size = weight_optimiser(network, settings.train), settings.train.batch_size
    batches = shuffled_batches(len(training), size, [settings.seed, 2])

    def update(rows: Rows) -> Outcome:
        batch = precision.batch(training, rows)
        gradients, outcome = differentiate(network, batch, optimiser.parameters)
        optimiser.step(gradients)
        return outcome

    def step() -> Outcome:
        return precision.attempt(network, update, next(batches))

    steps = batch_count(len(training), size)
    settling = min(steps, _MOST_SETTLING_BATCHES)
    spare_steps = 1 + (settling + samples_to_score / size) / 2  # a forward pass is half a step
    schedule = Schedule("train", settings.train.epochs, steps, 1.0, spare_steps)
    for epoch in run_epochs(schedule, monitor, step):
        held_out = (
            []
            if validation is None
            else precision.attempt(network, _evaluate, network, validation, size, precision)
        )
        monitor.record(epoch.record(schedule, held_out))
    rows = [next(batches) for _ in range(settling)]
    precision.attempt(network, _settle_running_means, network, training, rows, precision)


@torch.no_grad()
def _evaluate(
    network: nn.Module, part: Part, batch_size: int, precision: Precision
) -> list[Outcome]:
    network.eval()
    outcomes = []
    for rows in np.array_split(np.arange(len(part)), batch_count(len(part), batch_size)):
        matrices, labels = precision.batch(part, rows)
        scores = network(matrices)
        outcomes.append(outcome_of(scores, cross_entropy(scores, labels), labels))
    network.train()
    return outcomes


@torch.no_grad()
def _settle_running_means(
    network: nn.Module, part: Part, batches: list[Rows], precision: Precision
) -> None:
    """Averages the batch means afresh. Those of training lag behind the final weights."""
    layers = batch_norms(network)
    for seen, rows in enumerate(batches, start=1):
        with with_momentum(layers, 1 / seen):
            network(precision.batch(part, rows).matrices)
