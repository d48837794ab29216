"""Maps from alphas (edges, operations) to the weights of the operations."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

from spdcore.declarative import sparsemax, sparsemax_cvx
from spdcore.spec import Relaxation

RELAXATIONS: dict[Relaxation, Callable[[Tensor], Tensor]] = {
    "sparsemax": sparsemax,
    "sparsemax_cvx": sparsemax_cvx,
    "softmax": lambda alphas: alphas.softmax(-1),
    # Sigmoids over their sum, since a Frechet mean needs weights that sum to one.
    "sigmoid": lambda alphas: logsigmoid(alphas).softmax(-1),
    # FairDARTS (Chu et al., ECCV 2020): operations do not compete. Only a flat space allows it.
    "fair_sigmoid": torch.sigmoid,
}

# The shifts that `cap_share` tries: none, then each 10% larger than the one before.
_SHIFTS = torch.cat([torch.zeros(1), 1e-4 * 1.1 ** torch.arange(150)])


def cap_share(alphas: Tensor, marked: Tensor, limit: float, relaxation: Relaxation) -> Tensor:
    """The alphas with the `marked` ones lowered until their weights sum to `limit` at most."""
    relax = sparsemax if relaxation == "sparsemax_cvx" else RELAXATIONS[relaxation]
    lowered = alphas - _SHIFTS.to(alphas)[:, None, None] * marked
    too_heavy = (relax(lowered[:-1]) * marked).sum(-1) > limit
    return lowered[too_heavy.sum(0), torch.arange(len(alphas))]
