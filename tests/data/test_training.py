"""Awkward data all the way to a trained network."""

import numpy as np

from data.layouts import write_zip
from data.samples import covariances, doppler_pair, mentions, two_classes
from spdcore import load
from spdcore.data import Dataset, read_dataset
from spdcore.experiments import run_train
from spdcore.spec import MODEL_FILE, PUBLISHED_ARCHITECTURES, resolve_settings

SIGNALS, Y = two_classes(count=120, channels=6, steps=200)


def train(dataset, out):
    settings = resolve_settings({"preset": "paper", "baselines": "none", "train": {"epochs": 30}})
    result = run_train(dataset, PUBLISHED_ARCHITECTURES["radar"], settings, out)
    return result, load(out / MODEL_FILE)


def test_predictions_do_not_depend_on_the_units(tmp_path):
    probabilities = []
    for scale in (1e-12, 1, 1e12):
        X = (scale * covariances(SIGNALS)).astype(np.float32)
        result, model = train(Dataset.from_arrays(X, Y), tmp_path / str(scale))
        assert result.test.accuracy > 0.9
        probabilities.append(model.predict_proba(X))
    assert np.ptp(probabilities, axis=0).max() < 1e-3


def test_average_referenced_eeg_in_single_precision_trains(tmp_path):
    volts = (1e-5 * two_classes(count=120, channels=16, steps=200)[0]).astype(np.float32)
    referenced = volts - volts.mean(axis=1, keepdims=True)
    result, _ = train(Dataset.from_arrays(referenced, Y), tmp_path)
    assert result.test.accuracy > 0.9
    assert mentions(result.notices, "average reference")


def test_a_zero_and_a_nan_sample_are_named_and_the_rest_trains(tmp_path):
    X = covariances(SIGNALS)
    X[7], X[23, 1, 2] = 0, np.nan
    result, _ = train(Dataset.from_arrays(X, Y), tmp_path)
    assert result.test.accuracy > 0.9
    assert mentions(result.notices, "sample 7,", "all zero")
    assert mentions(result.notices, "sample 23,", "NaN")


def test_opposite_doppler_shifts_are_told_apart(tmp_path):
    result, _ = train(Dataset.from_arrays(*doppler_pair()), tmp_path)
    assert result.test.accuracy > 0.95


def test_the_vowel_files_train_on_their_own_split(benchmark_data, tmp_path):
    files = {path.name: path.read_bytes() for path in benchmark_data.glob("originals/*.ts")}
    dataset = read_dataset(write_zip(tmp_path / "vowels.zip", files))
    result, _ = train(dataset, tmp_path / "run")
    assert (result.samples["train"] + result.samples["val"], result.test.samples) == (270, 370)
    assert mentions(result.notices, "second moments")
    assert result.test.accuracy >= 0.95
