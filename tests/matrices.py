"""Seeded random matrices, and the marks that sweep dtypes."""

import pytest
import torch

each_dtype = pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=["f32", "f64"])


def generator(seed):
    return torch.Generator().manual_seed(seed)


def gaussian(*shape, seed=0):
    return torch.randn(shape, dtype=torch.float64, generator=generator(seed))


def symmetric(*shape, seed=0):
    """Indefinite matrices (*shape, shape[-1])."""
    x = gaussian(*shape, shape[-1], seed=seed)
    return (x + x.mT) / 2


def with_spectrum(values, seed=0):
    vectors = torch.linalg.qr(gaussian(*values.shape, values.shape[-1], seed=seed)).Q
    x = (vectors * values[..., None, :]) @ vectors.mT
    return (x + x.mT) / 2


def spd(*shape, seed=0, spread=0.7):
    """SPD matrices (*shape, shape[-1]) with log-normal eigenvalues."""
    return with_spectrum((spread * gaussian(*shape, seed=seed + 1000)).exp(), seed)


def relative_error(found, expected):
    found, expected = torch.as_tensor(found).detach(), torch.as_tensor(expected).detach()
    return float((found.double() - expected).norm() / expected.norm().clamp_min(1e-300))


def value_and_gradients(function, arguments, dtype):
    """The result and the gradients of a fixed random projection of it."""
    leaves = [argument.detach().to(dtype).requires_grad_() for argument in arguments]
    value = function(*leaves)
    loss = (value * gaussian(*value.shape, seed=99).to(dtype)).sum()
    return [value, *torch.autograd.grad(loss, leaves)]
