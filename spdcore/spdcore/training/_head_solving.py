"""A linear head in closed form, so that a network is sound before its first step."""

from collections.abc import Iterator
from contextlib import ExitStack

import numpy as np
import torch
from torch import Tensor, nn

from spdcore.data import Array, Rows
from spdcore.errors import NonFiniteError
from spdcore.nn import LogLinearHead
from spdcore.running import Monitor
from spdcore.spec import Settings
from spdcore.tasks import Classification, Regression, Task
from spdcore.training._batches import Samples, batch_count
from spdcore.training._precision import Precision

_FEWEST_SAMPLES, _SAMPLES_PER_CLASS, _MOST_SAMPLES, _BATCH_SIZE = 384, 6, 1280, 64
# In units of the features' mean squared length.
_PENALTIES = torch.logspace(-3, 2, 11, dtype=torch.float64)


def solve_heads(
    network: nn.Module,
    samples: Samples,
    settings: Settings,
    precision: Precision,
    monitor: Monitor,
    deadline: float,
) -> None:
    """Sets each linear head by ridge regression on some samples, in at most half the time left."""
    if not (heads := [own for own in network.modules() if isinstance(own, LogLinearHead)]):
        return
    count = min(_MOST_SAMPLES, max(_FEWEST_SAMPLES, _SAMPLES_PER_CLASS * heads[0].classes))
    rows, halfway = torch.randperm(len(samples))[:count].numpy(), (monitor.seconds + deadline) / 2

    def batches() -> Iterator[Rows]:
        for some in np.array_split(rows, batch_count(len(rows), _BATCH_SIZE)):
            yield some
            monitor.check_stop()
            if monitor.seconds > halfway:
                return

    precision.attempt(
        network, lambda: _solve(network, heads, samples, batches(), precision, settings)
    )


@torch.no_grad()
def _solve(
    network: nn.Module,
    heads: list[LogLinearHead],
    samples: Samples,
    batches: Iterator[Rows],
    precision: Precision,
    settings: Settings,
) -> None:
    features: dict[nn.Module, list[Tensor]] = {head.linear: [] for head in heads}
    seen = []
    with ExitStack() as hooks:
        for layer in features:
            hooks.enter_context(
                layer.register_forward_pre_hook(lambda own, x: features[own].append(x[0]))
            )
        for rows in batches:
            network(precision.batch(samples, rows).matrices)
            seen.append(samples.labels[rows])
    for head in (own for own in heads if features[own.linear]):
        labels: Array = np.concatenate(seen)
        task: Task = Regression(labels)
        if labels.dtype.kind == "i":
            task = Classification(labels, head.classes, settings.class_weights)
        weight, bias = ridge_head(torch.cat(features[head.linear]).cpu(), task)
        head.linear.weight.copy_(weight)
        head.linear.bias.copy_(bias)


def ridge_head(features: Tensor, task: Task) -> tuple[Tensor, Tensor]:
    """Weight and bias. Leave-one-out scores choose the penalty, and calibrate the result."""
    centre, roots = features.mean(0), task.weights.double().sqrt()[:, None]
    points = (features - centre) * roots.to(features)
    if not (products := (points @ points.T).double()).isfinite().all():
        raise NonFiniteError("a head's input holds NaN or infinity")
    values, axes = torch.linalg.eigh(products)
    targets = roots * (task.targets - task.expected(task.prior))
    projected, unit = axes.T @ targets, values.mean().clamp_min(1e-12)
    # Centring fits an intercept, whose leverage the leave-one-out formula must count.
    intercept = roots.square() / len(task)
    attempts = []
    for penalty in unit * _PENALTIES:
        inverse = 1 / (values.clamp_min(0) + penalty)[:, None]
        coefficients = axes @ (inverse * projected)
        free = (penalty * axes.square() @ inverse - intercept).clamp_min(1e-9)
        attempts.append((penalty * coefficients / free, coefficients))
    errors, coefficients = min(attempts, key=lambda own: float(own[0].square().sum()))
    scale = task.calibrate(((targets - errors) / roots).numpy(), task.prior.numpy()).scale
    weight = scale * coefficients.T.to(points) @ points
    return weight, task.prior - weight @ centre
