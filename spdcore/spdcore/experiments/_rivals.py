"""Rivals that give answers and no model: in a run of their own, or in a search's leaderboard."""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from spdcore.data import ESTIMATORS, Array, Floats, Part, PreparedData, Rows, chunks, some_of
from spdcore.experiments._outcome import Outcome
from spdcore.experiments._pipelines import PIPELINES, csp_bands, of_estimator, regular
from spdcore.experiments._report import Answers, answers_of
from spdcore.learners import Candidate, Problem, fit_baseline, with_constant_intervals
from spdcore.linalg import invsqrtm
from spdcore.running import Heartbeat, Monitor, OutOfTimeError
from spdcore.spec import RIVAL_TITLES, RivalName, check_rival
from spdcore.uncertainty import numbered

# In a leaderboard, a pipeline learns from at most so many values, and rows × rows × samples.
_MOST_VALUES, _MOST_ENTRIES, _FEWEST_SAMPLES, _MOST_SAMPLES = 2**24, 2**22, 64, 20_000
_MOST_AVERAGED, _MOST_XDAWN_CLASSES = 200, 8
_SHUFFLES, _LEAST_DEVIATIONS, _SLOW_CYCLES = 20, 4, 12


def fit_rival(rival: Any, problem: Problem, monitor: Monitor) -> tuple[Outcome, Answers]:
    """The outcome and answers of a built-in `rival`, by name, or of a scikit-learn estimator."""
    monitor.begin("train")
    data, is_named = problem.data, isinstance(rival, str)
    if is_named:
        check_rival(rival, problem.has_signals, problem.is_regression)

    def outcome_of(row: Candidate) -> Outcome:
        target, repeat = with_constant_intervals(row, data.target), problem.settings.overrides()
        return Outcome(problem, row, [row], None, None, target, (), None, repeat)

    if is_named and rival in ("tangent_space", "minimum_distance"):  # The leaderboard's baselines.
        outcome = outcome_of(fit_baseline(rival, problem, monitor.pulse))
        return outcome, answers_of(outcome)
    if not is_named:
        began, answers = monitor.seconds, of_estimator(rival, data, problem.samples, data.test)
        description, seconds = " ".join(repr(rival).split()), monitor.seconds - began
        row = Candidate(type(rival).__name__, "baseline", description, seconds=seconds)
    else:
        signals = _Signals(data)
        learned = signals.of(problem.samples)
        row, answers = _published(rival, learned, problem.samples.labels, signals, monitor.pulse)
    return outcome_of(row), {row: (answers, 0)}


