"""Optimisers, the search and training loops, and scores."""

from spdcore.training._optimisers import RiemannianAdam, RiemannianSGD

__all__ = ["RiemannianAdam", "RiemannianSGD"]
