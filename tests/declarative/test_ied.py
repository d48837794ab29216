import numpy as np
import pytest
import scipy.linalg
import torch

from matrices import (
    each_dtype,
    gaussian,
    relative_error,
    spd,
    symmetric,
    value_and_gradients,
    with_spectrum,
)
from spdcore.declarative import IED, ied, solve_ied
from spdcore.errors import (
    ComplexEigenvalueError,
    NonFiniteError,
    NonUniqueWarning,
    NotConvergedError,
)

pytestmark = pytest.mark.filterwarnings("error")
each_solver = pytest.mark.parametrize("solver", ["exact", "power", "simultaneous"])
each_iteration = pytest.mark.parametrize("solver", ["power", "simultaneous"])
each_backward = pytest.mark.parametrize("backward", ["ddn", "ift", "unroll"])
each_implicit = pytest.mark.parametrize("backward", ["ddn", "ift"])


def rotated(*values, count=3):
    return with_spectrum(torch.tensor(values, dtype=torch.float64).expand(count, -1))


def similar(*values):
    """Nonsymmetric matrices with this spectrum."""
    basis = torch.eye(len(values)) + 0.2 * gaussian(3, len(values), len(values))
    return (basis * torch.tensor(values)) @ basis.inverse()


def joined(k=1, **options):
    def layer(A):
        values, vectors = ied(A, k, **options)
        return torch.cat([values[..., None, :], vectors], -2)

    return layer


@each_dtype
@each_solver
def test_the_largest_value_wins_and_not_the_largest_magnitude(solver, dtype):
    spectrum = (-5, 3, 1, 0.5)
    for A in (torch.tensor(spectrum).diag(), rotated(*spectrum), similar(*spectrum)):
        values, vectors = ied(A.to(dtype), solver=solver)
        torch.testing.assert_close(values, torch.full((*A.shape[:-2], 1), 3, dtype=dtype))
        torch.testing.assert_close(A.to(dtype) @ vectors, 3 * vectors, rtol=0, atol=2e-5)


@each_solver
@pytest.mark.parametrize(("n", "k"), [(1, 1), (2, 2), (6, 1), (6, 3), (6, 6), (20, 2)])
@pytest.mark.parametrize("make", [symmetric, spd, lambda *shape: -spd(*shape, spread=0.3)])
def test_agrees_with_lapack(make, n, k, solver):
    A = make(2, 2, n)
    values, vectors = IED(k, solver=solver, max_steps=50_000)(A)
    expected = [torch.from_numpy(part).flip(-1)[..., :k] for part in np.linalg.eigh(A.numpy())]
    torch.testing.assert_close(values, expected[0])
    signs = (vectors * expected[1]).sum(-2, keepdim=True).sign()
    torch.testing.assert_close(vectors, signs * expected[1])


@each_solver
def test_a_nonsymmetric_matrix_gives_its_right_eigenvector(solver):
    A = gaussian(8, 7, 7).abs().requires_grad_()
    values, vectors = ied(A, solver=solver)
    (gradients,) = torch.autograd.grad(values.sum(), A)
    for matrix, value, vector, gradient in zip(A.detach(), values, vectors, gradients, strict=True):
        spectrum, left, right = scipy.linalg.eig(matrix, left=True)
        z, y = (side[:, spectrum.real.argmax()].real for side in (left, right))
        assert value.item() == pytest.approx(spectrum.real.max())
        np.testing.assert_allclose(vector[:, 0].detach(), np.abs(y))
        np.testing.assert_allclose(gradient, np.outer(z, y) / (z @ y))


@each_solver
def test_a_complex_rightmost_eigenvalue_raises(solver):
    A = torch.tensor([[1.0, -2, 0], [2, 1, 0], [0, 0, 0]]).repeat(2, 1, 1)
    A[0, 2, 2] = 4
    assert ied(A[0], solver=solver).values.item() == pytest.approx(4)
    with pytest.raises(ComplexEigenvalueError, match="matrix 1 of the batch is complex"):
        ied(A, solver=solver, max_steps=200)


def test_symmetry_can_be_imposed_and_rounding_does_not_break_it():
    A = gaussian(3, 5, 5)
    expected = ied((A + A.mT) / 2, 2)
    torch.testing.assert_close(ied(A, 2, symmetric=True), expected)
    torch.testing.assert_close(ied((A + A.mT) / 2 + 1e-7 * (A - A.mT), 2), expected)
    with pytest.raises(ValueError, match="nonsymmetric matrix has k = 1 only"):
        ied(A, 2)


