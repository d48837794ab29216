"""The affine-invariant geometry of SPD matrices (..., n, n). All of it is differentiable."""

from spdcore.geometry._manifolds import EUCLIDEAN, POSITIVE_DEFINITE, STIEFEL, Manifold
from spdcore.geometry._maps import distance, exp_map, geodesic, log_map, shrunk, transport
from spdcore.geometry._means import frechet_mean, recursive_mean, walk_geodesics

__all__ = [
    "distance",
    "exp_map",
    "frechet_mean",
    "geodesic",
    "log_map",
    "recursive_mean",
    "transport",
]
