"""Heads that classify what IED or LESS finds. Like LogEig, both give zero at the identity."""

from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from spdcore.declarative import leading_projector, less_of_gram, rank_for
from spdcore.nn._head import LogLinearHead


class SubspaceHead(LogLinearHead):
    """A linear layer over U_k U_kᵀ − (k/n) I, for the k leading eigenvectors of each channel."""

    rank_share: ClassVar[float] = 0.25
    """k over n."""

    def _flattened(self, x: Tensor) -> Tensor:
        rank = rank_for(self.size, self.rank_share)
        return leading_projector(x, rank) - x.new_full((self.size,), rank / self.size).diag()


class ProbeHead(LogLinearHead):
    """A linear layer over u − c/‖c‖, where u is the unit vector that minimises ½uᵀXu − cᵀu.

    Each channel learns n probes c, which share one decomposition of X.
    """

    def build(self) -> None:
        super().build()
        self.probes = nn.Parameter(torch.eye(self.size).repeat(self.channels, 1, 1))

    def _flattened(self, x: Tensor) -> Tensor:
        return less_of_gram(x, self.probes) - normalize(self.probes, dim=-1)
