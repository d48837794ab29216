"""Chooses how the data becomes matrices. The linear model judges, since it is quick and steady."""

import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from pydantic import ValidationError

from spdcore.data import Dataset, PreparedData
from spdcore.data._arrays import some_of
from spdcore.data._prepare import prepare_parts
from spdcore.errors import DataError, SettingsError
from spdcore.experiments._auto._data_changes import Change, changed, data_changes
from spdcore.experiments._classical import tangent_logistic
from spdcore.experiments._pool import Pool, Pulse, Task
from spdcore.experiments._problem import Problem
from spdcore.spec import Settings
from spdcore.spec._data_settings import SplitSettings
from spdcore.training._batches import Floats
from spdcore.training._calibration import clearly_lower
from spdcore.training._monitor import Monitor

_MOST_SAMPLES, _MOST_BYTES = 1000, 2**26
# The share of the budget that preparing the whole data set anew may be expected to take.
_PREPARING_SHARE = 0.25
# Once the classes are all but separated, even a steady gain in loss means nothing.
_SMALLEST_GAIN = 0.01


def best_change(
    dataset: Dataset,
    data: PreparedData,
    settings: Settings,
    pool: Pool,
    monitor: Monitor,
    deadline: float,
) -> Change:
    """Tries each change alone, then the best one together with the next that helped."""
    journal = monitor.journal
    if journal.has("data"):
        remembered: Change = journal.recall("data")
        return remembered
    sample = _sample(dataset, data)
    affordable = _PREPARING_SHARE * monitor.budget * len(sample) / len(dataset)
    trial = partial(_losses, sample, settings, (deadline - monitor.seconds) / 2, affordable)
    losses: list[tuple[Change, Floats]] = []
    slowest = 0.0

    def tasks(changes: list[Change]) -> Iterator[tuple[tuple[Change, float], Task]]:
        for change in changes:
            if monitor.seconds + slowest < deadline:
                yield (change, monitor.seconds), partial(trial, change)

    def helpful(changes: list[Change]) -> list[Change]:
        """All changes so far that clearly beat none, the best first."""
        nonlocal slowest
        for (change, began), found in pool.run(tasks(changes), monitor.pulse):
            slowest = max(slowest, monitor.seconds - began) if len(losses) >= pool.lanes else 0
            if found is not None:
                losses.append((change, found))
        plain = next((found for change, found in losses if not change), None)
        if plain is None:
            return []
        ranked = sorted(losses, key=lambda pair: (pair[1].mean(), str(pair[0])))
        return [c for c, found in ranked if clearly_lower(found + _SMALLEST_GAIN, plain)]

    changes = data_changes(data, settings.data)
    better = helpful([{}, *changes]) if changes else []
    unions = [better[0] | other for other in better[1:] if not better[0].keys() & other.keys()]
    best = next(iter(helpful(unions[:2])), {})
    journal.remember("data", best)
    return best


def _sample(dataset: Dataset, data: PreparedData) -> Dataset:
    """Some of the training and validation samples, and none of the test part."""
    assert dataset.y is not None
    most = min(_MOST_SAMPLES, max(50, _MOST_BYTES // dataset.X[data.train.indices[0]].nbytes))
    rows = some_of(np.union1d(data.train.indices, data.val.indices), most)
    return Dataset(
        dataset.X[rows],
        dataset.y[rows],
        None if dataset.groups is None else dataset.groups[rows],
        np.where(np.isin(rows, data.val.indices), "val", "train"),
        dataset.sampling_rate,
        replace(dataset._origin, sources=None, unreadable={}),
    )


def _losses(
    sample: Dataset,
    settings: Settings,
    seconds: float,
    affordable: float,
    change: Change,
    pulse: Pulse,
) -> Floats | None:
    """Each held-out sample's loss. None if the change does not suit the data, or if preparing the
    sample takes more than `affordable` seconds.
    """
    started = time.monotonic()

    def is_late() -> bool:
        pulse()
        return time.monotonic() - started > seconds

    try:
        own_split = {"split": SplitSettings(method="given")}
        tried = changed(settings.data, change).model_copy(update=own_split)
        data = prepare_parts(sample, tried, settings.seed, with_test=False, fit_on_validation=True)
    except (DataError, SettingsError, ValidationError):
        return None
    if change and time.monotonic() - started > affordable:
        return None
    problem = Problem.of(data, settings, Pool())
    if len(problem.samples) < len(sample):
        return None
    # Shrinking the raw matrices must beat the model's own shrinkage. Signals have no time for that.
    shrink = data.preprocessor._record.layout.kind == "matrices"
    tuned = tangent_logistic(problem, is_late, shrink)
    return None if tuned is None else tuned.judged.losses
