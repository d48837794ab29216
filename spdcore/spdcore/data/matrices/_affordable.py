"""The size of matrix that a run has the time for."""

from spdcore.data.matrices._source import RawMatrices

# What every run does to each sample: whiten, bound, take logarithms and score. Per n³, and for a
# projection per n²k. The pace is that of one core.
_WHOLE, _PROJECTION, _OPERATIONS_PER_SECOND = 28, 12, 1.7e10
# A smaller size saves little, and a projection to nearly the same size costs more than it saves.
_SMALLEST, _LARGEST_SHARE = 32, 0.7


def affordable_size(source: RawMatrices, samples: int, seconds: float) -> int | None:
    """None if the matrices can stay whole."""
    size, each = source.size, seconds * _OPERATIONS_PER_SECOND / (samples * source.channels)
    sizes = range(int(_LARGEST_SHARE * size), _SMALLEST - 1, -1)
    if _WHOLE * size**3 <= each or not sizes:
        return None
    costs = ((k, _WHOLE * k**3 + _PROJECTION * size * k * (size + k)) for k in sizes)
    return next((k for k, cost in costs if cost <= each), _SMALLEST)
