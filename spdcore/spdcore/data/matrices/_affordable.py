"""Bounds the work on large plain matrices, judged from their number and size alone."""

from dataclasses import replace

import numpy as np

from spdcore.data.matrices._source import RawMatrices

# Operations for each sample: per n³ to whiten, bound and score it, and per n²k to project it.
_WHOLE, _PROJECTION = 28, 12
# A smaller size saves little, and a projection to nearly the same size costs more than it saves.
_SMALLEST, _LARGEST_SHARE = 32, 0.7
# The plain matrices of signals serve little but the baselines, and so get less.
_MOST_OPERATIONS = {"matrices": 6e11, "signals": 3e11}
_MOST_AVERAGED_ENTRIES = {"matrices": 3e7, "signals": 4e6}
_MOST_KEPT_ENTRIES = 2**24


def economised(source: RawMatrices) -> tuple[RawMatrices, list[str]]:
    """The source with the settings `components` and `mean_steps` filled in, and notices."""
    settings, samples = source.settings, len(source.rows)
    size, notices = settings.components or _affordable_size(source, samples), []
    if size and not settings.components:
        notices.append(
            f"The matrices of {source.size}×{source.size} were projected on {size} principal "
            "axes, which bounds the work. data.components keeps more."
        )
    # With a mean for each group, every sample takes part in every step.
    averaged = samples if settings.recenter else len(source.probe(np.arange(samples)))
    entries = averaged * source.channels * min(source.size, size or source.size) ** 2
    steps = int(np.clip(_MOST_AVERAGED_ENTRIES[source.layout.kind] / entries, 1, 20))
    changes = {"components": size, "mean_steps": settings.mean_steps or steps}
    keep = source.layout.kind == "matrices" or samples * source.values_each <= _MOST_KEPT_ENTRIES
    return replace(source, settings=settings.model_copy(update=changes), keep=keep), notices


def _affordable_size(source: RawMatrices, samples: int) -> int | None:
    """None if the matrices can stay whole."""
    size, each = source.size, _MOST_OPERATIONS[source.layout.kind] / (samples * source.channels)
    sizes = range(int(_LARGEST_SHARE * size), _SMALLEST - 1, -1)
    if _WHOLE * size**3 <= each or not sizes:
        return None
    costs = ((k, _WHOLE * k**3 + _PROJECTION * size * k * (size + k)) for k in sizes)
    return next((k for k, cost in costs if cost <= each), _SMALLEST)
