"""`max_channels`: backward elimination, by the held-out loss of kernel ridge regression.

The best of many channels look good on the samples that chose them, even if all are noise. So each
validation fold chooses for itself, from its training side, and every model is validated there on
that fold's channels. The final models get the choice of all training samples.
"""

from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np
import torch

from spdcore.cores import side_by_side
from spdcore.data import Fold, Rows, on_channels, validation_folds
from spdcore.errors import SettingsError
from spdcore.learners._alphas import ViewAlphas, loss_at, view_alphas
from spdcore.learners._channel_features import BANDS, Block, ChannelFeatures
from spdcore.learners._problem import Problem
from spdcore.linalg import Triangle
from spdcore.running import Heartbeat, Monitor
from spdcore.tasks import Validation

# The solves take channels × samples³ operations, and the matrices take their entries in memory.
_MOST_SOLVING, _MOST_ENTRIES = 1e10, 2**24
_SAMPLE_RANGE, _INNER_FOLDS = (160, 1200), 3
# Each turn drops this share of the surplus channels, after so many steps on the blocks' weights.
_DROPPED_SHARE, _FIRST_STEPS, _LATER_STEPS = 1 / 3, 10, 3


def with_chosen_channels(problem: Problem, count: int | None, monitor: Monitor) -> Problem:
    """The problem on `count` of its channels, if it has more."""
    total = problem.data.preprocessor.record.layout.rows
    if count is None or count >= total:
        return problem

    def choice(rows: Rows) -> tuple[int, ...]:
        key = f"channels by {hash(tuple(rows.tolist()))}"
        work = partial(_best_channels, problem, rows, count, monitor.pulse)
        return tuple(monitor.journal.remembered(key, work))

    choices = [choice(problem.fitted), *(choice(fold.train) for fold in problem.validation.folds)]
    data, *in_folds = on_channels(problem.data, choices)
    usable = np.isin(problem.samples.indices, (data.train + data.val).indices)
    narrow = problem.within(np.flatnonzero(usable))
    if len(narrow.validation.folds) < len(in_folds):
        raise SettingsError("max_channels: a validation fold has no signal in the chosen channels")
    shared = np.mean([len({*choices[0]} & {*other}) for other in choices[1:]])
    monitor.journal.notice(
        f"The model and its baselines read {count} of the {total} channels. Each validation fold "
        f"chose for itself, and agreed on {shared:.1f} of them on average."
    )
    return replace(
        narrow,
        data=data,
        samples=narrow.samples.as_in(data),
        data_by_fold=tuple(in_folds) if len(set(choices)) > 1 else (),
    )


def _best_channels(problem: Problem, rows: Rows, count: int, pulse: Heartbeat) -> list[int]:
    """Their positions, in order. It reads no samples but these `rows`."""
    features, validation = _survey(problem, rows)
    is_dead, state = features.is_dead, None
    channels = list(range(len(is_dead)))
    while (surplus := len(channels) - count) > 0:
        pulse()
        blocks = features.blocks(channels)
        distances = [block.vectors.squared_distances() for block in blocks]
        updates = view_alphas(distances, validation, "softmax", after=state)
        *_, state = islice(updates, 1 + (_LATER_STEPS if state else _FIRST_STEPS))
        whole = Triangle.weighted_sum([found for (found,) in distances], state.weights)
        without = partial(_loss_without, blocks, whole, state, validation, pulse)
        losses = dict(zip(channels, side_by_side(without, range(len(channels))), strict=True))
        # A dead channel does less harm than one of noise, but is of no use to anyone.
        ranked = sorted(channels, key=lambda channel: (not is_dead[channel], losses[channel]))
        channels = sorted(ranked[max(1, round(_DROPPED_SHARE * surplus)) :])
    return channels


def _survey(problem: Problem, rows: Rows) -> tuple[ChannelFeatures, Validation]:
    """As many of the `rows` as the work allows, in folds that are drawn as the run's are."""
    share = len(rows) / len(problem.fitted)
    record, problem = problem.data.preprocessor.record, problem.within(rows)
    layout, settings, every = record.layout, record.settings, np.arange(len(rows))
    folds, _ = validation_folds(
        problem.samples, _INNER_FOLDS, settings.split, problem.settings.seed
    )
    problem = problem.with_folds(folds or [Fold(every, every)])
    entries = layout.stacks * layout.rows**2
    if problem.has_signals:
        entries *= (BANDS + 2) * max(1, len(settings.signal.bands))
    most = min((_MOST_SOLVING / layout.rows) ** (1 / 3), _MOST_ENTRIES / entries)
    problem = problem.within(problem.surveyed_rows(int(share * np.clip(most, *_SAMPLE_RANGE))))
    return ChannelFeatures.of(problem.samples, settings), problem.validation


def _loss_without(
    blocks: list[Block],
    whole: Triangle,
    state: ViewAlphas,
    validation: Validation,
    pulse: Heartbeat,
    place: int,
) -> float:
    """After a new fit without that channel's features. `whole` are the distances with them."""
    pulse()
    pairs = zip(blocks, state.weights, strict=True)
    lost = torch.cat([weight**0.5 * block.of_channel(place) for block, weight in pairs], 1)
    rest = Triangle.weighted_sum([whole, Triangle.of_squared_distances(lost)], [1, -1])
    weight = whole.mean() / max(rest.mean(), 1e-6)
    return loss_at([[rest]], state._replace(weights=[weight]), validation)
