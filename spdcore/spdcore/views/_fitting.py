"""Fits a view and its fronts on some samples, in each fold if they read labels."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import Tensor

from spdcore.data import Rows, some_of
from spdcore.tasks import Task
from spdcore.views._batches import Batches
from spdcore.views._filters import as_real, of_length, typical_covariance
from spdcore.views._fitted import AXES, FittedView, behind_fronts, prepared
from spdcore.views._front import Inputs
from spdcore.views._tangent import MOST_AVERAGED
from spdcore.views._view import State, View

# The most samples that a view is fitted on, without and with labels, and the most values.
_MOST_FITTED, _MOST_FITTED_VALUES = {False: 128, True: 4000}, 2**24


def fit_view(
    view: View, inputs: Inputs, task: Task, parts: Sequence[Rows], stored_domains: int
) -> Iterator[tuple[FittedView, Tensor]]:
    """The view as fitted on each of `parts`, and its vectors of all samples.

    A fit reads the targets of its own part alone. What needs no targets is fitted on the last.
    The view has no operations yet: `FittedView.grown` adds those.
    """
    domains = inputs.samples.domains
    for rows, (learned, signals) in zip(parts, _fits(view, inputs, task, parts), strict=True):
        state = {name: tensor.detach().contiguous() for name, tensor in learned.items()}
        fitted = FittedView(view, inputs.front, state, torch.empty(0))
        # Matrices are worth their memory only if the means need most of them.
        is_reused = 3 * MOST_AVERAGED * (domains.max() + 1) > len(inputs)
        matrices = signals.map(fitted._matrices, keep=bool(is_reused))
        fitted = replace(fitted, whiteners=fitted._whiteners_of(matrices, [rows]))
        fitted = fitted._with_means(matrices, domains, stored_domains)
        yield (
            fitted,
            fitted._with_means(matrices, domains, domains.max() + 1)._vectors(matrices, inputs),
        )


def _fits(
    view: View, inputs: Inputs, task: Task, parts: Sequence[Rows]
) -> Iterator[tuple[State, Batches]]:
    """For each part, all that the view learns but its means, and the signals that it pools."""
    axes, is_reused = _principal_components(view, inputs, parts[-1]), len(parts) > 1
    has_solved_front = any(part.reads_labels for part in view.fronts)
    signals = inputs.batches.map(partial(prepared, view, axes), keep=has_solved_front)
    for some in [[rows] for rows in parts] if has_solved_front else [parts]:
        state = axes | _front_state(view, signals, inputs, task, some[0])
        pooled = behind_fronts(view, state, signals, inputs, is_reused)
        for learned in _states(view, pooled, inputs, task, some):
            yield state | learned, pooled


def _front_state(view: View, signals: Batches, inputs: Inputs, task: Task, rows: Rows) -> State:
    state: State = {}
    for place, part in enumerate(view.fronts):
        if part.reads_labels:
            before = view.model_copy(update={"fronts": view.fronts[:place]})
            profile = before.behind_fronts(inputs.front.record.profile)
            given = behind_fronts(before, state, signals, inputs)
            order, dense = _dense(given, rows, inputs, profile.steps, many=True)
            people = torch.from_numpy(inputs.samples.people[order])
            learned = part.fit(dense, task.targets[order], people, profile)
            state |= {f"front.{place}.{name}": tensor for name, tensor in learned.items()}
    return state


def _states(
    view: View, signals: Batches, inputs: Inputs, task: Task, parts: Sequence[Rows]
) -> list[State]:
    if type(view).fit is View.fit:
        return [{} for _ in parts]
    profile, every = (
        view.behind_fronts(inputs.front.record.profile),
        np.unique(np.concatenate(parts)),
    )
    order, dense = _dense(signals, every, inputs, profile.steps, view.reads_labels)
    dense = view._fitting_input(dense)
    states = []
    for rows in parts:
        places = torch.from_numpy(np.flatnonzero(np.isin(order, rows)))
        targets = task.targets[order[places.numpy()]] if view.reads_labels else None
        states.append(view.fit(dense.index_select(0, places), targets, profile))
    return states


def _principal_components(view: View, inputs: Inputs, rows: Rows) -> State:
    profile = inputs.front.record.profile
    splits = profile.is_complex and not view.takes_complex
    if view.takes == "matrices" or profile.channels * (1 + splits) <= view.sensors:
        return {}
    if (key := (splits, rows.tobytes())) not in inputs.principal_axes:
        _, signals = _dense(inputs.batches, rows, inputs, profile.steps, many=False)
        covariance = typical_covariance(as_real(signals) if splits else signals)
        inputs.principal_axes[key] = torch.linalg.eigh(covariance).eigenvectors.flip(1).T.float()
    return {AXES: inputs.principal_axes[key][: view.sensors].contiguous()}


def _dense(
    signals: Batches, rows: Rows, inputs: Inputs, steps: int, many: bool
) -> tuple[Rows, Tensor]:
    """The signals (samples × stacks, channels, `steps`) of some of `rows`, and the row of each."""
    most = max(32, min(_MOST_FITTED[many], _MOST_FITTED_VALUES // inputs.values_each))
    order, batches = zip(*signals.of(some_of(rows, most)), strict=True)
    dense = torch.cat([of_length(batch, steps).flatten(0, 1) for batch in batches])
    return np.concatenate(order).repeat(batches[0].shape[1]), dense
