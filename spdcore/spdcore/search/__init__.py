"""The search space and the differentiable search of SPDNetNAS (Sukthanker et al., IJCAI 2021)."""

from spdcore.search._architect import Architect, Batch, Outcome, differentiate, outcome_of
from spdcore.search._cell import CellNetwork, Wiring
from spdcore.search._derivation import EDGES_PER_NODE
from spdcore.search._layout import layers_of, training_entries
from spdcore.search._operations import Operation, build_operation, register_operation
from spdcore.search._relaxations import RELAXATIONS
from spdcore.search._size import count_parameters
from spdcore.search._supernet import Supernet
from spdcore.spec import CellLayout, Shape, plan

__all__ = ["Operation", "Supernet", "register_operation"]
