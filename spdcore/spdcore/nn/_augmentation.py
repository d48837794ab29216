"""Random changes to signals that should leave their labels alone."""

import torch
from torch import Tensor

from spdcore.spec import Augmentation


def augmented(signals: Tensor, amounts: Augmentation) -> Tensor:
    """For signals (batch, channels, steps) that are standardised by channel."""
    batch, channels, steps = signals.shape

    def normal(spread: float, count: int = 1) -> Tensor:
        return spread * torch.randn(batch, count, 1).to(signals)

    def uniform(reach: float) -> Tensor:
        return reach * (2 * torch.rand(batch, 1, 1) - 1)

    if amounts.shift or amounts.stretch:
        middle = (steps - 1) / 2
        times = (torch.arange(steps) - middle) * uniform(amounts.stretch).exp()
        # Interpolation would mute the fastest frequencies in training only.
        places = (times + middle + uniform(amounts.shift * steps)).round().clamp(0, steps - 1)
        signals = signals.gather(2, places.long().to(signals.device).expand(-1, channels, -1))
    if amounts.slide and channels > 1:
        signals = signals + normal(amounts.slide) * torch.gradient(signals, dim=1)[0]
    gains = (normal(amounts.gain) + normal(amounts.channel_gain, channels)).exp()
    gains = gains * (torch.rand(batch, channels, 1) >= amounts.dropout).to(gains)
    spreads = signals.mean(2, keepdim=True).std(0, correction=0)
    return torch.addcmul(spreads * normal(amounts.offset, channels), signals, gains)
