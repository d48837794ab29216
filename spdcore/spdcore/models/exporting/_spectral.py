"""One torch operator for all functions of symmetric matrices, and its translation to ONNX.

torch's exporter would take a hundredth of a second for each of their many products.
"""

from collections.abc import Callable

import torch
from torch import Tensor

from spdcore.models.exporting._jacobi import eigenvectors
from spdcore.models.exporting._products import Products, Value

_Rule = tuple[Callable[[Tensor, float], Tensor], Callable[[Products, Value, float], Value]]

# What each does to the eigenvalues, and its products.
_FUNCTIONS: dict[str, _Rule] = {
    "log": (lambda x, _: x.log(), lambda products, x, _: products.logarithm(x)),
    "unit_log": (lambda x, _: x.log(), Products.unit_logarithm),
    "exp": (lambda x, _: x.exp(), lambda products, x, _: products.exponential(x)),
    "sqrt": (lambda x, _: x.sqrt(), lambda products, x, _: products.power(x, 0.5)),
    "inverse_sqrt": (lambda x, _: x.rsqrt(), lambda products, x, _: products.power(x, -0.5)),
    "power": (torch.pow, Products.power),
    "floor": (torch.clamp_min, Products.floored),
    "leading": (
        lambda x, _: (x == x[..., -1:]) / (x == x[..., -1:]).sum(-1, keepdim=True),
        lambda products, x, _: products.leading_projector(x),
    ),
}


@torch.library.custom_op("spdnas::spectral", mutates_args=())
def spectral(x: Tensor, name: str, parameter: float) -> Tensor:
    values, vectors = torch.linalg.eigh(x)
    if name == "vectors":
        return torch.as_tensor(vectors).contiguous()
    return torch.as_tensor(
        vectors * _FUNCTIONS[name][0](values, parameter)[..., None, :] @ vectors.mT
    )


@spectral.register_fake
def _shape(x: Tensor, name: str, parameter: float) -> Tensor:
    return x.new_empty(x.shape)


def eigh(x: Tensor) -> tuple[Tensor, Tensor]:
    vectors = spectral(x, "vectors", 0)
    values, order = (vectors * (x @ vectors)).sum(-2).sort(-1)
    return values, vectors.gather(-1, order[..., None, :].expand(x.shape))


def largest_eigenvalue(x: Tensor) -> Tensor:
    """(..., 1, 1), of positive semidefinite matrices."""
    return torch.as_tensor(spectral(x, "leading", 0) * x).sum((-2, -1), keepdim=True)


def _translated(x: Value, name: str, parameter: float) -> Value:
    size = x.shape[-1]
    if name == "vectors":
        return eigenvectors(x, size)
    return _FUNCTIONS[name][1](Products(size), x, float(parameter))


TRANSLATIONS: dict[Callable[..., Value], Callable[..., Value]] = {
    torch.ops.spdnas.spectral.default: _translated
}
