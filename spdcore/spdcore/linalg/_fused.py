"""The steps that networks spend their time in, on batches (samples, channels, n, n).

Each goes to one native kernel where there is one. The PyTorch code beside it defines the result,
and serves GPUs, large matrices and installs without a compiler.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from spdcore.linalg import _native
from spdcore.linalg._backend import kernels_for
from spdcore.linalg._congruence import congruence, factorise
from spdcore.linalg._spectral import expm, invsqrtm, logm, powm, sqrtm, symmetrise


def karcher_flow(points: Tensor, weights: Tensor, steps: int) -> Tensor:
    """Unit steps M ← L exp(Σ w log(L⁻¹ X L⁻ᵀ)) Lᵀ, with M = L Lᵀ, from the arithmetic mean.

    The mean is over the first axis of `points`, and `weights` broadcast against them.
    """
    mean = (weights * points).sum(0)
    for _ in range(steps):
        factor, whitener = factorise(mean)
        tangent = (weights * logm(congruence(whitener, points))).sum(0)
        mean = congruence(factor, expm(tangent))
    return mean


def karcher_mean(inputs: Sequence[Tensor], weights: Tensor, steps: int = 1) -> Tensor:
    """`karcher_flow` across K batches. The weights, (K) or (channels, K), sum to one."""
    if steps == 1 and (kernels := kernels_for(inputs[0])):
        return _native.karcher_step(kernels, inputs, weights)
    per_input = weights.movedim(-1, 0).reshape(len(inputs), 1, -1, 1, 1)
    return karcher_flow(torch.stack(list(inputs)), per_input, steps)


def midpoint(x: Tensor, y: Tensor) -> Tensor:
    """The Frechet mean of two batches. For two matrices one Karcher step is exact."""
    if kernels := kernels_for(x):
        return _native.midpoint(kernels, x, y)
    return karcher_flow(torch.stack([x, y]), x.new_tensor(0.5), steps=1)


def bimap(x: Tensor, weight: Tensor) -> Tensor:
    """Y_o = Σ_c W_ocᵀ X_c W_oc, for a weight (outputs, channels, n, m)."""
    if kernels := kernels_for(x):
        return _native.bimap(kernels, x, weight)
    half = torch.einsum("bcij,ocjl->bocil", x, weight)
    return symmetrise(torch.einsum("ocik,bocil->bokl", weight, half))


def batch_norm(
    x: Tensor, bias: Tensor, running_mean: Tensor, momentum: float, steps: int = 1
) -> Tensor:
    """`recentre` at the batch's own mean, which the running mean moves towards, in place."""
    if steps == 1 and (kernels := kernels_for(x)):
        return _native.batch_norm(kernels, x, bias, running_mean, momentum)
    points = x.flatten(0, 1)
    mean = karcher_flow(points, x.new_tensor(1 / len(points)), steps)
    if momentum:
        factor, whitener = factorise(mean.detach())
        running_mean.copy_(
            congruence(factor, powm(congruence(whitener, running_mean), 1 - momentum))
        )
    return recentre(x, mean, bias)


def recentre(x: Tensor, mean: Tensor, bias: Tensor) -> Tensor:
    """Transports a batch from `mean` to the identity and on to `bias`, in one congruence."""
    return congruence(sqrtm(bias) @ invsqrtm(mean), x)
