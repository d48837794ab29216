"""Layers of SPD networks. They take and return (batch, channels, n, n) unless they say so."""

from spdcore.nn._batch_norm import BatchNorm, DispersionBatchNorm
from spdcore.nn._bimap import BiMap
from spdcore.nn._declarative_heads import ProbeHead, SubspaceHead
from spdcore.nn._head import Head, LogLinearHead, PowerLinearHead, register_head
from spdcore.nn._pooling import CovariancePooling, WeightedPooling
from spdcore.nn._spectral import ExpEig, LogEig, ReEig

__all__ = [
    "BatchNorm",
    "BiMap",
    "CovariancePooling",
    "DispersionBatchNorm",
    "ExpEig",
    "Head",
    "LogEig",
    "LogLinearHead",
    "PowerLinearHead",
    "ProbeHead",
    "ReEig",
    "SubspaceHead",
    "WeightedPooling",
    "register_head",
]
