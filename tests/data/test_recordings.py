"""Real EEG from the benchmark data."""

import numpy as np
import pytest

from data.samples import settings, tangent_accuracy
from spdcore.data import inspect_dataset, prepare, read_dataset
from spdcore.errors import DataError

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
    import mne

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
    with pytest.raises(DataError, match=r"no epochs.*mne\.Epochs"):
        read_dataset(recording)
