"""Projection onto simplices that share a bound on their expected cost.

Minimise ‖W − Z‖² subject to W ≥ 0, rows that sum to one, and Σ C ∘ W ≤ b.
"""

from functools import cache
from typing import Any

import torch
from torch import Tensor

from spdcore.declarative._simplex import SOLVER_OPTIONS, convex_tools, without_solver_noise


def project_within_cost(scores: Tensor, costs: Tensor, bound: float) -> Tensor:
    """Weights for scores and costs (rows, options). Needs the `cvx` extra."""
    least = float(costs.amin(-1).sum())
    if bound < least:
        raise ValueError(f"the bound {bound:g} is below the least possible cost, {least:g}")
    # Costs run to millions, and the solver's tolerances are absolute.
    unit = float(costs.max()) or 1.0
    arguments = [scores, costs / unit, torch.tensor(bound / unit, dtype=torch.float64)]
    (solved,) = _convex_layer(*scores.shape)(
        *(argument.to("cpu", torch.float64) for argument in arguments), solver_args=SOLVER_OPTIONS
    )
    return without_solver_noise(solved).to(scores)


@cache
def _convex_layer(rows: int, options: int) -> Any:
    cvxpy, layer = convex_tools()
    weights = cvxpy.Variable((rows, options))
    scores, costs = cvxpy.Parameter((rows, options)), cvxpy.Parameter((rows, options))
    bound = cvxpy.Parameter()
    constraints = [
        weights >= 0,
        cvxpy.sum(weights, axis=1) == 1,
        cvxpy.sum(cvxpy.multiply(costs, weights)) <= bound,
    ]
    problem = cvxpy.Problem(cvxpy.Minimize(cvxpy.sum_squares(weights - scores)), constraints)
    return layer(problem, parameters=[scores, costs, bound], variables=[weights])
