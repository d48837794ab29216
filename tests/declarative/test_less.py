import numpy as np
import pytest
import scipy.optimize
import torch
from torch.nn.functional import pad

from matrices import each_dtype, gaussian, relative_error, spd, value_and_gradients
from spdcore.declarative import LESS, less, solve_less
from spdcore.declarative._less import SOLVERS, less_of_gram
from spdcore.errors import NonFiniteError, NonUniqueWarning, NotConvergedError

pytestmark = pytest.mark.filterwarnings("error")
ITERATIONS = SOLVERS[1:]


def problems(count, m, n, seed=0):
    return gaussian(count, m, n, seed=seed), gaussian(count, m, seed=seed + 1)


def planted(count, m, n, repeats=1, reach=0.6, pull=0.0):
    """Hard cases, and a minimiser of each. `pull` moves them off the hard case."""
    left = torch.linalg.qr(gaussian(count, m, n, seed=3)).Q
    right = torch.linalg.qr(gaussian(count, n, n, seed=4)).Q
    singular = 1.2 + gaussian(count, n, seed=5).abs()
    singular[:, :repeats] = 1
    y = gaussian(count, n, seed=6)
    y[:, :repeats] = 0
    y *= reach / y.norm(dim=-1, keepdim=True)
    along = (singular**2 - 1) * y / singular
    along[:, 0], y[:, 0] = pull, max(0, 1 - reach**2) ** 0.5
    return (left * singular[:, None]) @ right.mT, times(left, along), times(right, y)


def times(A, x):
    return (A @ x[..., None])[..., 0]


def energy(A, b, u):
    u = u.double() / u.double().norm(dim=-1, keepdim=True)
    return (times(A.double(), u) - b).square().sum(-1) / 2


def rounding(A, b):
    size = torch.linalg.matrix_norm(A.double(), 2) + b.double().norm(dim=-1)
    return 8 * torch.finfo(A.dtype).eps * size**2


def slsqp(A, b):
    """SciPy's answer, from the poster's start."""
    gram, linear, start = A.T @ A, A.T @ b, np.linalg.lstsq(A, b)[0]
    start = start if start.any() else np.ones_like(start)
    return scipy.optimize.minimize(
        lambda u: (u @ gram @ u / 2 - linear @ u, gram @ u - linear),
        start / np.linalg.norm(start),
        jac=True,
        method="SLSQP",
        constraints={"type": "eq", "fun": lambda u: u @ u - 1, "jac": lambda u: 2 * u},
    ).x


def assert_unbeaten(A, b):
    rivals = [solve_less(A, b, solver=solver).u for solver in ITERATIONS]
    rivals.append(torch.from_numpy(np.stack(list(map(slsqp, A.numpy(), b.numpy())))))
    best = torch.stack([energy(A, b, u) for u in rivals]).amin(0)
    for dtype in (torch.float64, torch.float32):
        found = solve_less(A.to(dtype), b.to(dtype))
        assert found.converged.all()
        torch.testing.assert_close(found.u.norm(dim=-1), torch.ones(len(A), dtype=dtype))
        assert (energy(A, b, found.u) <= best + rounding(A.to(dtype), b)).all()


@pytest.mark.parametrize(
    "size", [(1000, 2, 2), (300, 64, 32), (6, 1024, 256), (50, 8, 64)], ids=str
)
def test_nothing_beats_the_exact_solver_on_gaussian_problems(size):
    assert_unbeaten(*problems(*size))


@pytest.mark.parametrize("repeats", [1, 3])
@pytest.mark.parametrize("pull", [0, 1e-14, 1e-9, 1e-4])
@pytest.mark.parametrize("reach", [0.6, 1, 1.001])
def test_nothing_beats_the_exact_solver_in_and_near_the_hard_case(repeats, pull, reach):
    assert_unbeaten(*planted(10, 12, 7, repeats, reach, pull)[:2])


@pytest.mark.parametrize(("of_A", "of_b"), [(1, 0), (1, 1e-9), (1, 1e3), (1e-3, 1), (1e3, 1e3)])
def test_nothing_beats_the_exact_solver_at_other_scales(of_A, of_b):
    A, b = problems(30, 9, 5)
    assert_unbeaten(of_A * A, of_b * b)