def usual_rivals(outcome: Outcome, monitor: Monitor) -> Answers:
    """The answers of the published pipelines that suit the signals, as far as the budget lasts."""
    problem, found = outcome.problem, Answers()
    wants_them = problem.settings.baselines == "all" and problem.settings.preset == "auto"
    if not (wants_them and problem.has_signals) or problem.is_regression or outcome.ending:
        return found
    signals = _Signals(problem.data)
    rows, steps = signals.of(problem.samples[np.arange(1)]).shape[1:]
    most = max(
        _FEWEST_SAMPLES,
        min(_MOST_VALUES // (rows * steps), _MOST_ENTRIES // rows**2, _MOST_SAMPLES),
    )
    train = problem.samples[problem.with_every_kind(some_of(problem.fitted, most))]
    try:
        with monitor.optional():
            monitor.pulse()
            learned = signals.of(train)
            for name in _suiting(learned, train.labels, problem.data):
                row, answers = _published(name, learned, train.labels, signals, monitor.pulse)
                found[row] = answers, 0
    except OutOfTimeError:
        monitor.journal.notice("No time was left for the usual pipelines of such signals.")
    if found and len(train) < len(problem.fitted):
        monitor.journal.notice(f"The usual pipelines learned from {len(train):,} of the samples.")
    return found


def _suiting(signals: Array, labels: Rows, data: PreparedData) -> Iterator[RivalName]:
    """Filter-bank CSP for rhythms; xDAWN or templates if the classes' mean waveforms differ."""
    count, rows, steps = signals.shape
    rate = data.preprocessor.record.settings.signal.sampling_rate
    if rate and csp_bands(rate) and rows > 1 and count > 2 * data.outputs and steps >= rate / 8:
        yield "filter_bank_csp"
    some = some_of(np.arange(count), max(_FEWEST_SAMPLES, _MOST_VALUES // 4 // rows // steps))
    if _waveforms_differ(signals[some], numbered(labels[some])):
        yield "xdawn" if data.outputs <= _MOST_XDAWN_CLASSES else "templates"


def _waveforms_differ(signals: Array, classes: Rows) -> bool:
    """Whether the classes' mean phases differ far more than those of shuffled classes do."""
    # Phases alone, so that no artefact, drift or hum decides.
    phases = torch.fft.rfft(torch.from_numpy(signals))[..., 1:].sgn().numpy()
    rng = np.random.default_rng(0)
    flat = (phases - phases.mean(axis=0)).astype(np.complex64).reshape(len(signals), -1)
    weights = (np.eye(classes.max() + 1)[classes] / np.sqrt(np.bincount(classes))).T.astype("f4")

    def locking(order: Rows) -> list[float]:
        """At the slowest frequencies, where evoked responses lie, and at all."""
        means = (weights[:, order] @ flat.view("f4")).view(np.complex64)
        powers = np.square(np.abs(means)).reshape(-1, phases.shape[-1]).sum(axis=0)
        return [powers[:_SLOW_CYCLES].sum(), powers.sum()]

    shuffled = [locking(rng.permutation(len(flat))) for _ in range(_SHUFFLES)]
    least = np.mean(shuffled, axis=0) + _LEAST_DEVIATIONS * np.std(shuffled, axis=0)
    return bool((locking(np.arange(len(flat))) > least).any())


def _published(
    name: RivalName, learned: Array, labels: Rows, signals: "_Signals", pulse: Heartbeat
) -> tuple[Candidate, Floats]:
    """A pipeline's row, and its answers on the test part."""
    began, test, answers = time.monotonic(), signals.data.test, []
    answer = PIPELINES[name](learned, labels, signals.data)
    seconds = time.monotonic() - began
    for part in chunks(len(test), learned[0].size):
        pulse()
        answers.append(answer(signals.of(test[np.arange(len(test))[part]])))
    row = Candidate(
        RIVAL_TITLES[name], "baseline", "the published recipe, untuned", seconds=seconds
    )
    return row, np.concatenate(answers)


class _Signals:
    """Gives a part as (samples, rows, steps) behind the user's filters, all cut to one length.

    Under `data.recenter` each group is whitened by its mean covariance, so that the pipelines gain
    from it too.
    """

    def __init__(self, data: PreparedData) -> None:
        self.data, every = data, data.train + data.val + data.test
        self._signal = data.preprocessor.record.settings.signal.model_copy(update={"segments": 1})
        shortest = every.originals.lengths.argmin(0, keepdims=True)
        self._steps = every.originals.take(shortest, self._signal).shape[-1]
        domains, self._whiteners = every.originals.domains, dict[int, Array]()
        for domain in np.unique(domains) if data.recentred else ():
            some = self._raw(every[some_of(np.flatnonzero(domains == domain), _MOST_AVERAGED)])
            mean = torch.from_numpy(regular(ESTIMATORS["sample"](some).mean(axis=0)))
            self._whiteners[domain] = invsqrtm(mean).numpy()

    def of(self, part: Part) -> Array:
        signals = self._raw(part)
        for domain, whitener in self._whiteners.items():
            members = part.originals.domains == domain
            signals[members] = whitener @ signals[members]
        return signals

    def _raw(self, part: Part) -> Array:
        originals, lengths, signals = part.originals, part.originals.lengths, None
        for length in np.unique(lengths):
            taken = originals.take(rows := np.flatnonzero(lengths == length), self._signal)
            taken = taken[..., : self._steps].reshape(len(rows), -1, self._steps)
            if originals.layout.is_complex:
                taken = np.concatenate([taken.real, taken.imag], axis=1)
            if signals is None:
                signals = np.empty((len(part), *taken.shape[1:]))
            signals[rows] = taken
        assert signals is not None
        return signals
