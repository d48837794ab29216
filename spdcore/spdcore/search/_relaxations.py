"""Maps from alphas (edges, operations) to convex weights."""

from collections.abc import Callable

from torch import Tensor
from torch.nn.functional import logsigmoid

from spdcore.declarative import sparsemax, sparsemax_cvx
from spdcore.spec._settings import Relaxation

RELAXATIONS: dict[Relaxation, Callable[[Tensor], Tensor]] = {
    "sparsemax": sparsemax,
    "sparsemax_cvx": sparsemax_cvx,
    "softmax": lambda alphas: alphas.softmax(-1),
    # Sigmoids over their sum, since a Frechet mean needs weights that sum to one.
    "sigmoid": lambda alphas: logsigmoid(alphas).softmax(-1),
}
