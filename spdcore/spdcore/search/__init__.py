"""The search space and the differentiable search of SPDNetNAS (Sukthanker et al., IJCAI 2021)."""

from spdcore.search._operations import Operation, register_operation
from spdcore.search._supernet import Supernet

__all__ = ["Operation", "Supernet", "register_operation"]
