"""The bilevel search as one phase of a run."""

from typing import NamedTuple

from spdcore.data import PreparedData
from spdcore.running import Monitor
from spdcore.search import Shape, Supernet
from spdcore.spec import NetworkSettings, Settings
from spdcore.training import Precision, require_room, search, seeded


class Searched(NamedTuple):
    supernet: Supernet
    seconds: float
    steps: int


def search_supernet(
    data: PreparedData,
    network: NetworkSettings,
    settings: Settings,
    monitor: Monitor,
    deadline: float,
) -> Searched:
    source = Shape(data.channels, data.matrix_size)
    require_room(network, source, len(data.train), settings, searching=True)
    precision = Precision(settings, data.condition, monitor.journal.notice)
    with seeded(settings.seed):
        supernet = Supernet(
            data.matrix_size,
            data.outputs,
            data.channels,
            network,
            settings.search.relaxation,
            extra_operations=settings.search.extra_operations,
        )
        if settings.max_parameters is not None:
            supernet._limit_size(settings.max_parameters)
        if not settings.search.epochs:
            return Searched(supernet, 0, 0)
        loop = search(supernet, data.train, data.val, settings, precision, monitor, deadline)
    return Searched(supernet, loop.seconds, loop.steps_done)
