"""The bilevel search as one phase of a run."""

from typing import NamedTuple

from spdcore.data import PreparedData
from spdcore.learners import NetworkLearner, Problem
from spdcore.nn import Stems
from spdcore.running import Monitor
from spdcore.search import JointSupernet, Shape, Supernet
from spdcore.spec import NetworkSettings, Settings
from spdcore.training import Precision, Samples, Subset, require_room, search, seeded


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
        return _searched(supernet, (data.train, data.val), settings, precision, monitor, deadline)


def search_joint_supernet(
    problem: Problem, shape: NetworkLearner, monitor: Monitor, deadline: float
) -> Searched:
    """Over the stems, the cells and the heads of a network like `shape`, on the first fold."""
    settings, feed, stems = problem.settings, shape.feed, shape.architecture.stems
    assert feed is not None
    assert stems is not None
    samples, (train, val) = feed.samples(problem, 0), problem.validation.folds[0]
    with seeded(settings.seed):
        supernet = JointSupernet(
            Stems([view.shape for view in feed.views(0)], stems.width, stems.size),
            [view.name for view in stems.views],
            list(dict.fromkeys(settings.race.heads)),
            problem.classes,
            shape.architecture.network,
            settings.search,
        )
        parts = Subset(samples, train), Subset(samples, val)
        precision = Precision(settings, 1, monitor.journal.notice)
        return _searched(supernet, parts, settings, precision, monitor, deadline)


def _searched(
    supernet: Supernet,
    parts: tuple[Samples, Samples],
    settings: Settings,
    precision: Precision,
    monitor: Monitor,
    deadline: float,
) -> Searched:
    if not settings.search.epochs:
        return Searched(supernet, 0, 0)
    loop = search(supernet, *parts, settings, precision, monitor, deadline)
    return Searched(supernet, loop.seconds, loop.steps_done)
