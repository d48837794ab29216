"""One network's training, as a whole run's or as a task. Tasks give what a checkpoint can hold."""

import math
import time
import zlib
from typing import Any, NamedTuple, TypedDict

import numpy as np

from spdcore.errors import NumericalError
from spdcore.experiments._pool import Pulse
from spdcore.experiments._problem import Problem
from spdcore.models import DerivedNetwork
from spdcore.models._inference import class_scores
from spdcore.spec import Architecture
from spdcore.training._batches import Floats, Rows, Subset, batch_count
from spdcore.training._epochs import as_arrays, as_tensors
from spdcore.training._fit import fit, seeded
from spdcore.training._monitor import Monitor
from spdcore.training._precision import Precision

# A call's fixed cost would pass for that of a few small samples, so they are repeated for timing.
_FEWEST_TIMED_SAMPLES, _MOST_REPEATED_ENTRIES = 256, 2**15


class Trained(NamedTuple):
    network: DerivedNetwork
    seconds: float
    epochs: float
    precision: Precision


class FoldFit(TypedDict):
    scores: Floats
    seconds: float
    epochs: float
    seconds_per_prediction: float


class FinalFit(TypedDict):
    state: dict[str, Any]
    seconds: float
    epochs: float


def train_network(
    problem: Problem,
    architecture: Architecture,
    rows: Rows,
    monitor: Monitor,
    deadline: float = math.inf,
    **options: Any,
) -> Trained:
    """From fresh weights, by the architecture's recipe or else by the run's settings."""
    settings = problem.settings
    if architecture.recipe is not None:
        # Like networks that started alike would make the same mistakes, and a poor ensemble.
        text = architecture.model_dump_json(exclude={"recipe": {"train": {"epochs"}}})
        seed = zlib.crc32(text.encode(), settings.seed)
        settings = settings.model_copy(update={"train": architecture.recipe.train, "seed": seed})
    precision = Precision(settings, problem.condition, monitor.journal.notice)
    with seeded(settings.seed):
        network = DerivedNetwork(architecture, *problem.shape)
        training = Subset(problem.samples, rows)
        loop = fit(network, training, settings, precision, monitor, deadline=deadline, **options)
    epochs = loop.steps_done / batch_count(len(rows), settings.train.batch_size)
    return Trained(network.eval(), loop.seconds, epochs, precision)


def fit_on_fold(
    problem: Problem, architecture: Architecture, fold: int, seconds: float, pulse: Pulse
) -> FoldFit | None:
    """None for a network that diverges."""
    train, val = problem.validation.folds[fold]
    affordable = _MOST_REPEATED_ENTRIES // (problem.channels * problem.size**2)
    timed = np.resize(val, max(len(val), min(_FEWEST_TIMED_SAMPLES, affordable)))
    try:
        trained = _quietly(problem, architecture, train, seconds, pulse, samples_to_score=len(val))
        network, started = trained.network, time.monotonic()
        scores = trained.precision.attempt(
            network, class_scores, network, Subset(problem.samples, timed)
        )
    except NumericalError:
        return None
    return FoldFit(
        scores=scores[: len(val)],
        seconds=trained.seconds,
        epochs=trained.epochs,
        seconds_per_prediction=(time.monotonic() - started) / len(timed),
    )


def fit_finally(
    problem: Problem,
    architecture: Architecture,
    seconds: float,
    pulse: Pulse,
    fewest_epochs: float = 0,
) -> FinalFit | None:
    try:
        trained = _quietly(
            problem, architecture, problem.fitted, seconds, pulse, fewest_epochs=fewest_epochs
        )
    except NumericalError:
        return None
    state = as_arrays(dict(trained.network.state_dict()))
    return FinalFit(state=state, seconds=trained.seconds, epochs=trained.epochs)


def rebuilt(problem: Problem, architecture: Architecture, final: FinalFit) -> DerivedNetwork:
    network = problem.blank(architecture).double()
    network.load_state_dict(as_tensors(final["state"]))
    return network


def _quietly(
    problem: Problem,
    architecture: Architecture,
    rows: Rows,
    seconds: float,
    pulse: Pulse,
    **options: Any,
) -> Trained:
    def never_stop() -> bool:
        pulse()  # which raises if the run is cancelled
        return False

    monitor = Monitor(should_stop=never_stop)
    return train_network(problem, architecture, rows, monitor, seconds, **options)
