"""Batch norm by subject or session, after TSMNet (Kobler et al., NeurIPS 2022)."""

import torch
from torch import Tensor, nn

from spdcore.linalg import expm, logm

# Each sample moves its domain's running mean by this share.
_MOMENTUM = 0.03


class DomainNorm(nn.Module):
    """X ↦ exp(log X − M_d), where M_d is the mean logarithm in the sample's domain d.

    A batch holds few samples of each domain. So in training M_d is the batch's mean, through which
    gradients pass, plus a running mean of how far the domain lies from it. For evaluation, `means`
    must be set from each domain's samples; that needs no labels.
    """

    means: Tensor

    def __init__(self, domains: int, channels: int, size: int) -> None:
        super().__init__()
        self.register_buffer("means", torch.zeros(domains, channels, size, size))

    def forward(self, x: Tensor, domains: Tensor) -> Tensor:
        logarithms = logm(x)
        if not self.training:
            return expm(logarithms - self.means[domains])
        centred = logarithms - logarithms.mean(0) - self.means[domains]
        counts = torch.bincount(domains)[domains].to(x)[:, None, None, None]
        rates = (1 - (1 - _MOMENTUM) ** counts) / counts
        self.means.index_add_(0, domains, rates * centred.detach())
        return expm(centred)
