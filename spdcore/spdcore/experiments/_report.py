"""Scores a run's models on the test part, which nothing has read before."""

import statistics
import timeit
from dataclasses import replace
from importlib.metadata import version
from typing import Literal

import numpy as np
import torch

from spdcore.data import Floats
from spdcore.experiments._outcome import CHANCE, RunOutcome, TrainedModel
from spdcore.experiments._verdict import verdict
from spdcore.linalg import backend
from spdcore.models import KernelMachine, for_prediction, machine_scores, scores_by_classifier
from spdcore.running import Journal
from spdcore.spec import (
    AlphaRecord,
    Comparison,
    EpochRecord,
    LeaderboardRow,
    Notice,
    Result,
    Runtime,
    Scores,
    Settings,
    Timing,
    TrialRecord,
    ViewAlphaRecord,
)
from spdcore.tasks import class_probabilities, compare, mixed, score

_LATENCY_REPEATS = 3


def build_result(
    kind: Literal["search", "train"], outcome: RunOutcome, settings: Settings, journal: Journal
) -> Result:
    data, models = outcome.data, outcome.models
    test = _TestPart(outcome, settings)
    returned = models[outcome.returned]
    comparison = test.comparison(returned, _rival(outcome))
    rows = [test.row(model) for model in models.values()]
    scores = test.scores(returned)
    return Result(
        kind=kind,
        verdict=verdict(returned, scores, comparison, data.classes),
        returned=returned.name,
        best_network=outcome.best_network,
        parameters=returned.parameters,
        test=scores,
        comparison=comparison,
        leaderboard=(*sorted(rows, key=lambda row: row.name != returned.name), test.chance()),
        architecture=outcome.architecture,
        settings=settings,
        classes=data.classes,
        channel_names=data.preprocessor._record.channel_names,
        samples={"train": len(data.train), "val": len(data.val), "test": len(data.test)},
        timing=Timing(
            views_seconds=outcome.views_seconds,
            search_seconds=outcome.search_seconds,
            search_steps=outcome.search_steps,
            race_seconds=outcome.race_seconds,
            train_seconds=outcome.train_seconds,
            total_seconds=journal.seconds,
        ),
        runtime=Runtime(
            version=version("spdnas"),
            kernels=backend() if settings.device == "cpu" else "torch",
            threads=torch.get_num_threads(),
            dtype=outcome.dtype,
        ),
        notices=tuple(notice.message for notice in journal.records(Notice)),
        history=journal.records(EpochRecord),
        alphas=journal.records(AlphaRecord),
        trials=journal.records(TrialRecord),
        views=outcome.views,
        view_alphas=journal.records(ViewAlphaRecord),
        candidates=outcome.candidates,
    )


class _TestPart:
    def __init__(self, outcome: RunOutcome, settings: Settings) -> None:
        data = outcome.data
        self._part, self._classes = data.test, data.classes
        self._fitted = data.train + data.val if settings.train.include_validation else data.train
        classifiers = {own for model in outcome.models.values() for own, _ in model.members}
        self._ready = {own: for_prediction(own) for own in classifiers}
        self._scores = scores_by_classifier(list(self._ready.values()), self._part)

    def _probabilities(self, model: TrainedModel) -> Floats:
        scores = ((self._scores[self._ready[own]], weight) for own, weight in model.calibrated)
        return class_probabilities(mixed(scores))

    def _latency(self, model: TrainedModel) -> float:
        """The seconds that one sample takes on its own."""
        ready = [self._ready[own] for own, _ in model.members]
        machines = [own for own in ready if isinstance(own, KernelMachine)]
        one = torch.from_numpy(self._part.matrices(np.arange(1)))
        original = self._part._originals[np.arange(1)]

        @torch.no_grad()
        def predict() -> None:
            for own in (own for own in ready if own not in machines):
                own(one)
            if machines:
                machine_scores(machines, replace(original, domains=0 * original.domains))

        return statistics.median(timeit.repeat(predict, number=1, repeat=_LATENCY_REPEATS))

    def scores(self, model: TrainedModel) -> Scores:
        part = self._part
        return score(part.labels, self._probabilities(model), self._classes, part.groups)

    def comparison(self, model: TrainedModel, rival: TrainedModel | None) -> Comparison | None:
        if rival is None:
            return None
        ours, theirs = (
            self._probabilities(e).argmax(1) == self._part.labels for e in (model, rival)
        )
        return compare(ours, theirs, rival.name, self._part.groups)

    def row(self, model: TrainedModel) -> LeaderboardRow:
        return _row(model, self.scores(model), self._latency(model))

    def chance(self) -> LeaderboardRow:
        shares = np.bincount(self._fitted.labels, minlength=len(self._classes)) / len(self._fitted)
        scores = score(
            self._part.labels, np.tile(shares, (len(self._part), 1)), self._classes, None
        )
        model = TrainedModel(CHANCE, "baseline", "the commonest class of the training data", [], 0)
        return _row(model, scores, latency=0)


def _row(model: TrainedModel, scores: Scores, latency: float) -> LeaderboardRow:
    return LeaderboardRow(
        name=model.name,
        role=model.role,
        description=model.description,
        accuracy=scores.accuracy,
        accuracy_interval=scores.accuracy_interval,
        balanced_accuracy=scores.balanced_accuracy,
        auc=scores.auc,
        val_accuracy=model.validated and model.validated.accuracy,
        val_loss=model.validated and model.validated.loss,
        parameters=model.parameters,
        fit_seconds=model.fit_seconds,
        latency_seconds=latency,
    )


def _rival(outcome: RunOutcome) -> TrainedModel | None:
    """Chosen on validation too: the best of several test scores would be too good to be true."""
    returned, models = outcome.models[outcome.returned], outcome.models.values()
    if returned.role == "baseline":
        return next((model for model in models if model.role == "network"), None)
    losses = {
        e: e.validated.loss for e in models if e.role == "baseline" and e.validated is not None
    }
    return min(losses, key=losses.__getitem__, default=None)
