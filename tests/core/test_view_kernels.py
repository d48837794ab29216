"""The kernels of the views, held to SciPy and NumPy on each backend."""

import itertools

import numpy as np
import pytest
import scipy.fft
import scipy.linalg
import torch

from matrices import each_dtype, gaussian, relative_error, spd
from spdcore.data import fast_length
from spdcore.errors import NonFiniteError
from spdcore.linalg import (
    crossings,
    expm,
    lift,
    logm,
    moments,
    products_with,
    tangent_entries,
    warped_distances,
)
from spdcore.views._covariances import cospectra, stacked_cospectra
from spdcore.views._filters import band_gains


def scipys_logarithm(whitened, smoothing):
    size = np.trace(whitened) / len(whitened) + 1e-6
    values, vectors = scipy.linalg.eigh((1 - smoothing) * whitened)
    return (vectors * np.log(values + smoothing * size)) @ vectors.T


@each_dtype
@pytest.mark.parametrize("smoothing", [1e-3, 0.01, 0.6])
@pytest.mark.parametrize("n", [1, 2, 3, 8, 17, 48, 100])
def test_tangent_entries_are_those_of_scipys_logarithm(n, smoothing, dtype, each_backend):
    # Rank one reaches both ends of the range that the rule must cover.
    lone = gaussian(1, 2, n, 1, seed=n)
    x = torch.cat([spd(9, 2, n, seed=n), lone @ lone.mT, torch.zeros(1, 2, n, n).double()])
    whiteners = spd(2, n, seed=1)
    factors = (1 + gaussian(n, n, seed=2).abs()) * (torch.arange(n) % 3 != 1)
    found = tangent_entries(x.to(dtype), whiteners.to(dtype), smoothing, factors.to(dtype))
    for ours, whitened in zip(found.flatten(0, 1), (whiteners @ x @ whiteners).flatten(0, 1)):  # noqa: B905
        expected = torch.from_numpy(scipys_logarithm(whitened.numpy(), smoothing)) * factors
        tolerance = 100 * torch.finfo(dtype).eps * (10 + n / smoothing / 50)
        assert relative_error(ours, expected[factors.triu() > 0]) < tolerance


def test_a_matrix_that_rounding_left_indefinite_is_floored(each_backend):
    x, eye = torch.eye(3).repeat(20, 1, 1, 1), torch.eye(3)
    x[7, 0] = torch.diag(torch.tensor([-0.5, 1.5, 2.0]))
    found = tangent_entries(x, eye, 0.01, eye)
    torch.testing.assert_close(found[7, 0], torch.tensor([0.005, 1.495, 1.99]).log())
    x[7, 0, 1, 1] = torch.nan
    with pytest.raises(NonFiniteError, match="matrix 7 "):
        tangent_entries(x, eye, 0.01, eye)