@pytest.mark.parametrize("shape", [(1, 1), (5, 1), (1, 4), (6, 6), (3, 8), (40, 20)], ids=str)
@pytest.mark.parametrize("decades", [0, 3, 12])
def test_the_exact_answer_has_a_certificate_of_global_optimality(shape, decades):
    A, b = problems(200, *shape)
    A = A * torch.logspace(0, -decades, shape[1], dtype=A.dtype)
    b = b * 10 ** (2 * gaussian(200, 1, seed=2))
    u = solve_less(A, b).u
    gradient = times(A.mT, times(A, u) - b)
    multiplier = -(u * gradient).sum(-1)
    assert ((gradient + multiplier[:, None] * u).norm(dim=-1) <= 4 * rounding(A, b)).all()
    assert (torch.linalg.eigvalsh(A.mT @ A)[:, 0] + multiplier >= -4 * rounding(A, b)).all()


@each_dtype
@pytest.mark.parametrize("repeats", [1, 2, 5])
@pytest.mark.parametrize("reach", [0.1, 0.6, 0.999])
def test_planted_hard_cases_are_solved_and_reported(repeats, reach, dtype):
    A, b, best = planted(100, 12, 7, repeats, reach)
    found = solve_less(A.to(dtype), b.to(dtype))
    assert not found.unique.any()
    assert ((energy(A, b, found.u) - energy(A, b, best)).abs() <= rounding(A.to(dtype), b)).all()


@each_dtype
def test_cases_beside_the_hard_one_are_unique(dtype):
    for A, b, _ in (planted(50, 12, 7, pull=0.01), planted(50, 12, 7, reach=1.01)):
        assert solve_less(A.to(dtype), b.to(dtype)).unique.all()


def test_the_hard_case_that_traps_the_iterations():
    A, b = torch.tensor([1.0, 2, 3]).diag(), torch.tensor([0, 0.5, 0.5])
    with pytest.warns(NonUniqueWarning, match="problem 0 of the batch: b does not fix u"):
        assert float(energy(A, b, less(A, b))) == pytest.approx(0.442708, abs=1e-6)
    trapped = solve_less(A, b, solver="rm+twd")
    assert float(energy(A, b, trapped.u)) == pytest.approx(1.063, abs=1e-3)
    with pytest.raises(NotConvergedError, match="short of the optimum"):
        less(A, b, solver="rm+twd")


@each_dtype
def test_b_zero_gives_the_last_singular_vector(dtype):
    A = gaussian(20, 9, 4)
    with pytest.warns(NonUniqueWarning, match="and 19 more"):
        u = less(A.to(dtype), torch.zeros(9, dtype=dtype))
    cosines = (u * torch.linalg.svd(A).Vh[:, -1]).sum(-1).abs()
    torch.testing.assert_close(cosines.float(), torch.ones(20))


@each_dtype
@pytest.mark.parametrize("solver", SOLVERS)
def test_degenerate_problems_give_unit_vectors_and_finite_gradients(solver, dtype):
    A = torch.stack([torch.zeros(3, 3), torch.eye(3), torch.ones(3, 3)])[:, None]
    b = torch.stack([torch.zeros(3), torch.ones(3), torch.eye(3)[0]])
    u, *gradients = value_and_gradients(lambda *x: solve_less(*x, solver=solver).u, [A, b], dtype)
    torch.testing.assert_close(u.norm(dim=-1), torch.ones(3, 3, dtype=dtype))
    assert all(gradient.isfinite().all() for gradient in gradients)


@each_dtype
def test_wide_problems_are_unique_only_if_outer(dtype):
    A, b = problems(200, 8, 64)
    b[100:] *= 10
    outer = times(torch.linalg.pinv(A), b).norm(dim=-1) > 1
    assert 90 <= outer.sum() <= 110
    assert torch.equal(solve_less(A.to(dtype), b.to(dtype)).unique, outer)


@each_dtype
@pytest.mark.parametrize("solver", ["exact", "pgd+dw", "rm+twd"])
@pytest.mark.parametrize("scale", [2.0**-100, 2.0**100])
def test_a_common_scale_changes_nothing(scale, solver, dtype):
    def solve(A, b):
        return solve_less(A, b, solver=solver).u

    A, b = problems(20, 9, 4)
    u, A_bar, b_bar = value_and_gradients(solve, [scale * A, scale * b], dtype)
    expected = value_and_gradients(solve, [A, b], dtype)
    torch.testing.assert_close([u, scale * A_bar, scale * b_bar], expected)


