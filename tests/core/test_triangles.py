"""Symmetric matrices by their upper triangles, held to SciPy and NumPy on each backend."""

import numpy as np
import pytest
import scipy.linalg
import torch
from scipy.spatial.distance import cdist

from spdcore.errors import NumericalError
from spdcore.linalg import Triangle, ridge_solver

each_size = pytest.mark.parametrize("size", [1, 7, 49, 128, 129, 530])


def distances(size, seed):
    points = np.random.default_rng(seed).normal(size=(size, 5)) / 3
    made = Triangle.of_squared_distances(torch.tensor(points).float())
    return made, cdist(points, points, "sqeuclidean")


@each_size
def test_sums_and_products_are_those_of_the_whole_matrices(size, each_backend):
    triangles, wholes = zip(*(distances(size, seed) for seed in range(6)), strict=True)
    weights, (left, right) = [-0.3, -1, -0.1, -9, 0.05, -0.2], torch.randn(2, 3, size)
    total = np.tensordot(weights, wholes, 1)
    np.testing.assert_allclose(Triangle.weighted_sum(triangles, weights).square(), total, atol=1e-4)
    kernel, expected = Triangle.weighted_sum(triangles, weights, True), np.exp(total.clip(-20, 0))
    np.testing.assert_allclose(kernel.square(), expected, rtol=1e-4)
    np.testing.assert_allclose(kernel.times(left), left.numpy() @ expected, atol=1e-4)
    assert kernel.mean() == pytest.approx(expected.mean(), rel=1e-4)
    sums = [((left.T @ right).numpy() * expected * whole).sum() for whole in wholes]
    np.testing.assert_allclose(
        kernel.weighed_by(left, right).inner_products(triangles), sums, atol=2e-3
    )


@each_size
@pytest.mark.parametrize("is_square", [False, True])
def test_a_ridge_system_on_some_rows_is_solved_as_by_scipy(size, is_square, each_backend):
    made, whole = distances(size, 0)
    kernel, rng = Triangle.weighted_sum([made], [-1], True), np.random.default_rng(size)
    rows = rng.permutation(size)[: 1 + 3 * size // 4]
    ridge, right = 0.1 + torch.rand(size), torch.randn(19, size)
    found = ridge_solver(kernel.square() if is_square else kernel, rows, ridge)(right)
    expected, system = np.zeros(right.shape), np.exp(-whole) + np.diag(ridge)
    expected[:, rows] = scipy.linalg.solve(system[rows][:, rows], right[:, rows].T.double()).T
    np.testing.assert_allclose(found, expected, atol=1e-3)


def test_the_ridge_grows_until_the_matrix_is_definite(each_backend):
    matrix, rows, ridge = torch.eye(60), np.arange(60), torch.full((60,), 0.01)
    matrix[55, 55] = -0.5
    assert ridge_solver(matrix, rows, ridge)(torch.ones(1, 60))[0, 55] == pytest.approx(2)
    matrix[3, 50] = matrix[50, 3] = torch.nan
    with pytest.raises(NumericalError, match="not positive definite"):
        ridge_solver(matrix, rows, ridge)
