import numpy as np
import pytest
from scipy import signal as scipy_signal
from sklearn.covariance import ledoit_wolf, oas

from data.samples import (
    doppler_pair,
    everything,
    mentions,
    prepared,
    settings,
    tangent_accuracy,
    two_classes,
)
from spdcore.data import Dataset, inspect_dataset
from spdcore.data._usable_data import check_data
from spdcore.errors import DataError, SettingsError

RNG = np.random.default_rng(0)
SIGNALS = two_classes(count=6, channels=4, steps=256)[0] + 3


def matrices(X, real_part=False, **signal):
    """Before repair and whitening."""
    dataset = Dataset.from_arrays(X, sampling_rate=128)
    usable = check_data(dataset, settings(signal=signal, real_part=real_part, kind="signals"))
    return usable.source(usable.rows)[0].take(usable.rows)


def covariances_of(*pieces):
    return np.array([[np.cov(signal) for signal in piece] for piece in pieces]).swapaxes(0, 1)


def filtered(band):
    """SciPy's filter over the centred signals, amid far more zeros than it rings for."""
    kind = {"Wn": band, "btype": "bandpass"} if band[0] else {"Wn": band[1]}
    sections = scipy_signal.butter(2, fs=128, output="sos", **kind)
    padded = np.pad(SIGNALS - SIGNALS.mean(-1, keepdims=True), [(0, 0), (0, 0), (4000, 4000)])
    return scipy_signal.sosfiltfilt(sections, padded)[..., 4000:-4000]


REFERENCES = {
    "sample": np.cov,
    "correlation": np.corrcoef,
    "second_moment": lambda signal: np.mean([np.outer(x, x) for x in signal.T], axis=0),
    "ledoit_wolf": lambda signal: ledoit_wolf(signal.T)[0],
    "oas": lambda signal: oas(signal.T)[0],
}


@pytest.mark.parametrize("estimator", REFERENCES)
@pytest.mark.parametrize("steps", [3, 20, 256])
@pytest.mark.parametrize("scale", [1e-12, 1, 1e12])
def test_estimators_agree_with_numpy_and_scikit_learn(estimator, steps, scale):
    X = scale * SIGNALS[..., :steps]
    expected = [[REFERENCES[estimator](signal)] for signal in X]
    np.testing.assert_allclose(matrices(X, estimator=estimator), expected, rtol=1e-8)


def test_filter_banks_agree_with_scipy():
    bands = [[0, 4], [12.5, 13.5], [20, 40]]
    passed = [filtered(band) for band in bands]
    as_rows = covariances_of(np.concatenate(passed, axis=1))
    np.testing.assert_allclose(matrices(SIGNALS, bands=bands), as_rows, atol=1e-5)
    as_channels = matrices(SIGNALS, bands=bands, bands_as="channels")
    np.testing.assert_allclose(as_channels, covariances_of(*passed), atol=1e-5)
    complex_input = matrices(SIGNALS + 0j, real_part=True, bands=bands)
    np.testing.assert_allclose(complex_input, as_rows, atol=1e-5)


def test_segments_become_channels():
    thirds = [SIGNALS[..., start : start + 85] for start in (0, 85, 170)]
    np.testing.assert_allclose(matrices(SIGNALS, segments=3), covariances_of(*thirds))


def test_delay_embedding():
    copies = np.stack([SIGNALS[..., 5 * k : 246 + 5 * k] for k in range(3)], axis=2)
    expected = covariances_of(copies.reshape(6, 12, -1))
    np.testing.assert_allclose(matrices(SIGNALS, delays=3, lag=5), expected)


@pytest.mark.parametrize(
    ("given", "window", "hop"), [({}, 20, 10), ({"window": 8, "hop": 3}, 8, 3)]
)
def test_radar_windows_and_the_complex_embedding(given, window, hop):
    z = RNG.normal(size=(2, 1000)) + 1j * RNG.normal(size=(2, 1000))
    Z = np.array([z[1, start : start + window] for start in range(0, 1001 - window, hop)]).T
    H = np.cov(Z)
    embedded = np.block([[H.real, -H.imag], [H.imag, H.real]])
    np.testing.assert_allclose(matrices(z, **given)[1, 0], embedded, atol=1e-12)
    np.testing.assert_allclose(matrices(z, real_part=True, **given)[1, 0], H.real, atol=1e-12)


def test_unequal_lengths_either_way_round():
    unequal = [signal[:, : 200 + 9 * (row % 3)] for row, signal in enumerate(SIGNALS)]
    np.testing.assert_allclose(matrices(unequal), covariances_of(unequal))
    np.testing.assert_allclose(matrices([s.T for s in unequal]), covariances_of(unequal))


def test_time_first_is_suspected_and_can_be_set():
    report = inspect_dataset(Dataset.from_arrays(SIGNALS[..., :30].mT))
    assert mentions(report.warnings, "30 channels", "data.signal.time_axis=first")
    np.testing.assert_allclose(matrices(SIGNALS.mT, time_axis="first"), covariances_of(SIGNALS))


def test_opposite_doppler_shifts_are_told_apart_unless_the_real_part_is_asked_for():
    assert tangent_accuracy(prepared(*doppler_pair())) == 1
    assert tangent_accuracy(prepared(*doppler_pair(), real_part=True)) < 0.75


def test_hermitian_matrices_give_what_their_signals_give():
    X, y = two_classes()
    z = X[..., :40] + 1j * X[..., 40:]
    from_matrices = prepared(np.array([np.cov(signal) for signal in z]), y)
    assert from_matrices.matrix_size == 10
    np.testing.assert_allclose(
        everything(from_matrices.val), everything(prepared(z, y).val), atol=1e-9
    )


def test_means_are_kept_only_where_they_tell_the_training_classes_apart():
    X, y = two_classes(count=120)
    split = np.repeat(["train", "test"], 60)
    offset = (y == "left")[:, None, None]

    def estimator(X):
        return prepared(X, y, split=split).preprocessor.settings.signal.estimator

    assert estimator(X + 100 * RNG.normal(size=(120, 5, 1))) == "sample"
    assert estimator(X + offset) == "second_moment"
    assert estimator(X + 50 * offset * (split == "test")[:, None, None]) == "sample"


def test_short_and_constant_signals_are_set_aside():
    X, y = two_classes()
    signals = [X[0, :, :1], np.ones((5, 30)), *X[2:]]
    notices = prepared(signals, y).notices
    assert mentions(notices, "sample 0", "too short")
    assert mentions(notices, "sample 1", "constant")


@pytest.mark.parametrize(
    ("rate", "signal", "error", "message"),
    [
        (None, {"bands": [[8, 12]]}, SettingsError, "needs data.signal.sampling_rate"),
        (100, {"bands": [[8, 50]]}, SettingsError, "below half the sampling rate"),
        (100, {"sampling_rate": 250}, DataError, "sampled at 100 Hz"),
        (100, {"hop": 2}, SettingsError, "needs data.signal.window"),
        (100, {"window": 100}, DataError, r"60 of 60.*80 time steps, where 150"),
    ],
)
def test_settings_that_do_not_fit_the_signals(rate, signal, error, message):
    with pytest.raises(error, match=message):
        prepared(*two_classes(), rate=rate, signal=signal)
