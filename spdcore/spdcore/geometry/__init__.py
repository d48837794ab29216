"""The affine-invariant geometry of SPD matrices (..., n, n). All of it is differentiable."""

from spdcore.geometry._maps import distance, exp_map, geodesic, log_map, transport
from spdcore.geometry._means import frechet_mean, recursive_mean

__all__ = [
    "distance",
    "exp_map",
    "frechet_mean",
    "geodesic",
    "log_map",
    "recursive_mean",
    "transport",
]
