"""A network that reads signals through learned filters, or views through stems."""

import copy
from collections.abc import Callable, Sequence
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from spdcore.data import Rows, some_of
from spdcore.linalg import logm
from spdcore.models._network import DerivedNetwork
from spdcore.nn import DomainNorm, FilterBank, Head, Stems
from spdcore.spec import Architecture
from spdcore.views import Band, FittedView, Front

_MOST_AVERAGED = 128


def with_domains(columns: Sequence[Tensor], domains: Rows) -> Tensor:
    """The input of a `FedNetwork`: flattened signals or matrices, and last the domain's number."""
    return torch.cat([*columns, torch.from_numpy(domains).to(columns[0])[:, None]], 1)


class FedNetwork(nn.Module):
    """An entry that makes matrices, perhaps a norm by domain, and the architecture's layers."""

    def __init__(
        self,
        architecture: Architecture,
        classes: int,
        front: Front,
        views: Sequence[FittedView],
        domains: int,
        bands: Sequence[Band] = (),
    ) -> None:
        """`views` are those of the stems. Linear filters start from `bands`."""
        super().__init__()
        self.architecture, self.front, self.views = architecture, front, tuple(views)
        self.entry: FilterBank | Stems
        if (stems := architecture.stems) is not None:
            self.entry = Stems([view.shape for view in views], stems.width, stems.size)
        else:
            assert architecture.filters is not None
            self.entry = FilterBank(architecture.filters, front.real_channels, bands)
        channels, size = self.entry.channels, self.entry.size
        self.norm = DomainNorm(domains, channels, size) if architecture.domain_norm else None
        self.body = DerivedNetwork(architecture, size, classes, channels)

    @property
    def head(self) -> Head:
        return self.body.head

    def forward(self, x: Tensor) -> Tensor:
        matrices = self.entry(x[:, :-1])
        if self.norm is not None:
            matrices = self.norm(matrices, x[:, -1].long())
        return self.body.forward(matrices)

    @torch.no_grad()
    def meeting(self, inputs: Callable[[Rows], Tensor], domains: Rows, kept: int) -> Self:
        """With the means of all domains after the first `kept`, from their unlabelled samples.

        Domain 0 stands for all samples. The network must be in evaluation mode.
        """
        if self.norm is None or kept > domains.max():
            return self
        means = list(self.norm.means[:kept])
        for domain in range(kept, max(len(self.norm.means), domains.max() + 1)):
            rows = np.flatnonzero((domains == domain) | (domain == 0))
            if len(rows):
                x = inputs(some_of(rows, _MOST_AVERAGED)).to(self.norm.means)
            means.append(logm(self.entry(x[:, :-1])).mean(0) if len(rows) else means[0])
        return self.with_means(torch.stack(means))

    def with_means(self, means: Tensor) -> Self:
        """A network that shares all else with this one."""
        other = copy.copy(self)
        other._modules = self._modules | {"norm": copy.deepcopy(self.norm)}
        assert other.norm is not None
        other.norm.means = means.float().to(means)  # as a file holds them
        return other

    def stored_state(self) -> dict[str, Tensor]:
        state = self.state_dict().items()
        return {name: own.float() if own.is_floating_point() else own for name, own in state}