def transcribed(A, b, solver, steps):
    """The poster's rules, word for word, on one problem."""
    parts = solver.split("+")

    def f(u):
        return np.sum((A @ u - b) ** 2) / 2

    def unit(u):
        return u / np.linalg.norm(u)

    def tangent(u):
        return (np.eye(len(u)) - np.outer(u, u)) @ A.T @ (A @ u - b)

    centre = np.linalg.pinv(A) @ b
    u = unit(centre)
    for _ in range(steps):
        g = A.T @ (A @ u - b)
        p = tangent(u) if "rm" in parts else g
        w = 1 - u @ unit(g if np.linalg.norm(centre) < 1 else -g) if "dw" in parts else 1
        eta = 1 if "bls1" in parts else p @ p / np.sum((A @ p) ** 2)
        while "bls" in solver and f(u - w * eta * p) > f(u) * (1 + 1e-13) - w * eta * p @ p / 2:
            eta *= 0.8
        while "twd" in parts and p @ tangent(unit(u - w * eta * p)) < 0:
            eta *= 0.9
        u = unit(u - w * eta * p)
    return u


@pytest.mark.parametrize("solver", ITERATIONS)
@pytest.mark.parametrize(("m", "n", "of_b"), [(8, 5, 1), (4, 9, 10)])
def test_each_iteration_takes_the_posters_steps(m, n, of_b, solver):
    A, b = problems(40, m, n)
    b *= of_b
    found = solve_less(A, b, solver=solver, tolerance=0, max_steps=4).u
    expected = np.stack(
        [transcribed(*pair, solver, 4) for pair in zip(A.numpy(), b.numpy(), strict=True)]
    )
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_running_out_of_steps_is_reported():
    A, b = problems(5, 12, 6)
    found = solve_less(A, b, solver="rm", max_steps=2)
    assert found.steps.tolist() == [2] * 5
    assert not found.converged.any()
    with pytest.raises(NotConvergedError, match="problem 0 of the batch and 4 more: it used all 2"):
        LESS(solver="rm", max_steps=2)(A, b)


@pytest.mark.parametrize("solver", ["exact", "rm+twd"])
def test_a_result_does_not_depend_on_the_neighbours(solver):
    A, b = problems(6, 9, 4)
    A[1], b[2], b[3] = 1e12 * A[1], 0, 1e-9 * b[3]
    together = solve_less(A, b, solver=solver)
    for index in (0, 4, 5):
        alone = solve_less(A[index], b[index], solver=solver)
        torch.testing.assert_close(list(alone), [field[index] for field in together])


@pytest.mark.parametrize(
    ("m", "n", "of_b"), [(2, 2, 1), (7, 4, 0.1), (7, 4, 5), (3, 6, 10), (3, 1, 1)]
)
def test_gradcheck(m, n, of_b):
    A, b = problems(3, m, n)
    assert torch.autograd.gradcheck(LESS(), (A.requires_grad_(), (of_b * b).requires_grad_()))


def test_gradcheck_with_broadcasting_and_repeated_singular_values():
    A = torch.stack([torch.eye(4, 3), torch.eye(4, 3) * torch.tensor([1, 1, 2])]).double()
    arguments = A[:, None].requires_grad_(), gaussian(3, 4).requires_grad_()
    assert less(*arguments).shape == (2, 3, 3)
    assert torch.autograd.gradcheck(less, arguments)


def test_the_gradient_is_accurate_where_h_is_nearly_singular():
    A, b, _ = planted(20, 12, 7, pull=1e-12)
    u, _, found = value_and_gradients(less, [A, b], torch.float64)
    multiplier = -(u * times(A.mT, times(A, u) - b)).sum(-1)
    bordered = torch.zeros(20, 8, 8, dtype=A.dtype)
    bordered[:, :7, :7] = A.mT @ A + multiplier[:, None, None] * torch.eye(7)
    bordered[:, 7, :7] = bordered[:, :7, 7] = u
    k = times(bordered.inverse()[:, :7, :7], gaussian(20, 7, seed=99))
    assert relative_error(found, times(A, k)) < 1e-10


