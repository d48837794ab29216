"""From the members' scores to a model's answers.

Only tensor operations, whose order no sample decides, so that they can be traced for export.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from spdcore.data import Preprocessor, Target
from spdcore.spec import Adaptation

# Resampling leaves a constant with errors of rounding.
_ROUNDING = 1e-13


def mixed_scores(
    by_member: Sequence[Tensor],
    weights: Sequence[float],
    classes: tuple[str, ...] = (),
    adaptation: Adaptation | None = None,
) -> Tensor:
    """(samples, outputs): the weighted sum, of which an `adaptation` takes the last members."""
    if adaptation is None:
        weighted = [weight * scores for scores, weight in zip(by_member, weights, strict=True)]
        return sum(weighted[1:], weighted[0])
    count, old = len(weights) - adaptation.members, len(classes) - len(adaptation.added)
    scores = mixed_scores(by_member[:count], weights[:count], classes[:old], adaptation.earlier)
    shown = [place for place, name in enumerate(classes) if name in adaptation.classes]
    known = scores[:, [place for place in shown if place < old]] if shown else scores
    if adaptation.added:
        # An added class ties with the best of the others, so the correction decides between them.
        scores = torch.cat([scores, *[known.amax(1, keepdim=True)] * len(adaptation.added)], 1)
    if not adaptation.members:
        return scores
    corrected = adaptation.trust * scores + mixed_scores(by_member[count:], weights[count:])
    if len(shown) == len(classes):
        return corrected
    # The new samples say nothing of other classes, so theirs only share out what they had.
    shift = known.logsumexp(1, keepdim=True) - corrected[:, shown].logsumexp(1, keepdim=True)
    is_shown = torch.tensor([name in adaptation.classes for name in classes])
    return torch.where(is_shown, corrected + shift, scores)


def answers_from(scores: Tensor, by_member: Sequence[Tensor], target: Target | None) -> Tensor:
    """Probabilities; or a regression's numbers, beside the half widths of their intervals."""
    if target is None:
        return scores.softmax(1)
    halves = torch.full_like(scores, math.nan if target.half_width is None else target.half_width)
    if target.spread is not None:
        halves = halves * target.width_factors(by_member[target.spread])
    return torch.cat([target.mean + target.scale * scores, halves], 1)


def unknown_from(strangeness: Tensor, threshold: float) -> Tensor:
    """(samples,) booleans, from the scores (samples, 1) of an `UnknownMark`'s scorer."""
    return ~(strangeness[:, 0] <= threshold)  # An overflow to NaN is unknown too.


def has_flat_channel(sample: Tensor, preprocessor: Preprocessor) -> Tensor:
    """Whether a channel of a sample (stacks, rows, columns) is flat, which in training was not."""
    if preprocessor.record.layout.kind == "signals":
        changes = (sample - sample[..., :1]).abs().amax(-1)
        is_flat = changes <= _ROUNDING * sample[..., 0].abs()
    else:
        is_flat = sample.real.diagonal(0, -2, -1) == 0
    varied = torch.tensor(preprocessor.varying_channels, dtype=torch.float32)
    return torch.where(is_flat, varied, 0.0).sum() > 0
