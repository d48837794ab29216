"""What LESS and IED say about wrong options and doubtful answers."""

import warnings
from collections.abc import Collection

from torch import Tensor

from spdcore.errors import NonUniqueWarning, NotConvergedError


def require_choice(option: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise ValueError(f"{option} must be one of {', '.join(choices)}, not {value!r}")


def require_stopping_rule(tolerance: float, max_steps: int) -> None:
    if not 0 <= tolerance < 1:
        raise ValueError(f"tolerance is relative, from 0 to below 1, not {tolerance}")
    if max_steps < 1:
        raise ValueError(f"max_steps must be at least 1, not {max_steps}")


def require_converged(converged: Tensor, steps: Tensor, solver: str, max_steps: int) -> None:
    if converged.all():
        return
    taken = int(steps[~converged][0])
    cause = (
        f"it used all {taken} steps. Raise max_steps or tolerance, or use"
        if taken == max_steps
        else f"it came to rest after {taken} steps, short of the optimum. Use"
    )
    raise NotConvergedError(
        f"the solver {solver!r} did not converge on {_failures(converged)}: {cause} solver='exact'"
    )


def warn_unless_unique(unique: Tensor, cause: str) -> None:
    if not unique.all():
        message = f"the solution is not unique for {_failures(unique)}: {cause}"
        warnings.warn(message, NonUniqueWarning, stacklevel=3)


def _failures(good: Tensor) -> str:
    first, *others = good.flatten().logical_not().nonzero()[:, 0].tolist()
    return f"problem {first} of the batch" + (f" and {len(others)} more" if others else "")
