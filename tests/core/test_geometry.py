import numpy as np
import pytest
import scipy.linalg
import torch
from pyriemann.geometry.distance import distance_riemann
from pyriemann.geometry.geodesic import geodesic_riemann
from pyriemann.geometry.mean import mean_riemann
from pyriemann.geometry.tangentspace import exp_map_riemann, log_map_riemann, transport_riemann

from matrices import gaussian, relative_error, spd, symmetric
from spdcore.errors import NotPositiveDefiniteError, NumericalError
from spdcore.geometry import (
    distance,
    exp_map,
    frechet_mean,
    geodesic,
    log_map,
    recursive_mean,
    transport,
)
from spdcore.linalg._fused import midpoint, mixtures

pytestmark = pytest.mark.usefixtures("both_paths")

A, B, POINTS, TANGENTS = spd(6, seed=1), spd(6, seed=2), spd(9, 6, seed=3), symmetric(9, 6, seed=4)
WEIGHTS = gaussian(9).softmax(0)


def test_distance_agrees_with_pyriemann_and_scipy():
    found = distance(A, POINTS)
    assert relative_error(found, distance_riemann(A.numpy(), POINTS.numpy())) < 1e-12
    generalised = np.stack([scipy.linalg.eigvalsh(point, A) for point in POINTS])
    assert relative_error(found, np.linalg.norm(np.log(generalised), axis=1)) < 1e-12


def test_maps_agree_with_pyriemann():
    expected = log_map_riemann(POINTS.numpy(), A.numpy(), C12=True)
    assert relative_error(log_map(A, POINTS), expected) < 1e-12
    expected = exp_map_riemann(TANGENTS.numpy(), A.numpy(), Cm12=True)
    assert relative_error(exp_map(A, TANGENTS), expected) < 1e-12


@pytest.mark.parametrize("t", [0, 0.3, 1])
def test_geodesic_agrees_with_pyriemann(t):
    expected = geodesic_riemann(A.numpy(), B.numpy(), t)
    assert relative_error(geodesic(A, B, t), expected) < 1e-12
    assert relative_error(geodesic(A, B, torch.tensor(t, dtype=A.dtype)), expected) < 1e-12


def test_transport_agrees_with_pyriemann():
    expected = transport_riemann(TANGENTS.numpy(), A.numpy(), B.numpy())
    assert relative_error(transport(TANGENTS, A, B), expected) < 1e-12


def test_frechet_mean_agrees_with_pyriemann():
    expected = mean_riemann(POINTS.numpy(), sample_weight=WEIGHTS.numpy(), tol=1e-13, maxiter=500)
    assert relative_error(frechet_mean(POINTS, 7 * WEIGHTS), expected) < 1e-9


def test_karcher_steps_agree_with_pyriemann():
    inputs = POINTS[:, None, None].unbind()
    with pytest.warns(UserWarning, match="Convergence"):
        one_step = mean_riemann(POINTS.numpy(), sample_weight=WEIGHTS.numpy(), maxiter=1)
    assert relative_error(mixtures([(inputs, WEIGHTS)])[0][0, 0], one_step) < 1e-12
    many_steps = mixtures([(inputs, WEIGHTS)], steps=20)[0][0, 0]
    assert relative_error(many_steps, frechet_mean(POINTS, WEIGHTS)) < 1e-9


def test_the_midpoint_is_the_exact_mean_of_two():
    expected = geodesic_riemann(A.numpy(), B.numpy(), 0.5)
    assert relative_error(midpoint(A[None, None], B[None, None])[0, 0], expected) < 1e-12


@pytest.mark.parametrize("seed", range(4))
def test_frechet_mean_is_stationary_on_widely_spread_batches(seed):
    points = spd(3, 5, 4, seed=seed, spread=3)
    mean = frechet_mean(points)
    gradient = log_map(mean[:, None], points).mean(1)
    assert distance(mean, exp_map(mean, gradient)).max() < 1e-6


@pytest.mark.parametrize("seed", range(4))
def test_congruence_changes_no_distance_and_moves_the_means_along(seed):
    p = gaussian(6, 6, seed=seed)
    moved = p @ POINTS @ p.T
    assert relative_error(distance(p @ A @ p.T, moved), distance(A, POINTS)) < 1e-8
    for mean in (frechet_mean, recursive_mean):
        assert relative_error(mean(moved, WEIGHTS), p @ mean(POINTS, WEIGHTS) @ p.T) < 1e-8


def test_recursive_mean_walks_pyriemanns_geodesics():
    weights = torch.cat([torch.zeros(2), WEIGHTS[2:]])
    expected = POINTS[2].numpy()
    for k in range(3, 9):
        share = float(weights[k] / weights[: k + 1].sum())
        expected = geodesic_riemann(expected, POINTS[k].numpy(), share)
    assert relative_error(recursive_mean(POINTS, weights), expected) < 1e-11


@pytest.mark.parametrize(
    "function",
    [
        distance,
        log_map,
        exp_map,
        lambda a, b: geodesic(a, b, 0.3),
        lambda a, b: transport(a - b, a, b),
        lambda a, b: frechet_mean(torch.stack([a, b, a @ a]), b.diag(), tolerance=1e-13),
        lambda a, b: recursive_mean(torch.stack([a, b, a @ a]), b.diag()),
    ],
)
def test_gradcheck(function):
    arguments = [spd(3, seed=seed).requires_grad_() for seed in (1, 2)]
    assert torch.autograd.gradcheck(function, arguments, fast_mode=True)


def test_dtype_follows_the_input():
    assert frechet_mean(POINTS.float()).dtype == torch.float32


def test_failures_are_explained():
    with pytest.raises(NumericalError, match="did not converge in 1 steps"):
        frechet_mean(POINTS, max_steps=1)
    with pytest.raises(ValueError, match="negative"):
        frechet_mean(POINTS, -WEIGHTS)
    with pytest.raises(ValueError, match="9 weights"):
        recursive_mean(POINTS, WEIGHTS[:3])
    with pytest.raises(NotPositiveDefiniteError, match="matrix 0"):
        distance(-A, B)
