"""The size of matrix, and the care with its means, that a run has the time for."""

import numpy as np

from spdcore.data.matrices._source import RawMatrices
from spdcore.spec import DataSettings

# What every run does to each sample: whiten, bound, take logarithms and score. Per n³, and for a
# projection per n²k. The pace is that of one core.
_WHOLE, _PROJECTION, _OPERATIONS_PER_SECOND = 28, 12, 1.7e10
# A smaller size saves little, and a projection to nearly the same size costs more than it saves.
_SMALLEST, _LARGEST_SHARE = 32, 0.7


# A step towards a mean takes so long for a matrix of 64×64, and grows with this power of its size.
_STEP_SECONDS, _STEP_POWER = 1e-3, 1.7
# The plain matrices of signals serve little but the baselines.
_MEANS_SHARE = {"matrices": 0.4, "signals": 0.2}


def affordable_settings(
    source: RawMatrices, samples: int, settings: DataSettings, seconds: float
) -> tuple[DataSettings, list[str]]:
    """With what a few passes in `seconds` allow, unless the user has decided; and notices."""
    changes, notices = {}, []
    if not settings.components and (size := _affordable_size(source, samples, seconds)):
        changes["components"] = size
        notices.append(
            f"The budget is too short for matrices of {source.size}×{source.size}, so they were "
            f"projected on {size} principal axes. A longer one, or data.components, keeps more."
        )
    size = min(source.size, changes.get("components", settings.components or source.size))
    # With a mean for each group, every sample takes part in every step.
    averaged = samples if settings.recenter else len(source.probe(np.arange(samples)))
    step = averaged * source.channels * _STEP_SECONDS * (size / 64) ** _STEP_POWER
    steps = _MEANS_SHARE[source.layout.kind] * seconds / step
    if steps < settings.mean_steps and "mean_steps" not in settings.model_fields_set:
        changes["mean_steps"] = max(1, int(steps))
    return settings.model_copy(update=changes), notices


def _affordable_size(source: RawMatrices, samples: int, seconds: float) -> int | None:
    """None if the matrices can stay whole."""
    size, each = source.size, seconds * _OPERATIONS_PER_SECOND / (samples * source.channels)
    sizes = range(int(_LARGEST_SHARE * size), _SMALLEST - 1, -1)
    if _WHOLE * size**3 <= each or not sizes:
        return None
    costs = ((k, _WHOLE * k**3 + _PROJECTION * size * k * (size + k)) for k in sizes)
    return next((k for k, cost in costs if cost <= each), _SMALLEST)
