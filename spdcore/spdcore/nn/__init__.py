"""Layers of SPD networks. They take and return (batch, channels, n, n) unless they say so."""

from spdcore.nn._batch_norm import BatchNorm
from spdcore.nn._bimap import BiMap
from spdcore.nn._head import LogLinearHead
from spdcore.nn._pooling import CovariancePooling, WeightedPooling
from spdcore.nn._spectral import ExpEig, LogEig, ReEig

__all__ = [
    "BatchNorm",
    "BiMap",
    "CovariancePooling",
    "ExpEig",
    "LogEig",
    "LogLinearHead",
    "ReEig",
    "WeightedPooling",
]