@pytest.mark.parametrize("distance", [1e-3, 1, 100])
def test_a_wide_problem_has_the_answer_and_gradient_of_its_square_form(distance):
    def squared(A, b):
        return less(pad(A, (0, 0, 0, 7)), pad(b, (0, 7)))

    A, b = problems(20, 3, 10)
    b *= (1 + distance) / times(torch.linalg.pinv(A), b).norm(dim=-1, keepdim=True)
    found, expected = (value_and_gradients(f, [A, b], torch.float64) for f in (less, squared))
    assert max(map(relative_error, found, expected)) < 1e-9


def test_a_wide_matrix_may_repeat_rows_and_serve_many_b():
    A, b = gaussian(2, 1, 2, 8).repeat(1, 1, 2, 1), 30 * gaussian(3, 4)
    assert less(A, b).shape == (2, 3, 8)
    assert torch.autograd.gradcheck(less, (A.requires_grad_(), b.requires_grad_()))


def test_without_a_unique_answer_what_all_minimisers_share_has_its_gradient():
    def fit(A, b):
        return times(A, solve_less(A, b).u)

    A, b = problems(3, 2, 6)
    assert not solve_less(A, b / 10).unique.any()
    assert torch.autograd.gradcheck(fit, (A.requires_grad_(), (b / 10).requires_grad_()))


@pytest.mark.parametrize("solver", ["rm", "rm+bls1", "rm+bls", "rm+twd"])
def test_an_iteration_has_the_gradient_of_the_exact_solver(solver):
    arguments = problems(10, 30, 5)
    layer = LESS(solver=solver, tolerance=0, max_steps=2000)
    found = value_and_gradients(layer, arguments, torch.float64)
    expected = value_and_gradients(less, arguments, torch.float64)
    assert max(map(relative_error, found, expected)) < 1e-5


@pytest.mark.parametrize(("m", "n", "of_b"), [(2, 2, 1), (64, 32, 1), (8, 64, 10), (256, 64, 1)])
def test_float32_gradients_are_close_to_float64(m, n, of_b):
    A, b = problems(100, m, n)
    single, double = (
        value_and_gradients(lambda *x: solve_less(*x).u, [A, of_b * b], dtype)
        for dtype in (torch.float32, torch.float64)
    )
    u, gram = double[0].detach(), A.mT @ A
    spectrum = torch.linalg.eigvalsh(gram)
    margin = spectrum[:, 0] - (u * (times(gram, u) - times(A.mT, of_b * b))).sum(-1)
    well_posed = (margin > 0.01 * spectrum[:, -1]).nonzero()[:, 0]
    assert len(well_posed) > 30
    for found, expected in zip(single, double, strict=True):
        assert found.dtype == torch.float32
        assert max(relative_error(found[i], expected[i]) for i in well_posed) < 1e-4


def test_the_gram_form_agrees_and_passes_gradcheck():
    A, b = problems(4, 7, 3)
    torch.testing.assert_close(less_of_gram(A.mT @ A, b[:, None] @ A)[:, 0], less(A, b))
    arguments = spd(2, 3).requires_grad_(), gaussian(4, 3).requires_grad_()
    assert torch.autograd.gradcheck(lambda G, c: less_of_gram((G + G.mT) / 2, c), arguments)


@pytest.mark.parametrize("solver", ["exact", "rm+twd"])
def test_an_empty_batch(solver):
    assert less(*problems(0, 4, 3), solver=solver).shape == (0, 3)


@pytest.mark.parametrize("poison", [torch.nan, -torch.inf])
@pytest.mark.parametrize("argument", [0, 1])
def test_a_problem_that_is_not_finite_is_named(argument, poison):
    arguments = problems(5, 4, 3)
    arguments[argument][3, 1] = poison
    with pytest.raises(NonFiniteError, match="matrix 3 of the batch"):
        less(*arguments)


def test_wrong_input_is_explained():
    A, b = problems(5, 4, 3)
    for wrong in ((A, b[..., None]), (A, b[:2]), (A[0, 0], b), (A[..., :0], b)):
        with pytest.raises(ValueError, match=r"expected A \(\.\.\., m, n\) and b"):
            less(*wrong)
    with pytest.raises(TypeError, match="both float32 or float64"):
        less(A, b.float())
    with pytest.raises(ValueError, match="solver must be one of exact, pgd, "):
        less(A, b, solver="newton")
    with pytest.raises(ValueError, match="max_steps must be at least 1"):
        less(A, b, max_steps=0)
    with pytest.raises(ValueError, match="tolerance is relative"):
        less(A, b, tolerance=-1)
