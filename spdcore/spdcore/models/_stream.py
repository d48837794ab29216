"""Answers for a signal that arrives piece by piece."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from spdcore.data import (
    Array,
    Dataset,
    Floats,
    NoUsableSampleError,
    as_rate,
    as_samples,
    bridge,
    counted,
    cut_already,
    is_ragged,
    listing,
    shortest_length,
)
from spdcore.errors import DataError, LimitError, SettingsError
from spdcore.models._centring import for_strangers
from spdcore.models._model import Model, as_labels
from spdcore.models._predictions import intervals_around
from spdcore.models._steady import Steadier

_FALLBACK_SECONDS = 1.0
_HOPS_IN_A_WINDOW = 10
_MOST_VALUES = 2**28


@dataclass(frozen=True)
class Answer:
    """For one window. One that cannot be used has a `warning`, and None and NaN for the rest."""

    time: float
    """The window's end, in seconds since the first step that was pushed."""
    start: float
    label: str | int | None
    """As `Model.predict` gives it. None in a regression."""
    probabilities: Floats
    warning: str | None = None
    """A failed channel, or a scale far from training's. The answer is then not to be trusted."""
    value: float | None = None
    interval: tuple[float, float] | None = None
    """A regression's prediction, and its 90% interval."""
    unknown: bool | None = None
    """Whether this window is unlike the training data. Models of formats 1 and 2 cannot tell."""