@each_solver
@each_backward
def test_the_gradient_with_ties_among_the_other_eigenvalues(solver, backward):
    A = torch.tensor([3.0, 1, 1, 1]).diag()
    _, found = value_and_gradients(joined(solver=solver, backward=backward), [A], torch.float64)
    weights = gaussian(5, 1, seed=99)[:, 0]
    expected = torch.zeros(4, 4, dtype=torch.float64)
    expected[0, 0] = weights[0]
    expected[0, 1:] = expected[1:, 0] = weights[2:] / (3 - 1) / 2
    torch.testing.assert_close(found, expected)


@each_solver
@each_backward
@pytest.mark.parametrize(
    ("A", "k"),
    [
        (rotated(-5, 3, 1, -2, count=1), 1),
        (rotated(-5, 6, 2, -2, count=1), 3),
        (rotated(6, 3, 1, count=1), 3),
        (rotated(0, -2, -2, count=1), 1),
        (similar(-5, 3, -1)[:1], 1),
    ],
    ids=["top", "three", "all", "zero", "nonsymmetric"],
)
def test_gradcheck(A, k, solver, backward):
    layer = joined(k, solver=solver, backward=backward)
    assert torch.autograd.gradcheck(layer, A.clone().requires_grad_())


@each_solver
@each_backward
@pytest.mark.parametrize("k", [1, 3])
def test_float32_gradients_are_close_to_float64(k, solver, backward):
    A = rotated(10, 7, 4, *torch.linspace(-1, 1, 17).tolist(), count=30)
    single, double = (
        value_and_gradients(joined(k, solver=solver, backward=backward), [A], dtype)
        for dtype in (torch.float32, torch.float64)
    )
    for found, expected in zip(single, double, strict=True):
        assert found.dtype == torch.float32
        assert max(map(relative_error, found, expected)) < 1e-4


@each_dtype
@each_solver
@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_tolerances_are_relative(scale, solver, dtype):
    def vectors(A):
        return ied(A, 2, solver=solver).vectors

    A = rotated(-5, 3, 1, -1)
    found, gradient = value_and_gradients(vectors, [scale * A], dtype)
    expected = value_and_gradients(vectors, [A], dtype)
    assert max(map(relative_error, [found, scale * gradient], expected)) < 1e-4


@each_solver
def test_a_result_does_not_depend_on_the_neighbours(solver):
    A = torch.cat([rotated(-5, 3, 1), 1e9 * rotated(1, 2, 2.5), similar(4, 1, -1)])
    layer = joined(solver=solver)

    def run(batch):
        batch = batch.clone().requires_grad_()
        result = layer(batch)
        return result, *torch.autograd.grad(result.sum(), batch)

    together = run(A)
    for index, matrix in enumerate(A):
        for alone, within in zip(run(matrix), together, strict=True):
            assert relative_error(alone, within[index].detach()) < 1e-10


@each_dtype
@each_solver
def test_ties_are_reported(solver, dtype):
    spectra = [(3, 2, 1, 1), (3, 2, 2, 1), (3, 3, 1, 0), (0, 0, 0, 0), (1, 1, 1, 1), (1, 0, 0, 0)]
    A = torch.cat([rotated(*spectrum, count=1) for spectrum in spectra]).to(dtype)
    assert solve_ied(A, solver=solver).unique.tolist() == [True, True, False, False, False, True]
    with pytest.warns(NonUniqueWarning, match="problem 1 of the batch and 4 more"):
        values, vectors = ied(A, 2, solver=solver)
    torch.testing.assert_close(values, torch.tensor(spectra, dtype=dtype)[:, :2])
    torch.testing.assert_close(vectors.mT @ vectors, torch.eye(2, dtype=dtype).expand(6, 2, 2))


@each_solver
def test_a_tie_in_a_nonsymmetric_matrix_is_reported(solver):
    with pytest.warns(NonUniqueWarning):
        assert ied(similar(2, 2, -1), solver=solver).values.sub(2).abs().max() < 1e-12


