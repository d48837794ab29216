"""An edge beyond the paper's, built on IED."""

from spdcore.declarative import low_rank, rank_for
from spdcore.search._deferred import Deferred
from spdcore.search._node import Node
from spdcore.search._operations import BiMap0

_RANK_SHARE = 0.5


class LowRank(BiMap0):
    """The smaller eigenvalues levelled to their mean, BiMap, batch norm."""

    def _start(self, node: Node) -> Deferred:
        return super()._start(node.derive(low_rank, rank_for(self.source.size, _RANK_SHARE)))
