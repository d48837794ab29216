"""Real EEG from the benchmark data."""

import shutil

import mne
import numpy as np
import pandas as pd
import pytest

from data.samples import settings, tangent_accuracy
from spdcore.data import inspect_dataset, prepare, read_dataset

BANDS = [[hertz - 0.5, hertz + 0.5] for hertz in (13, 17, 21)]


def across_subjects(path, **values):
    dataset = read_dataset(path)
    folds = [{"test_groups": list(range(first, 13, 4))} for first in (1, 2, 3, 4)]
    runs = [prepare(dataset, settings(split=fold, **values), 0) for fold in folds]
    return np.mean([tangent_accuracy(data, tuned=True) for data in runs])


def test_filtering_the_epochs_scores_like_filtering_the_recording(benchmark_data):
    ours = across_subjects(benchmark_data / "ssvep_exo_signals.npz", signal={"bands": BANDS})
    given = across_subjects(benchmark_data / "ssvep_exo.npz")
    assert given > 0.5
    assert abs(ours - given) < 0.04


def test_epochs_cut_from_a_recording_keep_their_event_names(benchmark_data, tmp_path):

    (recording,) = benchmark_data.glob("originals/*_raw.fif")
    (event_file,) = benchmark_data.glob("originals/*-eve.fif")
    names = {"rest": 1, "13Hz": 2, "21Hz": 3, "17Hz": 4}
    with mne.use_log_level("error"):
        raw, events = mne.io.read_raw_fif(recording), mne.read_events(event_file)
        epochs = mne.Epochs(raw, events, names, tmin=2, tmax=5, baseline=None, preload=True)
        epochs.save(tmp_path / "ssvep-epo.fif")
    dataset = read_dataset(tmp_path / "ssvep-epo.fif")
    assert [names[label] for label in dataset.y] == list(epochs.events[:, 2])
    np.testing.assert_allclose(dataset.X, epochs.get_data("eeg"), rtol=1e-6)
    report = inspect_dataset(dataset)
    assert (report.classes, report.sampling_rate) == (dict.fromkeys(names, 8), 256)
    events = {str(code): name for name, code in names.items()}
    cut = read_dataset(recording, settings(epochs={"events": events, "start": 2, "stop": 5}))
    assert list(cut.y) == list(dataset.y)
    np.testing.assert_array_equal(cut.X, epochs.get_data("eeg"))


@pytest.mark.parametrize(
    ("pattern", "markers", "start", "stop"),
    [("*.gdf", ["769", "770"], 0.5, 3.5), ("*.edf", ["T1", "T2"], 0, 3)],
)
def test_an_amplifiers_files_give_mnes_epochs(
    pattern, markers, start, stop, benchmark_data, tmp_path
):
    expected, labels, codes = [], [], dict(zip(markers, (1, 2), strict=True))
    for path in sorted(benchmark_data.glob(f"recordings/{pattern}")):
        shutil.copy(path, tmp_path)
        with mne.use_log_level("error"):
            raw = mne.io.read_raw(path)
            epochs = mne.Epochs(
                raw, *mne.events_from_annotations(raw, codes), start, stop, baseline=None
            )
            expected += list(epochs.get_data())
        labels += map(str, epochs.events[:, 2])

    dataset = read_dataset(
        tmp_path, settings(epochs={"events": codes, "start": start, "stop": stop})
    )
    np.testing.assert_array_equal(dataset.X, expected)
    assert list(dataset.y) == labels


def test_a_muse_table_gives_mnes_epochs_and_a_split_in_time(benchmark_data):
    frame = pd.read_csv(path := benchmark_data / "recordings/muse_p300.csv")
    with mne.use_log_level("error"):
        raw = mne.io.RawArray(
            frame.to_numpy()[:, 1:].T, mne.create_info(6, 256, ["eeg"] * 5 + ["stim"])
        )
        events = mne.find_events(raw, initial_event=True)
        expected = mne.Epochs(raw, events, None, -0.1, 0.8, baseline=None).get_data("eeg")
    given = settings(epochs={"events": {"1": "other", "2": "target"}, "start": -0.1, "stop": 0.8})

    dataset = read_dataset(path, given)
    np.testing.assert_allclose(dataset.X, expected, rtol=1e-12)
    assert dataset.sampling_rate == 256
    data = prepare(dataset, given, 0)
    assert dataset.times[data.test.indices].min() - dataset.times[data.val.indices].max() > 0.9