@each_solver
@each_implicit
def test_at_a_tie_what_all_answers_share_has_its_gradient(solver, backward):
    def projector(A):
        vectors = solve_ied(A, 2, solver=solver, backward=backward).vectors
        return vectors @ vectors.mT

    A = rotated(3, 3, 1, 0, count=1)
    _, gradient = value_and_gradients(projector, [A], torch.float64)
    step = 1e-6 * symmetric(1, 4)
    after, before = (torch.linalg.eigh(A + sign * step)[1][..., 2:] for sign in (1, -1))
    change = (after @ after.mT - before @ before.mT) / 2 * gaussian(1, 4, 4, seed=99)
    assert float((gradient * step).sum()) == pytest.approx(float(change.sum()), rel=1e-6)
    for across_the_cut in (rotated(3, 1, 1, 0), torch.eye(4)):
        assert value_and_gradients(projector, [across_the_cut], torch.float64)[1].abs().max() < 10


@each_iteration
def test_running_out_of_steps_is_reported(solver):
    A = torch.cat([rotated(1, 0.01, 0, count=1), rotated(1, 0.999, 0, count=1)])
    found = solve_ied(A, solver=solver, max_steps=100)
    assert found.converged.tolist() == [True, False]
    assert found.steps[0] < 12
    with pytest.raises(NotConvergedError, match="problem 1 of the batch: it used all 100 steps"):
        ied(A, solver=solver, max_steps=100)
    assert solve_ied(A, solver=solver, max_steps=100, tolerance=1e-3).converged.all()


@each_iteration
@pytest.mark.parametrize("corner", [0, 1])
def test_resting_on_a_lesser_eigenvector_is_reported(solver, corner):
    A = torch.tensor([[1.0, corner, 0], [0, 3, 0], [0, 0, 2]])
    with pytest.raises(NotConvergedError, match="short of the optimum"):
        ied(A, solver=solver, start=torch.eye(3)[0])


@each_iteration
def test_a_good_start_saves_steps(solver):
    A = rotated(4, 3, 2, 1)
    cold = solve_ied(A, 2, solver=solver)
    warm = solve_ied(A, 2, solver=solver, start=cold.vectors)
    assert warm.converged.all()
    assert warm.steps.max() <= 2 < 50 < cold.steps.min()


@each_solver
def test_the_fixed_sign_follows_the_reference(solver):
    A = rotated(4, 2, 1, -6, count=20)
    torch.testing.assert_close(ied(A, 2, solver=solver), ied(A, 2))
    for reference in (gaussian(4), gaussian(20, 4, 2)):
        vectors = IED(2, solver=solver, reference=reference)(A).vectors
        assert ((vectors * reference.view(-1, 4, reference.ndim // 2 + 1)).sum(-2) > 0).all()


@each_solver
def test_the_historical_sign_is_continuous_through_a_whole_turn(solver):
    layer, last = IED(2, solver=solver, sign="historical"), -torch.eye(3, 2)
    generator = torch.tensor([[0.0, -1, 0], [1, 0, 0], [0, 0, 0]])
    for angle in torch.linspace(0, 2 * torch.pi, 13):
        rotation = torch.linalg.matrix_exp(angle * generator)
        last = layer(rotation @ torch.tensor([3.0, 1, -5]).diag() @ rotation.mT, last).vectors
        torch.testing.assert_close(last, -rotation[:, :2], rtol=0, atol=1e-4)


@each_solver
def test_an_empty_batch(solver):
    values, vectors = ied(torch.ones(0, 4, 4), 2, solver=solver)
    assert (values.shape, vectors.shape) == ((0, 2), (0, 4, 2))


@each_solver
@pytest.mark.parametrize("poison", [torch.nan, torch.inf])
@pytest.mark.parametrize("column", [0, 2])
def test_a_matrix_that_is_not_finite_is_named(column, poison, solver):
    A = symmetric(5, 4)
    A[3, 0, column] = poison
    with pytest.raises(NonFiniteError, match="matrix 3 of the batch"):
        ied(A, solver=solver)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 0}, "k must be from 1 to the matrix size 4"),
        ({"k": 5}, "k must be from 1 to the matrix size 4"),
        ({"solver": "qr"}, "solver must be one of exact, power, simultaneous"),
        ({"backward": "auto"}, "backward must be one of ddn, ift, unroll"),
        ({"sign": "none"}, "sign must be one of fixed, historical"),
        ({"start": torch.ones(3), "solver": "power"}, r"start must broadcast to \(2, 4, 1\)"),
        ({"reference": torch.zeros(4)}, "column of reference must be finite and not zero"),
        ({"reference": torch.ones(4), "sign": "historical"}, "a reference goes with"),
        ({"start": torch.ones(4), "solver": "power", "backward": "unroll"}, "takes no start"),
    ],
)
def test_wrong_options_are_explained(options, message):
    with pytest.raises(ValueError, match=message):
        ied(symmetric(2, 4), **options)
