"""Layers of SPD networks. They take and return (batch, channels, n, n) unless they say so."""

from spdcore.nn._batch_norm import BatchNorm, DispersionBatchNorm, batch_norms, with_momentum
from spdcore.nn._bimap import BiMap
from spdcore.nn._declarative_heads import ProbeHead, SubspaceHead
from spdcore.nn._domain_norm import DomainNorm
from spdcore.nn._filters import FilterBank
from spdcore.nn._head import Head, LogLinearHead, PowerLinearHead, register_head
from spdcore.nn._mixing import Mixer
from spdcore.nn._pooling import CovariancePooling, WeightedPooling, average_pool, max_pool
from spdcore.nn._shapes import require_batch
from spdcore.nn._spectral import ExpEig, LogEig, ReEig
from spdcore.nn._stems import Stems
from spdcore.nn._weights import Stacks, Weights, clipping_factor, norm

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
