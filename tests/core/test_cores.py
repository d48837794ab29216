"""Work side by side gives what it gives on one core."""

import threading
from contextlib import nullcontext

import numpy as np
import pytest
import torch

from spdcore.cores import crew_of, side_by_side
from spdcore.data import Dataset
from spdcore.errors import RunCancelledError
from spdcore.experiments import _report, run_search
from spdcore.learners import _held_out, _kernels, _vectors
from spdcore.running import Monitor, OutOfTimeError, _threads, set_for_a_run
from spdcore.spec import resolve_settings
from synthetic import rhythms, same_tensors


@pytest.fixture(autouse=True)
def shared_however_small(monkeypatch):
    monkeypatch.setattr(_threads, "_FEWEST_SHARED_VALUES", 0)


def test_nested_pieces_keep_their_order_and_run_at_the_same_time():
    meeting = threading.Barrier(3, timeout=60)

    def outer(first):
        meeting.wait()
        return side_by_side(lambda second: (first, second), range(50))

    with crew_of(3, nullcontext):
        assert side_by_side(outer, range(6)) == [[(a, b) for b in range(50)] for a in range(6)]


def test_the_earliest_error_comes_once_nothing_runs_and_no_thread_is_left():
    threads, has_failed, ended = threading.active_count(), threading.Event(), []

    def fail(item):
        if item == 0:
            has_failed.wait(60)
        has_failed.set()
        ended.append(item)
        raise ValueError(item)

    with crew_of(2, nullcontext):
        with pytest.raises(ValueError, match="0"):
            side_by_side(fail, range(9))
        assert sorted(ended) == [0, 1]
        assert side_by_side(str, range(3)) == ["0", "1", "2"]
    assert threading.active_count() == threads


def test_ctrl_c_ends_the_pieces_of_every_call():
    meeting, is_heard, begun = threading.Barrier(2, timeout=60), threading.Event(), []

    def outer(place):
        meeting.wait()
        if place == 0:
            try:
                side_by_side(interrupt, range(2))
            finally:
                is_heard.set()
        is_heard.wait(60)
        side_by_side(begun.append, range(9))

    def interrupt(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), crew_of(2, nullcontext):
        side_by_side(outer, range(2))
    assert not begun


@pytest.mark.parametrize(
    ("flag", "error"), [("should_stop", RunCancelledError), ("should_finish", OutOfTimeError)]
)
def test_a_request_to_end_reaches_every_thread(flag, error):
    meeting, monitor, ended = threading.Barrier(2, timeout=60), Monitor(**{flag: lambda: True}), []

    def work(place):
        for turn in range(2):
            meeting.wait()
            if turn == place:
                with pytest.raises(error):
                    monitor.pulse()
                ended.append(place)

    with crew_of(2, nullcontext), monitor.optional():
        side_by_side(work, range(2))
    assert ended == [0, 1]


def test_an_artefact_stays_finite_on_the_principal_axes_of_half_precision():
    vectors = torch.randn(50, 400, generator=torch.Generator().manual_seed(0))
    vectors[0] = 5000
    assert _vectors.on_principal_axes(vectors.half(), 4)[0].isfinite().all()


@pytest.mark.parametrize("most_dual", [2200, 50], ids=["dual", "primal"])
def test_the_cores_change_no_bit_of_a_model_and_call_back_from_one_thread(
    most_dual, tmp_path, monkeypatch
):
    monkeypatch.setattr(_held_out, "_FEWEST_SHARED", 0)
    monkeypatch.setattr(_kernels, "MOST_DUAL", most_dual)
    monkeypatch.setattr(_vectors, "MOST_DUAL", most_dual)
    monkeypatch.setattr(_kernels, "_MOST_PRIMAL", 40)
    monkeypatch.setattr(_kernels, "_BLOCK_SAMPLES", 16)
    callers = set()

    def note(*_):
        callers.add(threading.current_thread())

    # A copy would fail if another thread filled the original's caches meanwhile.
    copied = _report.for_prediction
    monkeypatch.setattr(_report, "for_prediction", lambda x: note() or copied(x))
    for cores in (1, 3):
        with set_for_a_run(cores):
            dataset, out = Dataset.from_arrays(**rhythms()), tmp_path / str(cores)
            result = run_search(dataset, resolve_settings({}), out, report=note, should_stop=note)
        assert result.runtime.threads == cores
    assert same_tensors(tmp_path / "1", tmp_path / "3")
    assert callers == {threading.current_thread()}


@pytest.mark.parametrize(
    ("lengths", "epochs", "assistants"),
    [([100] * 8, {}, 0), ([10] + [400] * 7, {}, 1), ([100] * 8, {"window": 4, "hop": 1}, 1)],
)
def test_the_size_of_all_samples_as_cut_decides_on_threads(
    monkeypatch, lengths, epochs, assistants
):
    monkeypatch.setattr(_threads, "_FEWEST_SHARED_VALUES", 4000)
    signals = [np.random.default_rng(0).normal(size=(2, steps)) for steps in lengths]
    dataset, before = Dataset.from_arrays(signals, sampling_rate=10), threading.active_count()
    settings = resolve_settings({"data": {"epochs": epochs}})
    with set_for_a_run(2), _threads.sharing_cores(settings, dataset):
        assert threading.active_count() - before == assistants