@each_dtype
@pytest.mark.parametrize("shape", [(1, 1, 3, 2), (5, 1, 1, 3), (19, 3, 7, 41), (33, 2, 20, 257)])
def test_moments_are_numpys(shape, dtype, each_backend):
    rows, steps = gaussian(*shape, seed=0), shape[-1]
    basis, gains = gaussian(4, steps, seed=1), gaussian(shape[1], steps, seed=2)
    gains[:, : steps // 3] = gains[0, -1] = 0
    tolerance = 200 * torch.finfo(dtype).eps

    def check(found, expected_rows):
        assert relative_error(found, expected_rows @ expected_rows.mT / steps) < tolerance

    check(moments((rows + 30).to(dtype), centre=True), rows - rows.mean(-1, keepdim=True))
    check(moments(rows.to(dtype), gains=gains.to(dtype)), rows * gains[:, None])
    beside = torch.cat([rows, basis.expand(*shape[:2], -1, -1)], 2)
    check(moments(rows.to(dtype), basis=basis.to(dtype)), beside)


def test_moments_take_rows_that_overlap(each_backend):
    copies = gaussian(9, 3, 70, seed=0).unfold(-1, 60, 2)
    expected = np.array([[np.cov(rows, bias=True) for rows in sample] for sample in copies.numpy()])
    np.testing.assert_allclose(moments(copies, centre=True), expected, atol=1e-13)


@each_dtype
@pytest.mark.parametrize("columns", [1, 3, 9, 17, 70, 200])
def test_lift_is_tanh_of_a_dilated_convolution(columns, dtype, each_backend):
    signals, biases = gaussian(5, 3, columns + 8, seed=0), gaussian(6, seed=1)
    signals[0] *= 1e6
    taps = gaussian(6, 3, 5, seed=2) * (gaussian(6, 3, 1, seed=3) > 0)
    expected = torch.conv1d(signals, taps, biases, dilation=2).tanh()
    found = lift(signals.to(dtype), taps.to(dtype), biases.to(dtype), 2)
    assert (found - expected).abs().max() < 30 * torch.finfo(dtype).eps


@each_dtype
@pytest.mark.parametrize(("steps", "dilation", "stride"), [(9, 1, 1), (50, 3, 1), (203, 27, 4)])
def test_crossings_are_those_of_numpys_correlation(steps, dilation, stride, dtype, each_backend):
    signals, levels = gaussian(19, 3, steps, seed=0), gaussian(5, 4, seed=1)
    taps = gaussian(5, 3, 9, seed=2) * (gaussian(5, 3, 1, seed=3) > 0)
    spread = np.zeros((5, 3, 8 * dilation + 1))
    spread[..., ::dilation] = taps
    padded = np.pad(signals, [(0, 0), (0, 0), (4 * dilation, 4 * dilation)])
    outputs = np.array([[sum(map(np.correlate, x, filters)) for filters in spread] for x in padded])
    gaps = outputs[:, None, :, ::stride] - levels.T.numpy()[..., None]
    found = crossings(signals.to(dtype), taps.to(dtype), levels.to(dtype), dilation, stride)
    np.testing.assert_allclose(found, gaps.clip(-1, 1).mean(-1), atol=100 * torch.finfo(dtype).eps)


@each_dtype
@pytest.mark.parametrize(("steps", "reach"), [(1, 1), (4, 1), (6, 2), (5, 9)])
def test_warped_distances_are_the_least_over_all_paths(steps, reach, dtype, each_backend):
    signals, landmarks = gaussian(3, 2, steps, seed=0), gaussian(21, 2, steps, seed=1)
    paths = np.cumsum(list(itertools.product(range(3), repeat=steps)), 1) - 1
    is_near = (abs(paths - np.arange(steps)) <= reach).all(1)
    paths = paths[is_near & (paths[:, 0] >= 0) & (paths[:, -1] == steps - 1)]
    costs = [(signals[:, None] - landmarks[..., path]).square().sum((2, 3)) for path in paths]
    found = warped_distances(signals.to(dtype), landmarks.to(dtype), reach)
    assert relative_error(found, torch.stack(costs).amin(0)) < 100 * torch.finfo(dtype).eps


@pytest.mark.parametrize("shape", [(1, 1), (3, 7), (10, 37)])
def test_one_points_products_keep_double_precision(shape, each_backend):
    rows, point = gaussian(*shape, seed=0).float(), gaussian(1, shape[1], seed=1)
    found = products_with(point, rows.double(), lambda: rows)
    np.testing.assert_allclose(found, point.numpy() @ rows.numpy().T, atol=1e-14)


@each_dtype
def test_the_lanes_logarithm_and_exponential_hold_over_the_whole_range(dtype, each_backend):
    limits = torch.finfo(dtype)
    powers = torch.linspace(np.log(limits.tiny) + 1, np.log(limits.max) - 2, 4001, dtype=dtype)
    powers = torch.cat([powers, torch.linspace(-1, 1, 999, dtype=dtype)])[:, None, None]
    close = {"rtol": 4 * limits.eps, "atol": 0}
    torch.testing.assert_close(expm(powers), powers.exp(), **close)
    torch.testing.assert_close(logm(powers.exp()), powers.exp().log(), **close)


def test_cospectra_are_the_moments_of_the_filtered_signals_with_their_ringing():
    signals, bands = gaussian(6, 3, 100, seed=0) + 5, ((0.05, 0.06), (0.1, 0.2))
    spectrum = np.fft.fft(signals - signals.mean(-1, keepdim=True), 200)[:, None]
    real, analytic = (
        torch.from_numpy(np.fft.ifft(spectrum * band_gains(bands, 200, True, is_analytic)))
        for is_analytic in (False, True)
    )
    assert relative_error(cospectra(signals, bands), real.real @ real.real.mT / 100) < 1e-5
    whole = torch.from_numpy(np.fft.ifft(spectrum[:, 0]).real)
    stacked = torch.cat([real.real.flatten(1, 2), whole], 1)
    assert (
        relative_error(stacked_cospectra(signals, bands)[:, 0], stacked @ stacked.mT / 100) < 1e-3
    )
    found, expected = cospectra(signals, bands, analytic=True), analytic @ analytic.mH / 50
    assert relative_error(found[..., :3, :3], expected.real) < 1e-5
    assert relative_error(found[..., 3:, :3], expected.imag) < 1e-5


def test_transforms_have_scipys_fast_lengths():
    assert all(fast_length(n) == scipy.fft.next_fast_len(n, real=True) for n in range(2, 3000))
