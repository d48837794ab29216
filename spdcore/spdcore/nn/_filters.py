"""Learned filters, and covariance pooling of their outputs."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d, pad

from spdcore.data import fast_length
from spdcore.nn._augmentation import augmented
from spdcore.spec import LearnedFilters

# Rows have a variance near 1, so this bounds the logarithm's slope.
_RIDGE = 0.03


class FilterBank(nn.Module):
    """From flattened signals (batch, channels × steps) to (batch, `channels`, `size`, `size`).

    Each matrix holds the second moments of some filters' outputs and of a row of ones, over one
    segment of time. In training the signals are augmented first.
    """

    def __init__(
        self, design: LearnedFilters, sensors: int, bands: Sequence[tuple[float, float]] = ()
    ) -> None:
        """Linear filters start from `bands`, in cycles per step, and then from octaves."""
        super().__init__()
        self._design, self._sensors = design, sensors
        self.filters: nn.Module
        if design.kind == "bands":
            self.filters = _Bands(design, sensors, bands)
        else:
            self.filters = (_Mixed if design.kind == "mixed" else _Shared)(design, sensors)
        banks = design.width + sensors if design.kind == "shared" else design.banks
        self.channels, self.size = banks * design.segments, design.rows + 1

    def forward(self, x: Tensor) -> Tensor:
        signals = x.unflatten(1, (self._sensors, -1))
        if self.training:
            signals = augmented(signals, self._design.augmentation)
        rows = pad(self.filters(signals), (0, 0, 0, 1), value=1)
        count, steps = self._design.segments, rows.shape[-1]
        width = max(1, 2 * steps // (count + 1))
        starts = (place * (steps - width) // max(1, count - 1) for place in range(count))
        pieces = (rows[..., start : start + width] for start in starts)
        moments = torch.cat(list(map(_Gram.apply, pieces)), 1) / width
        return moments + _RIDGE * torch.eye(self.size).to(moments)


class _Gram(torch.autograd.Function):
    """X Xᵀ, with one product in the backward pass where autograd takes two."""

    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        ctx.save_for_backward(x)
        return x @ x.mT

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        product: Tensor = (gradient + gradient.mT) @ ctx.saved_tensors[0]
        return product


def _convolutions(design: LearnedFilters, channels: int) -> list[nn.Module]:
    """Along the last axis of images, for which torch has faster kernels than for signals."""
    layers: list[nn.Module] = []
    for place in range(design.layers):
        stride, dilation = 1 if place else design.stride, 2**place
        taps, before = design.taps * stride, design.width if place else channels
        shape = (1, taps), (1, stride), (0, dilation * (taps // 2)), (1, dilation)
        layers += [nn.Conv2d(before, design.width, *shape, bias=False)]
        layers += [nn.BatchNorm2d(design.width), nn.GELU()]
    return layers


class _Mixed(nn.Module):
    def __init__(self, design: LearnedFilters, sensors: int) -> None:
        super().__init__()
        self._banks, rows = design.banks, design.banks * design.rows
        self.convolutions = nn.Sequential(
            *_convolutions(design, sensors),
            nn.Conv2d(design.width, rows, 1, bias=False),
            nn.BatchNorm2d(rows),
        )

    def forward(self, signals: Tensor) -> Tensor:
        images = signals[:, :, None].contiguous(memory_format=torch.channels_last)
        rows: Tensor = self.convolutions(images)[:, :, 0].unflatten(1, (self._banks, -1))
        return rows


class _Shared(nn.Module):
    def __init__(self, design: LearnedFilters, sensors: int) -> None:
        super().__init__()
        self.convolutions = nn.Sequential(*_convolutions(design, 1))
        self.across_filters = nn.Parameter(_mixing(design.rows, design.width))
        self.across_sensors = nn.Parameter(_mixing(design.rows, sensors))

    def forward(self, signals: Tensor) -> Tensor:
        outputs = self.convolutions(signals[:, None])
        by_sensor = conv2d(outputs, self.across_filters)
        by_filter = conv2d(outputs.transpose(1, 2), self.across_sensors)
        return torch.cat([by_sensor.transpose(1, 2), by_filter.transpose(1, 2)], 1)


def _mixing(rows: int, columns: int) -> Tensor:
    near_identity = torch.eye(rows, columns) + 0.1 * torch.randn(rows, columns) / math.sqrt(columns)
    return near_identity[..., None, None]


class _Bands(nn.Module):
    def __init__(
        self, design: LearnedFilters, sensors: int, bands: Sequence[tuple[float, float]]
    ) -> None:
        super().__init__()
        self._stride, banks, rows = design.stride, design.banks, design.rows
        octaves = [(0.25 / 2**place, 0.5 / 2**place) for place in range(banks - 1)]
        edges = torch.tensor([*bands, (0, 0.5 / 2 ** (banks - 1)), *octaves][:banks])[..., None]
        times = torch.arange(design.taps) - (design.taps - 1) / 2
        low_passes = 2 * edges * torch.sinc(2 * edges * times)
        taps = low_passes.diff(dim=1) * torch.hamming_window(design.taps, periodic=False)
        self.temporal = nn.Parameter(nn.functional.normalize(taps, dim=-1))
        self.spatial = nn.Parameter(torch.randn(banks * rows, sensors) / math.sqrt(sensors))
        self.norm = nn.BatchNorm2d(banks * rows, affine=False)

    def forward(self, signals: Tensor) -> Tensor:
        (banks, _, taps), steps = self.temporal.shape, signals.shape[-1]
        length = fast_length(steps + taps)
        sources = (self.spatial @ signals).unflatten(1, (banks, -1))
        spectra = torch.fft.rfft(sources, length) * torch.fft.rfft(self.temporal, length)
        passed = torch.fft.irfft(spectra, length)[..., taps // 2 : taps // 2 + steps : self._stride]
        rows: Tensor = self.norm(passed.flatten(1, 2)[:, :, None]).view(passed.shape)
        return rows
