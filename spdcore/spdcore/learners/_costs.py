"""What a network's step will cost, to within a factor of two or three, before it is built."""

from spdcore.learners._feeds import Feed
from spdcore.learners._problem import Problem
from spdcore.search import Shape, layers_of
from spdcore.spec import Architecture, LearnedFilters

# Of one core.
_OPERATIONS_PER_SECOND, _SECONDS_PER_LAYER = 4e10, 3e-4
# A product costs six operations a term with its gradients. The others are per n³ and per value.
_PRODUCT, _DECOMPOSITION, _VALUE = 6, 60, 100


def step_seconds(architecture: Architecture, problem: Problem, feed: Feed | None = None) -> float:
    source, entry = Shape(problem.channels, problem.size), []
    operations = _VALUE * source.channels * source.size**2
    if feed is not None and (stems := architecture.stems) is not None:
        source, each = (
            Shape(stems.width * len(feed.views()), stems.size),
            Shape(stems.width, stems.size),
        )
        entry = [(Shape(*view.shape), each, 1) for view in feed.views()]
        operations = _VALUE * sum(count * size**2 for (count, size), _, _ in entry)
    elif feed is not None and (filters := architecture.filters) is not None:
        source, operations = _filtered(filters, feed)
    layers = entry + layers_of(architecture.network, source, searching=False)
    for before, after, count in layers:
        mapping = _PRODUCT * before.channels * before.size**2 * after.size
        operations += count * after.channels * (mapping + _DECOMPOSITION * after.size**3)
    last = layers[-1][1] if layers else source
    operations += (
        last.channels * last.size**2 * (_DECOMPOSITION * last.size + _PRODUCT * problem.classes)
    )
    train = problem.settings.train if architecture.recipe is None else architecture.recipe.train
    batch = min(train.batch_size, len(problem.fitted))
    calls = 2 + sum(count for *_, count in layers)
    return calls * _SECONDS_PER_LAYER + batch * operations / _OPERATIONS_PER_SECOND


def _filtered(filters: LearnedFilters, feed: Feed) -> tuple[Shape, int]:
    """The matrices that the filters make, and the operations for one sample."""
    sensors, steps = feed.front.real_channels, feed.front.record.profile.steps
    banks, columns, width = filters.banks, steps // filters.stride, filters.width
    later = (filters.layers - 1) * width * columns
    if filters.kind == "bands":
        operations = banks * filters.rows * steps * (_PRODUCT * sensors + 3 * _VALUE)
    elif filters.kind == "mixed":
        operations = _PRODUCT * width * filters.taps * (sensors * steps + later)
    else:
        banks = width + sensors
        operations = (
            sensors * width * (_PRODUCT * filters.taps * (steps + later) + _VALUE * columns)
        )
    operations += _VALUE * sensors * steps + 10 * _PRODUCT * banks * filters.rows**2 * columns
    return Shape(banks * filters.segments, filters.rows + 1), operations
