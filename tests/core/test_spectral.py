from functools import partial

import numpy as np
import pytest
import scipy.linalg
import torch

from matrices import each_dtype, gaussian, relative_error, spd, value_and_gradients, with_spectrum
from spdcore.errors import NonFiniteError, NotPositiveDefiniteError
from spdcore.linalg import expm, floor_eigenvalues, invsqrtm, logm, powm, sqrtm

pytestmark = pytest.mark.usefixtures("each_backend")


def scipy_floor(x):
    values, vectors = scipy.linalg.eigh(x)
    return (vectors * np.maximum(values, 0.8)) @ vectors.T


FUNCTIONS = {
    "logm": (logm, scipy.linalg.logm),
    "expm": (expm, scipy.linalg.expm),
    "sqrtm": (sqrtm, scipy.linalg.sqrtm),
    "invsqrtm": (invsqrtm, lambda x: scipy.linalg.inv(scipy.linalg.sqrtm(x))),
    "powm": (partial(powm, exponent=-0.3), partial(scipy.linalg.fractional_matrix_power, t=-0.3)),
    "floor": (partial(floor_eigenvalues, floor=0.8), scipy_floor),
}
each_function = pytest.mark.parametrize("name", FUNCTIONS)


@each_function
def test_values_agree_with_scipy(name):
    ours, theirs = FUNCTIONS[name]
    x = spd(5, 7)
    assert relative_error(ours(x), np.stack([theirs(matrix) for matrix in x.numpy()])) < 1e-12


@each_function
def test_gradcheck_at_tied_and_nearly_tied_eigenvalues(name):
    spectra = [[1, 1, 1, 1], [0.5, 0.5, 2, 2], [0.3, 1, 1 + 1e-13, 1 + 1e-6], [0.2, 0.9, 1.2, 3]]
    x = with_spectrum(torch.tensor(spectra, dtype=torch.float64))
    x = torch.cat([x, torch.eye(4)[None]]).requires_grad_()
    assert torch.autograd.gradcheck(FUNCTIONS[name][0], x, atol=1e-7, rtol=1e-6)


@each_dtype
@pytest.mark.parametrize("gap", [0, 1e-15, 1e-9, 1e-5, 1e-2, 0.3, 0.45, 0.55, 2])
def test_gradients_keep_full_precision_at_any_gap(gap, dtype):
    x = with_spectrum(torch.tensor([[1, 1 + gap, 1.5]], dtype=torch.float64))
    direction = gaussian(1, 3, 3, seed=99)[0].numpy()
    direction = (direction + direction.T) / 2
    tolerance = 60 * torch.finfo(dtype).eps
    expected = scipy.linalg.expm_frechet(x[0].numpy(), direction, compute_expm=False)
    assert relative_error(value_and_gradients(expm, [x], dtype)[1][0], expected) < tolerance
    round_trip = value_and_gradients(lambda x: expm(logm(x)), [x], dtype)[1][0]
    assert relative_error(round_trip, direction) < tolerance
    round_trip = value_and_gradients(lambda x: powm(powm(x, 0.25), 4), [x], dtype)[1][0]
    assert relative_error(round_trip, direction) < tolerance


@each_function
def test_float32_agrees_with_float64(name):
    x, function = [spd(20, 12, spread=0.5)], FUNCTIONS[name][0]
    single = value_and_gradients(function, x, torch.float32)
    double = value_and_gradients(function, x, torch.float64)
    assert max(map(relative_error, single, double)) < 2e-5


@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_the_gradient_of_one_matrix_ignores_the_scale_of_its_neighbours(scale):
    x = spd(2, 5, spread=1e-3)
    alone = value_and_gradients(logm, [x], torch.float32)[1]
    x[1] *= scale
    beside = value_and_gradients(logm, [x], torch.float32)[1]
    assert torch.equal(alone[0], beside[0])
    assert relative_error(beside[1] * scale, alone[1]) < 1e-4


def test_a_floor_below_all_eigenvalues_costs_no_copy():
    x = spd(20, 5)
    assert floor_eigenvalues(x, 1e-4) is x


@each_function
def test_nan_is_named(name):
    x = spd(4, 6, 3)
    x[3, 1, 0, 2] = torch.nan
    with pytest.raises(NonFiniteError, match="matrix 19 "):
        FUNCTIONS[name][0](x)


@pytest.mark.parametrize("name", ["logm", "sqrtm", "invsqrtm", "powm"])
def test_an_indefinite_matrix_is_named(name):
    x = spd(20, 3)
    x[18] *= -1
    with pytest.raises(NotPositiveDefiniteError, match="matrix 18 "):
        FUNCTIONS[name][0](x)


def test_overflow_is_an_error():
    with pytest.raises(NonFiniteError, match="overflows"):
        expm(100 * torch.eye(3))
