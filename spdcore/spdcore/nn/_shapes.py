"""The check that layers make of their input."""

from torch import Tensor


def require_batch(x: Tensor, channels: int | None, size: int | None) -> None:
    """x must be (batch, channels, size, size), where None allows any number."""
    shape = x.shape
    if len(shape) != 4 or shape[1:] != (channels or shape[1], size or shape[3], size or shape[2]):
        expected = f"(batch, {channels or 'channels'}, {size or 'n'}, {size or 'n'})"
        raise ValueError(f"expected input of shape {expected}, not {tuple(shape)}")
