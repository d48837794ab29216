import numpy as np
import pytest
from scipy.signal import lfilter

from data.samples import covariances, mentions, prepared, settings, two_classes
from spdcore.data import Dataset, inspect_dataset, prepare
from spdcore.data._usable_data import check_data

Y = np.arange(120) // 20 % 2


def windows(channels=6, hop=20, length=200):
    recording = np.random.default_rng(0).normal(size=(channels, 120 * hop + length))
    return np.array([recording[:, k * hop : k * hop + length] for k in range(120)])


@pytest.mark.parametrize("seed", range(8))
def test_the_shared_stretches_are_exactly_those_that_were_cut(seed):
    rng = np.random.default_rng(seed)
    recording = lfilter([1], [1, -0.95], rng.normal(size=(rng.choice([1, 3, 20]), 20_000)))
    recording = np.round(50 * recording) if seed % 2 else recording
    # On a grid of 70 steps, so that no overlap is shorter than a key.
    starts = 70 * rng.choice(250, 90, replace=False)
    ends = starts + 70 * rng.integers(4, 7, 90)
    X = [recording[:, start:end] for start, end in zip(starts, ends, strict=True)]
    X = [((own - own.mean(1, keepdims=True)) / own.std(1, keepdims=True)).astype("f4") for own in X]
    tested, learned = np.arange(20), np.arange(20, 90)

    found = check_data(Dataset.from_arrays(X), settings()).stretches().touching(tested, learned)
    truth = (starts[tested, None] < ends[learned]) & (ends[tested, None] > starts[learned])
    assert list(found) == list(truth.any(axis=1))


@pytest.mark.parametrize("hop", [1, 20, 100, 180])
def test_a_shuffled_split_of_overlapping_windows_names_the_remedy(hop):
    X = windows(hop=hop)
    assert mentions(prepared(X, Y).notices, "test samples share a stretch", "chronological")
    assert mentions(inspect_dataset(Dataset.from_arrays(X, Y)).warnings, "share a stretch")


def test_a_chronological_split_leaves_out_what_overlaps_the_test_part():
    data = prepare(
        Dataset.from_arrays(windows(), Y), settings(split={"method": "chronological"}), 0
    )
    assert data.test.indices.min() - data.val.indices.max() == 10
    assert not mentions(data.notices, "share a stretch")


def test_groups_and_given_splits_that_cut_through_a_recording_are_no_remedy():
    parts = np.where(np.arange(120) % 4, "train", "test")
    assert mentions(prepared(windows(), Y, groups=np.arange(120) % 6).notices, "share a stretch")
    assert mentions(prepared(windows(), Y, split=parts).notices, "30 of 30 test samples share")


def test_matrices_of_overlapping_windows_are_told_by_their_likeness():
    assert mentions(prepared(covariances(windows()), Y).notices, "more alike", "chronological")


@pytest.mark.parametrize("seed", range(5))
def test_separate_samples_raise_no_alarm(seed):
    signals, y = two_classes(count=200, seed=seed)
    padded = np.pad(signals, [(0, 0), (0, 0), (40, 0)])
    for X in (signals, padded, np.round(signals), covariances(signals), windows(hop=200)):
        assert not mentions(prepared(X, y[: len(X)]).notices, "chronological")
