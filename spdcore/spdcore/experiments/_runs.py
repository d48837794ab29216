"""The search run and the training run. Nothing reads the test part before the final score."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

import numpy as np
import torch
from pydantic import ValidationError

from spdcore.data import Dataset, prepare
from spdcore.errors import SettingsError
from spdcore.experiments import _outputs
from spdcore.experiments._threads import quiet_blas
from spdcore.linalg import backend
from spdcore.models import DerivedNetwork, Model
from spdcore.models._file import serialise
from spdcore.models._network import resize
from spdcore.search import Supernet
from spdcore.spec import Architecture, LeaderboardRow, Result, Runtime, Scores, Settings, Timing
from spdcore.spec._base import explain
from spdcore.training._epochs import batch_count
from spdcore.training._fit import fit
from spdcore.training._monitor import Monitor, Report, StopFlag
from spdcore.training._precision import Precision
from spdcore.training._scores import score
from spdcore.training._search import search, search_passes

# A training step of a derived network, in supernet passes. Only the time left depends on it.
_TRAINING_STEP_COST = 0.3


def run_search(
    dataset: Dataset,
    settings: Settings,
    out: str | Path,
    *,
    report: Report | None = None,
    should_stop: StopFlag | None = None,
) -> Result:
    """Searches for an architecture, trains it from scratch, scores it and writes it into `out`.

    `report` receives events as the run goes. `should_stop` is polled after every step, and a true
    answer raises `RunCancelledError`.
    """
    run = _Run(dataset, settings, Path(out), Monitor(report, should_stop, settings.budget_seconds))
    with quiet_blas():
        return run.train(run.search())


def run_train(
    dataset: Dataset,
    architecture: Architecture,
    settings: Settings,
    out: str | Path,
    *,
    report: Report | None = None,
    should_stop: StopFlag | None = None,
) -> Result:
    """`run_search` without the search. `network` settings, where given, amend the architecture."""
    run = _Run(dataset, settings, Path(out), Monitor(report, should_stop, settings.budget_seconds))
    with quiet_blas():
        return run.train(_amend(resize(architecture, run.data.matrix_size), settings))


def _amend(architecture: Architecture, settings: Settings) -> Architecture:
    fields = architecture.model_dump()
    fields["network"] |= settings.network.model_dump(exclude_unset=True)
    try:
        return Architecture.model_validate(fields)
    except ValidationError as error:
        raise SettingsError(f"The settings do not fit the architecture: {explain(error)}") from None


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield


class _Run:
    def __init__(self, dataset: Dataset, settings: Settings, out: Path, monitor: Monitor) -> None:
        self._settings, self._out, self._monitor = settings, out, monitor
        _outputs.claim(out)
        monitor.begin("prepare")
        self.data = data = prepare(dataset, settings.data, settings.seed)
        for notice in data.notices:
            monitor.notice(notice)
        self._precision = Precision(settings, data.condition, monitor.notice)
        joined = settings.train.include_validation
        self._fitted = data.train + data.val if joined else data.train
        self._watched = None if joined else data.val
        steps = settings.train.epochs * batch_count(len(self._fitted), settings.train.batch_size)
        monitor.plan("train", steps * _TRAINING_STEP_COST)
        self._search_seconds, self._search_steps = 0.0, 0

    def search(self) -> Architecture:
        data, settings, monitor = self.data, self._settings, self._monitor
        monitor.plan("search", search_passes(settings.search, len(data.train)))
        with _seeded(settings.seed):
            supernet = Supernet(
                data.matrix_size,
                len(data.classes),
                data.channels,
                settings.network,
                settings.search.relaxation,
            )
        search(supernet, data.train, data.val, settings, self._precision, monitor)
        self._search_seconds, self._search_steps = monitor.phase_seconds, monitor.steps_done
        return supernet.derive()

    def train(self, architecture: Architecture) -> Result:
        data, settings, monitor = self.data, self._settings, self._monitor
        with _seeded(settings.seed):
            network = DerivedNetwork(
                architecture, data.matrix_size, len(data.classes), data.channels
            )
        fit(
            network, self._fitted, self._watched, settings, self._precision, monitor, len(data.test)
        )
        train_seconds = monitor.phase_seconds
        monitor.begin("score")
        result = self._result(Model(network, data.preprocessor, data.classes), train_seconds)
        _outputs.write(self._out, serialise(network, data.preprocessor, data.classes), result)
        return result

    def _result(self, model: Model, train_seconds: float) -> Result:
        data, monitor, searched = self.data, self._monitor, self._search_steps > 0
        labels, classes = data.test.labels, len(data.classes)
        scores = score(labels, model._probabilities(data.test).argmax(1), classes)
        commonest = np.bincount(self._fitted.labels).argmax()
        chance = score(labels, np.full_like(labels, commonest), classes)
        name = "searched network" if searched else "trained network"
        on_cpu = self._settings.device == "cpu"
        return Result(
            kind="search" if searched else "train",
            settings=self._settings.model_copy(update={"network": model.architecture.network}),
            architecture=model.architecture,
            classes=data.classes,
            samples={"train": len(data.train), "val": len(data.val), "test": len(data.test)},
            parameters=model.parameters,
            test=scores,
            leaderboard=(
                _row(name, scores, model.parameters, self._search_seconds + train_seconds),
                _row("chance", chance, parameters=0, fit_seconds=0),
            ),
            timing=Timing(
                search_seconds=self._search_seconds,
                search_steps=self._search_steps,
                train_seconds=train_seconds,
                total_seconds=monitor.seconds,
            ),
            runtime=Runtime(
                version=version("spdnas"),
                kernels=backend() if on_cpu else "torch",
                threads=torch.get_num_threads(),
                dtype=self._precision.name,
            ),
            notices=tuple(monitor.notices),
            history=tuple(monitor.history),
            alphas=tuple(monitor.alphas),
        )


def _row(name: str, scores: Scores, parameters: int, fit_seconds: float) -> LeaderboardRow:
    return LeaderboardRow(
        name=name,
        accuracy=scores.accuracy,
        accuracy_interval=scores.accuracy_interval,
        balanced_accuracy=scores.balanced_accuracy,
        parameters=parameters,
        fit_seconds=fit_seconds,
    )
