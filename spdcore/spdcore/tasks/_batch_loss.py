"""The loss that networks learn by. Whole labels are classes, and others a regression's targets."""

from torch import Tensor
from torch.nn.functional import cross_entropy, huber_loss


def batch_loss(scores: Tensor, labels: Tensor, weighted_targets: Tensor | None = None) -> Tensor:
    if labels.is_floating_point():
        # Its slope is bounded, as the cross-entropy's is, so that the same step sizes hold.
        return huber_loss(scores[:, 0], labels.to(scores))
    return cross_entropy(scores, labels if weighted_targets is None else weighted_targets)


def count_correct(scores: Tensor, labels: Tensor) -> int | None:
    return None if labels.is_floating_point() else int((scores.argmax(-1) == labels).sum())
