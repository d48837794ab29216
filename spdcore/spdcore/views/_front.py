"""What comes before every view: the user's own settings, and a common scale."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np
import torch

from spdcore.data import Array, Floats, Originals, Rows, some_of, traces
from spdcore.spec import DataSettings, SignalSettings, Spec
from spdcore.views._batches import MOST_KEPT_INPUTS, Batches, Pairs, in_batches
from spdcore.views._filters import as_real, of_length
from spdcore.views._profile import Profile

_PROBE_VALUES, _FEWEST_PROBED = 2**21, 32
# Within this bound, squares and their sums stay finite in float32.
_LARGEST = 1e12


class FrontRecord(Spec):
    signal: SignalSettings
    """As the user gave them, with nothing filled in but the sampling rate."""
    real_part: bool
    shrinkage: float | None
    max_condition: float
    profile: Profile


@dataclass(frozen=True, eq=False)
class Front:
    record: FrontRecord
    offset: Floats
    scale: Floats
    """Both (stacks, channels, 1)."""

    @classmethod
    def fit(
        cls,
        samples: Originals,
        settings: DataSettings,
        rate: float | None,
        outputs: int,
        people: int = 0,
    ) -> Self:
        signal = settings.signal.model_copy(update={"sampling_rate": rate})
        each = samples.layout.stacks * samples.layout.rows * int(samples.lengths.max())
        probe = samples[
            some_of(np.arange(len(samples)), max(_FEWEST_PROBED, _PROBE_VALUES // each))
        ]
        batches = [probe.take(rows, signal) for rows in _alike(probe)]
        offset, scale = _standardisation(batches, samples.layout.kind)
        typical = samples.lengths.argsort()[len(samples) // 2, None]
        record = FrontRecord(
            signal=signal,
            **settings.model_dump(include={"real_part", "shrinkage", "max_condition"}),
            profile=_profile(
                samples.take(typical, signal), samples, settings, rate, outputs, people
            ),
        )
        return cls(record, offset, scale)

    @property
    def real_channels(self) -> int:
        """Of all stacks. A complex channel counts twice."""
        return self.scale.size * (1 + self.record.profile.is_complex)

    def inputs(self, samples: Originals, dtype: torch.dtype = torch.float32) -> "Inputs":
        return Inputs(self, samples, dtype)

    def standardised(self, samples: Originals, dtype: torch.dtype, rows: Rows) -> Pairs:
        for some in _alike(samples[rows]):
            values = np.require(samples.take(rows[some], self.record.signal), None, ["C", "W"])
            yield rows[some], self.scaled(torch.from_numpy(values), dtype)

    def flattened(self, batch: torch.Tensor) -> torch.Tensor:
        """(samples, `real_channels` × steps): the signals at their usual length."""
        return of_length(as_real(batch), self.record.profile.steps).flatten(1)

    def scaled(self, columns: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
        """Of what `Originals.take` gives."""
        batch = (columns - torch.tensor(self.offset)).div_(torch.tensor(self.scale))
        if not self.record.profile.is_complex:
            return batch.clamp_(-_LARGEST, _LARGEST).to(dtype)
        parts = torch.view_as_real(batch.to(torch.complex128)).clamp(-_LARGEST, _LARGEST)
        return torch.view_as_complex(parts.to(dtype))


@dataclass(frozen=True, eq=False)
class Inputs:
    """Samples behind a front."""

    front: Front
    samples: Originals
    dtype: torch.dtype

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, rows: Rows) -> Self:
        return replace(self, samples=self.samples[rows])

    @property
    def values_each(self) -> int:
        return self.front.scale.size * self.front.record.profile.steps

    def flattened(self) -> torch.Tensor:
        """`Front.flattened` of all samples."""
        steps = self.front.record.profile.steps
        table = torch.empty(len(self), self.front.real_channels * steps, dtype=self.dtype)
        for rows, batch in self.batches.of(np.arange(len(self))):
            table[rows] = self.front.flattened(batch)
        return table

    @cached_property
    def principal_axes(self) -> dict[object, torch.Tensor]:
        """Those that views have found so far, for the next to share."""
        return {}

    @cached_property
    def batches(self) -> Batches:
        """Of shape (samples, stacks, channels, steps)."""
        return Batches(
            partial(self.front.standardised, self.samples, self.dtype), len(self), MOST_KEPT_INPUTS
        )


def _alike(samples: Originals) -> Iterator[Rows]:
    """Batches of samples of one length."""
    lengths, layout = samples.lengths, samples.layout
    for length in np.unique(lengths):
        rows = np.flatnonzero(lengths == length)
        yield from in_batches(rows, layout.stacks * layout.rows * int(length))


def _standardisation(batches: list[Array], kind: str) -> tuple[Floats, Floats]:
    ones = np.ones((*batches[0].shape[1:3], 1))
    if kind == "matrices":
        scale = np.median(np.concatenate([traces(batch).mean(1) for batch in batches]))
        return 0 * ones, scale / ones.shape[1] * ones
    means = np.concatenate([batch.mean(-1, keepdims=True) for batch in batches])
    # A complex signal's offset has a phase, which should not matter.
    offset = 0 * ones if np.iscomplexobj(means) else means.mean(0)
    powers = [(np.abs(batch - offset) ** 2).mean(-1, keepdims=True) for batch in batches]
    spread = np.sqrt(np.concatenate(powers)).mean(0)
    is_flat = spread <= 1e-12 * np.abs(offset)
    return offset, np.where(is_flat, spread.max() or 1, spread)


def _profile(
    typical: Array,
    samples: Originals,
    settings: DataSettings,
    rate: float | None,
    outputs: int,
    people: int,
) -> Profile:
    signal = settings.signal
    passed = [(0.0, 0.5)]
    if rate and signal.window:
        rate /= signal.hop or 1
    if rate and signal.bands and not signal.window:
        passed = [(low / rate, high / rate) for low, high in signal.bands]
    given = {*settings.model_dump(exclude_defaults=True), *signal.model_dump(exclude_defaults=True)}
    return Profile(
        kind=samples.layout.kind,
        channels=typical.shape[2],
        steps=typical.shape[3],
        is_complex=np.iscomplexobj(typical),
        outputs=outputs,
        sampling_rate=rate,
        passed=passed,
        given=sorted(given - {"read", "split", "signal"}),
        people=people,
    )
