"""Projection onto the probability simplex: minimise ‖w − z‖² subject to w ≥ 0 and Σ w = 1."""

from functools import cache
from typing import Any

import torch
from torch import Tensor

from spdcore.errors import MissingExtraError

SOLVER_OPTIONS = {"eps": 1e-10}
# The conic solver stops this close to the answer, so smaller weights stand for zero.
_SOLVER_ZERO = 1e-7


def sparsemax(scores: Tensor) -> Tensor:
    """The point of the simplex that is nearest to z = `scores` (..., k), in closed form.

    It is max(z − τ, 0), where τ = max_k (z_(1) + … + z_(k) − 1) / k over the sorted scores.

    Source: Martins and Astudillo, ICML 2016.
    """
    centred = scores - scores.detach().amax(-1, keepdim=True)
    with torch.no_grad():
        counts = torch.arange(1, scores.shape[-1] + 1, device=scores.device)
        thresholds = (centred.sort(-1, descending=True).values.cumsum(-1) - 1) / counts
        support = centred > thresholds.amax(-1, keepdim=True)
    kept = centred.where(support, 0)
    threshold = (kept.sum(-1, keepdim=True) - 1) / support.sum(-1, keepdim=True)
    return (kept - threshold).where(support, 0).clamp_min(0)


def sparsemax_cvx(scores: Tensor) -> Tensor:
    """`sparsemax` of `scores` (..., k) as the paper's convex layer. Needs the `cvx` extra."""
    rows = scores.reshape(-1, scores.shape[-1]).to("cpu", torch.float64)
    (solved,) = _convex_layer(scores.shape[-1])(rows, solver_args=SOLVER_OPTIONS)
    return without_solver_noise(solved).to(scores).view(scores.shape)


def without_solver_noise(solved: Tensor) -> Tensor:
    weights = solved.where(solved > _SOLVER_ZERO, 0)
    return weights / weights.sum(-1, keepdim=True)


def convex_tools() -> tuple[Any, Any]:
    """cvxpy and `CvxpyLayer`."""
    try:
        import cvxpy
        from cvxpylayers.torch import CvxpyLayer
    except ImportError as error:
        raise MissingExtraError(
            "a projection through cvxpylayers needs the cvx extra: pip install '.[cvx]'"
        ) from error
    return cvxpy, CvxpyLayer


@cache
def _convex_layer(size: int) -> Any:
    cvxpy, layer = convex_tools()
    weights, scores = cvxpy.Variable(size), cvxpy.Parameter(size)
    problem = cvxpy.Problem(
        cvxpy.Minimize(cvxpy.sum_squares(weights - scores)), [weights >= 0, cvxpy.sum(weights) == 1]
    )
    return layer(problem, parameters=[scores], variables=[weights])
