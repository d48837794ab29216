import numpy as np
import pytest
from pyriemann.geometry.distance import distance_riemann
from pyriemann.geometry.mean import mean_riemann
from sklearn.covariance import shrunk_covariance

from data.samples import covariances, everything, mentions, prepared, tangent_accuracy, two_classes
from spdcore.data import AmbiguousDataError
from spdcore.errors import DataError

SIGNALS, Y = two_classes(count=80, channels=6)
MATRICES = covariances(SIGNALS)
REFERENCED = SIGNALS - SIGNALS.mean(axis=1, keepdims=True)
FLAT = SIGNALS * np.array([1, 1, 0, 1, 1, 1])[:, None] + 0.1
CASES = {
    "matrices": MATRICES,
    "signals": SIGNALS,
    "referenced matrices": covariances(REFERENCED),
    "referenced signals": REFERENCED,
    "flat channel": FLAT,
    "short clips": covariances(SIGNALS[..., :4]),
    "2×2": MATRICES[:, :2, :2],
    "two channels": np.stack([MATRICES, 1e-4 * covariances(REFERENCED)], axis=1),
}


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_units_do_not_matter_and_all_is_fit_for_single_precision(case, dtype):
    plain = prepared(CASES[case].astype(dtype), Y)
    matrices = everything(plain.train + plain.val)
    np.testing.assert_array_equal(matrices, matrices.mT)
    np.linalg.cholesky(matrices.astype(np.float32))
    assert plain.condition == pytest.approx(np.linalg.cond(matrices).max())
    for scale in (1e-12, 1e12):
        scaled = prepared((scale * CASES[case]).astype(dtype), Y)
        np.testing.assert_allclose(
            everything(scaled.test), everything(plain.test), atol=2e-3, rtol=1e-3
        )


def test_sound_matrices_keep_their_geometry_and_centre_on_the_identity():
    data = prepared(1e-9 * MATRICES * np.random.default_rng(0).lognormal(0, 2, (80, 1, 1)), Y)
    assert distance_riemann(mean_riemann(everything(data.train)[:, 0]), np.eye(6)) < 0.02
    data = prepared(MATRICES, Y)
    first, second = everything(data.test)[:2, 0]
    expected = distance_riemann(*MATRICES[data.test.indices[:2]])
    assert distance_riemann(first, second) == pytest.approx(expected)


def test_a_given_shrinkage_is_scikit_learns():
    expected = everything(prepared(shrunk_covariance(MATRICES, 0.2), Y).val)
    np.testing.assert_allclose(
        everything(prepared(MATRICES, Y, shrinkage=0.2).val), expected, atol=1e-9
    )


@pytest.mark.parametrize(
    "X",
    [
        REFERENCED.astype(np.float32),
        covariances(REFERENCED).astype(np.float32),
        covariances(REFERENCED).astype(np.float32).astype(np.float64),
        covariances(REFERENCED).round(5),
    ],
    ids=["signals", "matrices", "widened", "printed"],
)
def test_an_average_reference_is_named_and_projected_out_without_loss(X):
    data = prepared(X, Y)
    assert data.matrix_size == 5
    assert mentions(data.notices, "rank 5 of 6", "average reference")
    assert not mentions(data.notices, "Set aside")
    without_last_channel = covariances(REFERENCED[data.test.indices[:2], :5])
    distance = distance_riemann(*everything(data.test)[:2, 0])
    assert distance == pytest.approx(distance_riemann(*without_last_channel), rel=1e-3)


def test_other_shared_null_spaces_are_named():
    assert mentions(prepared(FLAT, Y).notices, "flat channels (rows 2")
    mixing = np.random.default_rng(0).normal(size=(6, 4))
    assert mentions(prepared(mixing @ SIGNALS[:, :4], Y).notices, "rank 4 of 6", "ICA")


def test_short_clips_are_shrunk_and_keep_their_size():
    data = prepared(CASES["short clips"], Y)
    assert data.matrix_size == 6
    assert mentions(data.notices, "typical rank 3 of 6", "fewer time steps", "shrunk")


def test_one_singular_matrix_changes_no_other():
    split = np.repeat(["train", "val", "test"], [40, 20, 20])
    X = np.concatenate([MATRICES[:79], CASES["short clips"][:1]])
    data, sound = prepared(X, Y, split=split), prepared(MATRICES, Y, split=split)
    np.testing.assert_array_equal(everything(data.test)[:-1], everything(sound.test)[:-1])
    assert np.linalg.cond(everything(data.test)[-1, 0]) == pytest.approx(1e5)
    assert mentions(data.notices, "(79)", "ridge")


def test_channels_in_tesla_beside_channels_in_volts_are_not_erased():
    units = np.array([1e-13, 1e-13, 1e-13, 1e-5, 1e-5, 1e-5])[:, None]
    data = prepared((units * SIGNALS).astype(np.float32), Y)
    assert data.matrix_size == 6
    assert mentions(data.notices, "mixed units")
    assert tangent_accuracy(data) == tangent_accuracy(prepared(SIGNALS, Y)) > 0.9


def test_bad_samples_are_set_aside_by_index():
    X = MATRICES.copy()
    X[3], X[11, 0, 0], X[20, 1, 1] = 0, np.nan, np.inf
    X[30, 0, 1] += 0.5
    X[41] -= 2 * np.linalg.eigvalsh(X[41])[1] * np.eye(6)
    y = np.where(np.arange(80) == 50, "", Y)
    data = prepared(X, y)
    faults = {
        3: "all zero",
        11: "NaN",
        20: "infinity",
        30: "not symmetric",
        41: "indefinite",
        50: "no label",
    }
    for row, fault in faults.items():
        assert mentions(data.notices, f"sample {row},", fault)
    assert set((data.train + data.val + data.test).indices) == set(range(80)) - set(faults)


def test_a_set_of_faulty_matrices_is_refused():
    with pytest.raises(DataError, match=r"80 of 80.*0, 1, 2.*indefinite"):
        prepared(MATRICES - 50 * np.eye(6), Y)
    with pytest.raises(AmbiguousDataError, match=r"sample 0 .*not symmetric.*data\.kind"):
        prepared(SIGNALS[..., :6], Y)
    assert prepared(SIGNALS[..., :6], Y, kind="signals").matrix_size == 6


def test_a_silent_channel_of_one_sample_stays_positive_definite():
    X = CASES["two channels"].copy()
    X[:10, 1] = 0
    data = prepared(X, Y)
    assert (np.linalg.eigvalsh(everything(data.train + data.val + data.test)) > 0).all()
