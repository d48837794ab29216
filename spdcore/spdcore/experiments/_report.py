"""Scores a run's models on the test part, which nothing has read before, and words the outcome."""

import statistics
import timeit
from functools import cache
from importlib.metadata import version
from typing import Literal

import numpy as np
import torch
from scipy.special import softmax

from spdcore.experiments._entries import CHANCE, Entry, Selection
from spdcore.linalg import backend
from spdcore.models._inference import class_scores
from spdcore.models._model import Classifier, for_prediction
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
)
from spdcore.training._batches import Floats
from spdcore.training._journal import Journal
from spdcore.training._scores import compare, score

_LATENCY_REPEATS = 3


def build_result(
    kind: Literal["search", "train"], selection: Selection, settings: Settings, journal: Journal
) -> Result:
    data, entries = selection.data, selection.entries
    test = _TestPart(selection, settings)
    returned = entries[selection.returned]
    comparison = test.comparison(returned, _rival(selection))
    rows = [test.row(entry) for entry in entries.values()]
    scores = test.scores(returned)
    return Result(
        kind=kind,
        verdict=_verdict(returned, scores, comparison),
        returned=returned.name,
        best_network=selection.best_network,
        parameters=returned.parameters,
        test=scores,
        comparison=comparison,
        leaderboard=(*sorted(rows, key=lambda row: row.name != returned.name), test.chance()),
        architecture=selection.architecture,
        settings=settings,
        classes=data.classes,
        samples={"train": len(data.train), "val": len(data.val), "test": len(data.test)},
        timing=Timing(
            search_seconds=selection.search_seconds,
            search_steps=selection.search_steps,
            race_seconds=selection.race_seconds,
            train_seconds=selection.train_seconds,
            total_seconds=journal.seconds,
        ),
        runtime=Runtime(
            version=version("spdnas"),
            kernels=backend() if settings.device == "cpu" else "torch",
            threads=torch.get_num_threads(),
            dtype=selection.dtype,
        ),
        notices=tuple(notice.message for notice in journal.records(Notice)),
        history=journal.records(EpochRecord),
        alphas=journal.records(AlphaRecord),
        trials=journal.records(TrialRecord),
    )


class _TestPart:
    def __init__(self, selection: Selection, settings: Settings) -> None:
        data = selection.data
        self._part, self._classes = data.test, data.classes
        self._fitted = data.train + data.val if settings.train.include_validation else data.train
        # The ensemble shares its members with other rows.
        self._predicted = cache(self._predict)

    def _predict(self, classifier: Classifier) -> tuple[Floats, float]:
        """The class scores, and the seconds that one sample takes on its own."""
        ready = for_prediction(classifier)
        one = torch.from_numpy(self._part.matrices(np.arange(1)))
        with torch.no_grad():
            seconds = timeit.repeat(lambda: ready(one), number=1, repeat=_LATENCY_REPEATS)
        return class_scores(ready, self._part), statistics.median(seconds)

    def _probabilities(self, entry: Entry) -> Floats:
        scores = sum(weight * self._predicted(own)[0] for own, weight in entry.members)
        probabilities: Floats = softmax(scores, axis=1)
        return probabilities

    def scores(self, entry: Entry) -> Scores:
        part = self._part
        return score(part.labels, self._probabilities(entry), self._classes, part.groups)

    def comparison(self, entry: Entry, rival: Entry | None) -> Comparison | None:
        if rival is None:
            return None
        ours, theirs = (
            self._probabilities(e).argmax(1) == self._part.labels for e in (entry, rival)
        )
        return compare(ours, theirs, rival.name, self._part.groups)

    def row(self, entry: Entry) -> LeaderboardRow:
        latency = sum(self._predicted(member.classifier)[1] for member in entry.members)
        return _row(entry, self.scores(entry), latency)

    def chance(self) -> LeaderboardRow:
        shares = np.bincount(self._fitted.labels, minlength=len(self._classes)) / len(self._fitted)
        scores = score(
            self._part.labels, np.tile(shares, (len(self._part), 1)), self._classes, None
        )
        entry = Entry(CHANCE, "baseline", "the commonest class of the training data", [], 0)
        return _row(entry, scores, latency=0)


def _row(entry: Entry, scores: Scores, latency: float) -> LeaderboardRow:
    return LeaderboardRow(
        name=entry.name,
        role=entry.role,
        description=entry.description,
        accuracy=scores.accuracy,
        accuracy_interval=scores.accuracy_interval,
        balanced_accuracy=scores.balanced_accuracy,
        val_accuracy=entry.judged and entry.judged.accuracy,
        val_loss=entry.judged and entry.judged.loss,
        parameters=entry.parameters,
        fit_seconds=entry.fit_seconds,
        latency_seconds=latency,
    )


def _rival(selection: Selection) -> Entry | None:
    """Chosen on validation too: the best of several test scores would be too good to be true."""
    returned, entries = selection.entries[selection.returned], selection.entries.values()
    if returned.role == "baseline":
        return next((entry for entry in entries if entry.role == "network"), None)
    losses = {e: e.judged.loss for e in entries if e.role == "baseline" and e.judged is not None}
    return min(losses, key=losses.__getitem__, default=None)


def _verdict(returned: Entry, scores: Scores, comparison: Comparison | None) -> str:
    scored = f"scores {scores.accuracy:.1%} on {scores.samples} test samples"
    opening = f"The {returned.name} {scored}"
    if returned.role == "baseline":
        opening = f"A baseline won on validation and is returned: {returned.name} {scored}"
    if comparison is None:
        return f"{opening}."
    points, rival = 100 * comparison.difference, comparison.rival
    rival = f"the {rival}" if returned.role == "baseline" else f"the best baseline ({rival})"
    side = "ahead of" if points > 0 else "behind"
    gap = f"{abs(points):.1f} points {side}" if points else "level with"
    noise = "within" if comparison.within_noise else "beyond"
    return f"{opening}, {gap} {rival}, which is {noise} sampling noise."
