import numpy as np
import pytest
import scipy.linalg
import torch

from matrices import each_dtype, gaussian, spd, symmetric, with_spectrum
from spdcore.errors import NonFiniteError
from spdcore.linalg import eigenvalues, eigh

pytestmark = pytest.mark.usefixtures("each_backend")


def wilkinson(count, n, seed):
    ones = torch.ones(n - 1, dtype=torch.float64)
    matrix = (torch.arange(n) - (n - 1) / 2).abs().diag() + ones.diag(1) + ones.diag(-1)
    return matrix.expand(count, n, n) * (1 + gaussian(count, 1, 1, seed=seed).abs())


def graded_entries(count, n, seed, ends):
    scale = torch.logspace(*ends, n, dtype=torch.float64)
    return spd(count, n, seed=seed) * scale * scale[:, None]


def sparse(count, n, seed):
    return symmetric(count, n, seed=seed) * (symmetric(count, n, seed=seed + 1) > 0.8)


def wild(count, n, seed):
    return symmetric(count, n, seed=seed) * 10 ** (6 * symmetric(count, n, seed=seed + 1)).clamp(
        max=9
    )


FAMILIES = {
    "indefinite": lambda count, n, seed: symmetric(count, n, seed=seed),
    "repeated": lambda count, n, seed: with_spectrum(gaussian(count, n, seed=seed).round(), seed),
    "clustered": lambda count, n, seed: with_spectrum(
        1 + 1e-7 * gaussian(count, n, seed=seed), seed
    ),
    "graded spectrum": lambda count, n, seed: with_spectrum(
        torch.logspace(0, -18, n, dtype=torch.float64).expand(count, n), seed
    ),
    "graded down": lambda count, n, seed: graded_entries(count, n, seed, (0, -12)),
    "graded up": lambda count, n, seed: graded_entries(count, n, seed, (-12, 0)),
    "diagonal": lambda count, n, seed: gaussian(count, n, seed=seed).diag_embed(),
    "zero": lambda count, n, seed: torch.zeros(count, n, n, dtype=torch.float64),
    "ones": lambda count, n, seed: torch.ones(count, n, n, dtype=torch.float64),
    "huge": lambda count, n, seed: 1e30 * symmetric(count, n, seed=seed),
    "tiny": lambda count, n, seed: 1e-30 * symmetric(count, n, seed=seed),
    "wilkinson": wilkinson,
    "sparse": sparse,
    "wild entries": wild,
}


def assert_matches_lapack(x):
    values, vectors = (result.double() for result in eigh(x))
    n, exact = x.shape[-1], x.double()
    tolerance = 8 * n * torch.finfo(x.dtype).eps
    expected = torch.from_numpy(np.stack([scipy.linalg.eigvalsh(m, driver="ev") for m in exact]))
    norms = expected.abs().amax(-1)
    assert ((values - expected).abs().amax(-1) <= tolerance * norms).all()
    assert ((eigenvalues(x).sort().values - expected).abs().amax(-1) <= tolerance * norms).all()
    residual = exact @ vectors - vectors * values[:, None]
    assert (residual.abs().amax((1, 2)) <= tolerance * norms).all()
    assert (vectors.mT @ vectors - torch.eye(n)).abs().max() <= tolerance


@each_dtype
@pytest.mark.parametrize("family", FAMILIES)
def test_agrees_with_lapack(family, dtype):
    for seed, n in enumerate([1, 2, 3, 4, 5, 8, 13, 21, 32]):
        assert_matches_lapack(FAMILIES[family](37, n, seed).to(dtype))


@each_dtype
def test_batches_of_any_length_and_mixture(dtype):
    pool = torch.cat([make(3, 7, 5) for make in FAMILIES.values()]).to(dtype)
    for count in range(1, 36):
        assert_matches_lapack(pool[np.random.default_rng(count).permutation(len(pool))[:count]])


@each_dtype
@pytest.mark.parametrize(("count", "n"), [(17, 64), (9, 93), (2, 150), (1, 40)])
def test_large_matrices_and_small_batches(count, n, dtype):
    assert_matches_lapack(symmetric(count, n).to(dtype))


@each_dtype
def test_a_result_does_not_depend_on_the_neighbours(dtype):
    x = torch.cat([make(1, 9, 2) for make in FAMILIES.values()]).to(dtype)
    together = eigh(x)
    for index, matrix in enumerate(x):
        alone = eigh(matrix.expand_as(x))
        assert torch.equal(alone.eigenvalues[index], together.eigenvalues[index])
        assert torch.equal(alone.eigenvectors[index], together.eigenvectors[index])


@each_dtype
@pytest.mark.parametrize("poison", [torch.nan, torch.inf])
def test_a_matrix_that_is_not_finite_is_named(poison, dtype):
    x = symmetric(40, 6).to(dtype)
    x[[21, 35], 4, 2] = poison
    before = x.clone()
    with pytest.raises(NonFiniteError, match="matrix 21 of the batch holds NaN or infinity"):
        eigh(x)
    torch.testing.assert_close(x, before, rtol=0, atol=0, equal_nan=True)
    assert_matches_lapack(x[:21])


@pytest.mark.parametrize("shape", [(), (0,), (3,), (2, 3), (2, 1, 3)])
@pytest.mark.parametrize("triangle", ["L", "U"])
def test_shapes_and_triangles_as_in_torch(shape, triangle):
    x = gaussian(*shape, 5, 5)
    found, expected = eigh(x, triangle), torch.linalg.eigh(x, triangle)
    torch.testing.assert_close(found.eigenvalues, expected.eigenvalues)
    torch.testing.assert_close(found.eigenvectors.abs(), expected.eigenvectors.abs())


def test_strided_input():
    x = symmetric(12, 3, 10)[::2, 1:, ::2, ::2]
    torch.testing.assert_close(eigh(x).eigenvalues, torch.linalg.eigvalsh(x))


def test_gradient_by_finite_differences():
    def decompose(x):
        values, vectors = eigh((x + x.mT) / 2)
        return values, vectors.square()

    assert torch.autograd.gradcheck(decompose, symmetric(3, 4).requires_grad_())


def test_wrong_input_is_explained():
    with pytest.raises(ValueError, match=r"\(\.\.\., n, n\), not \(2, 3\)"):
        eigh(torch.ones(2, 3))
    with pytest.raises(TypeError, match="float32 or float64"):
        eigh(torch.ones(2, 2, dtype=torch.int64))
