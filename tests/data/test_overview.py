"""The numbers behind the data page, against pyRiemann, scikit-learn and known spectra."""

import numpy as np
import pytest
from pyriemann.tangentspace import TangentSpace
from sklearn.decomposition import PCA

from spdcore.data import DEMOS, Dataset, inspect_dataset
from spdcore.data._overview import overview_of
from spdcore.spec import DataSettings


def wisharts(count, size, classes=3, steps=None, seed=0):
    labels = np.arange(count) % classes
    signals = np.random.default_rng(seed).normal(size=(count, size, steps or 4 * size))
    signals[np.arange(count), labels % size] *= 2 + labels[:, None] % 3
    return signals @ signals.mT / signals.shape[-1], labels


def overview(*arrays, **more):
    return overview_of(Dataset.from_arrays(*arrays, **more), DataSettings())


def plane_of(view):
    return np.array([(point.x, point.y) for point in view.points])


@pytest.mark.parametrize("seed", range(3))
def test_the_plane_is_the_pca_of_pyriemanns_tangent_space(seed):
    X, y = wisharts(90, 5, seed=seed)
    pca = PCA(2, svd_solver="full")
    expected = pca.fit_transform(TangentSpace(metric="riemann").fit_transform(X))
    view = overview(X, y)
    signs = np.sign((plane_of(view) * expected).sum(axis=0))
    np.testing.assert_allclose(plane_of(view) * signs, expected, atol=0.01)
    np.testing.assert_allclose(view.explained_variance, pca.explained_variance_ratio_, atol=1e-3)


def test_units_change_only_the_spectra():
    X, y = wisharts(60, 4)
    plain, tiny = overview(X, y), overview(X * 1e-12, y)
    np.testing.assert_allclose(plane_of(tiny), plane_of(plain), atol=1e-8)
    for small, own in zip(tiny.classes, plain.classes, strict=True):
        np.testing.assert_allclose(small.mean, own.mean, atol=2e-5)
        np.testing.assert_allclose(small.spectrum, np.array(own.spectrum) * 1e-12, rtol=1e-9)


def test_spectra_and_means_of_known_matrices():
    shape = np.array([[2.0, 1, 0], [1, 2, 0], [0, 0, 8]])  # Eigenvalues 8, 3 and 1.
    X = [scale * matrix for matrix in (shape, np.eye(3)) for scale in (1, 2, 3, 4, 5)]
    shaped, round_ = overview(X, ["a"] * 5 + ["b"] * 5).classes
    np.testing.assert_allclose(shaped.spectrum, np.outer([8, 3, 1], [2, 3, 4]))
    np.testing.assert_allclose(shaped.mean, shape / 4)
    np.testing.assert_allclose(round_.mean, np.eye(3))


def test_points_name_their_samples_and_skip_bad_ones():
    X, y = wisharts(30, 3)
    X[7] = np.nan
    groups = [f"s{row // 10}" for row in range(30)]
    points = overview(X, y, groups=groups).points
    expected = [(row, str(y[row]), groups[row]) for row in range(30) if row != 7]
    assert [(point.index, point.label, point.group) for point in points] == expected


def test_a_rare_class_is_drawn_whole():
    X, _ = wisharts(5000, 3)
    view = overview(X, np.where(np.arange(5000) % 1000, "common", "rare"))
    assert {own.name: own.samples for own in view.classes} == {"common": 995, "rare": 5}


def test_many_large_singular_matrices_give_a_small_reply():
    X, y = wisharts(702, 93, classes=117, steps=40)
    view = overview(X.astype(np.float32), y)
    assert len(view.classes) == 117
    assert len(view.points) < 500
    assert len(view.model_dump_json()) < 2_000_000
    assert (view.block, view.ranks[0], view.ranks[-1]) == (3, 1, 93)
    assert min(low for own in view.classes for low, _, _ in own.spectrum) > 0

    drawn = X[[point.index for point in view.points if point.label == "0"]]
    mean = np.mean([93 * matrix / np.trace(matrix) for matrix in drawn], axis=0)
    in_blocks = mean.reshape(31, 3, 31, 3).mean(axis=(1, 3))
    np.testing.assert_allclose(view.classes[0].mean, in_blocks, atol=1e-4)


def test_labels_that_are_ids_keep_the_largest_classes():
    X, _ = wisharts(600, 3)
    view = overview(X, ["big"] * 100 + list(range(500)))
    assert len(view.classes) == 200
    assert view.classes[-1].name == "big"


@pytest.mark.parametrize("count", [1, 2, 12])
def test_a_few_equal_samples_without_labels(count):
    view = overview(np.tile(np.eye(3), (count, 2, 1, 1)))
    assert [(own.name, own.samples) for own in view.classes] == [(None, count)]
    np.testing.assert_allclose(plane_of(view), 0, atol=1e-12)


def test_complex_signals_are_shown_as_the_matrices_that_a_network_gets():
    radar = DEMOS["radar"]()
    view, report = overview_of(radar, DataSettings()), inspect_dataset(radar)
    assert {own.name: own.samples for own in view.classes} == report.classes
    assert np.shape(view.classes[0].mean) == (report.matrix_size, report.matrix_size)
