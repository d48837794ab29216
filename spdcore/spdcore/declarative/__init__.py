"""Layers whose output is the solution of an optimisation problem."""

from spdcore.declarative._simplex import sparsemax, sparsemax_cvx

__all__ = ["sparsemax", "sparsemax_cvx"]