class Stream:
    """From `Model.stream`. It holds one window of the signal at most."""

    def __init__(
        self,
        model: Model,
        hop_seconds: float | None,
        window_seconds: float | None,
        sampling_rate: float | None,
        channel_names: Sequence[str],
        steady_seconds: float | None = None,
    ) -> None:
        record = model.preprocessor.record
        if record.layout.kind != "signals":
            raise SettingsError("only a model of signals can stream, and this one takes matrices")
        if not (rate := as_rate(sampling_rate) or model.preprocessor.settings.signal.sampling_rate):
            raise SettingsError(
                "a stream counts in seconds, and this model knows no sampling rate; give "
                "sampling_rate, or train with data.signal.sampling_rate"
            )
        if not sampling_rate and (doubt := model.preprocessor.rate_doubt):
            _warn(doubt)
        if window_seconds is None and (steps := model.preprocessor.usual_steps(rate)):
            window_seconds = steps / rate
        if window_seconds is None:
            window_seconds = max(_FALLBACK_SECONDS, shortest_length(record.settings.signal) / rate)
            _warn(
                "This model's file does not say how long its training samples were, so windows "
                f"have {window_seconds:g} s. window_seconds sets their length."
            )
        self._length, self._rate = _steps("window", window_seconds, rate), rate
        shortest = shortest_length(record.settings.signal) / (record.epochs.resample or rate)
        if self.window_seconds < shortest:
            raise SettingsError(
                f"window_seconds is {window_seconds:g}, but the model needs {shortest:g} or more"
            )
        self._hop = max(1, round(self._length / _HOPS_IN_A_WINDOW))
        if hop_seconds is not None:
            self._hop = _steps("hop", hop_seconds, rate)
        self._model = for_strangers(model, "a stream")
        self._blank = cut_already(np.zeros((1, 1, 1)), rate, channel_names)
        self._labels = as_labels(model.classes).tolist()
        self._steadier: Steadier | None = None
        if steady_seconds is not None:
            self._steadier = Steadier(steady_seconds, model.threshold is not None)
        self._held: Array | None = None
        self._pushed, self._next = 0, 0

    @property
    def window_seconds(self) -> float:
        return self._length / self._rate

    @property
    def hop_seconds(self) -> float:
        """Rounded to whole steps."""
        return self._hop / self._rate

    def push(self, chunk: ArrayLike) -> list[Answer]:
        """Takes the next steps (channels, steps), and gives the answers that have fallen due.

        A chunk that is refused changes nothing.
        """
        signal = np.atleast_2d(as_samples(chunk))
        if is_ragged(signal):
            raise DataError("a chunk is channels × steps, but these channels differ in length")
        if self._held is None or np.iscomplexobj(signal) > np.iscomplexobj(self._held):
            self._require_fit(signal)
        if self._held is None:
            self._held = signal[..., :0]
        if signal.shape[:-1] != self._held.shape[:-1]:
            raise DataError(
                f"a chunk is channels × steps, and the earlier ones had "
                f"{counted(self._held.shape[-2], 'channel')}, but this one has shape {signal.shape}"
            )
        held, end = np.concatenate([self._held, signal], -1), self._pushed + signal.shape[-1]
        first = end - held.shape[-1]
        starts = range(self._next, end - self._length + 1, self._hop)
        answers = [self._answer(held[..., k - first :][..., : self._length], k) for k in starts]
        self._pushed, self._next = end, self._next + len(starts) * self._hop
        self._held = held[..., self._next - first :].copy()
        return answers

    def _dataset(self, window: Array) -> Dataset:
        return replace(self._blank, X=window[None])

    def _require_fit(self, signal: Array) -> None:
        """On noise, so that what goes wrong later can only lie in a window's values."""
        record, names = self._model.preprocessor.record, self._blank.channel_names
        counts = {len(names)} if names else {record.layout.rows, record.width}
        # data.epochs.channels may pick its channels by number, among any others.
        if signal.shape[-2] not in counts and (names or not record.epochs.channels):
            raise DataError(
                f"a chunk is channels × steps, so this one has "
                f"{counted(signal.shape[-2], 'channel')}, but "
                f"{'the names are for' if names else 'the model takes'} "
                f"{listing(sorted(counts), 'or')}"
            )
        if (values := math.prod(signal.shape[:-1]) * self._length) > _MOST_VALUES:
            raise LimitError(
                f"a window would have {values:,} values, and the limit is {_MOST_VALUES:,}"
            )
        noise = np.random.default_rng(0).normal(size=(*signal.shape[:-1], self._length))
        quiet = (self._model.preprocessor.settings.epochs.reject or 100) / 100 * noise
        self._model.checked(self._dataset(quiet.astype(np.result_type(signal, 1.0))))

    def _answer(self, window: Array, start: int) -> Answer:
        model, times = self._model, ((start + self._length) / self._rate, start / self._rate)
        if np.isnan(window).any() and bridge(window := window.copy(), self._rate):
            _warn("The stream has short drop-outs, which are bridged by straight lines.")
        try:
            samples = model.checked(self._dataset(window))
        except NoUsableSampleError as error:
            self._steadied(np.full(1, np.nan), 0)
            nothing = np.full(len(model.classes), np.nan)
            return Answer(*times, None, nothing, f"the window {error.faults[0]}")
        far_off = model.preprocessor.scale_notices(samples.originals.source.scales)
        warning, (answers, marks) = samples.warnings.get(0, *far_off), model.marked_answers(samples)
        unknown = None if marks is None else marks.item()
        answer, chosen = self._steadied(answers[0], model.chosen(answers)[0])
        if model.target is None:
            return Answer(*times, self._labels[chosen], answer, warning, unknown=unknown)
        ((low, high),) = intervals_around(answer[None]).tolist()
        return Answer(*times, None, np.empty(0), warning, answer.item(0), (low, high), unknown)

    def _steadied(self, answer: Floats, chosen: int) -> tuple[Floats, int]:
        if self._steadier is None:
            return answer, chosen
        return self._steadier.step(answer, chosen, self.hop_seconds)


def _steps(what: str, seconds: float, rate: float) -> int:
    if not 0.5 < seconds * rate < math.inf:
        raise SettingsError(f"{what}_seconds is {seconds:g}, but one step takes {1 / rate:g} s")
    return round(seconds * rate)


def _warn(message: str) -> None:
    warnings.warn(message, stacklevel=4)
