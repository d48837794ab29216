"""The stored form of a preprocessor, apart from its arrays."""

from collections.abc import Mapping

import numpy as np
from pydantic import Field

from spdcore.data.matrices._signals import matrix_shape
from spdcore.data.matrices._source import embeds
from spdcore.data.samples import Array, SampleLayout, TrainedEpochs
from spdcore.spec import DataSettings, FormatVersion, Spec


class Record(Spec):
    format_version: FormatVersion = 3
    settings: DataSettings
    layout: SampleLayout
    shrinkage: float
    scale_range: tuple[float, float]
    groups: tuple[str, ...]
    channel_names: tuple[str, ...] = ()
    left_out: tuple[int, ...] = ()
    """Positions of the training data's channels that were no measurements, or were not chosen."""
    given_rate: float | None = None
    """Of signals that state none, before `data.epochs.resample`."""
    steps: int | None = Field(None, ge=1)
    """The median length of the training signals. Format 1 has none."""
    fewest_recentred: int | None = Field(None, ge=1)
    """Samples of a new group that it takes to centre them on themselves."""
    start: float | None = None
    """The second of a training sample's first step, from its marker. From format 3 on."""
    recorded_start: float | None = None
    """That second before any cropping. Likewise."""
    came_cut: bool | None = None
    """Whether the training data held samples, and no recordings. Likewise."""
    people: tuple[str, ...] = ()
    """The groups for which a model has personal parts."""
    person: int | None = Field(None, ge=0)
    """Whom a model that ignores groups takes every sample for: one of `people`, from 1, or 0."""

    @property
    def reads_people(self) -> bool:
        """Whether a sample's group decides which personal parts it gets."""
        return bool(self.people) and self.person is None

    @property
    def epochs(self) -> TrainedEpochs:
        epochs, rate = self.settings.epochs, self.settings.signal.sampling_rate
        came_cut = not (epochs.events or epochs.window) if self.came_cut is None else self.came_cut
        return TrainedEpochs(
            **dict(epochs),
            known_channels=self.channel_names,
            known_start=None if epochs.window else self.start,
            recorded_start=self.recorded_start,
            known_seconds=(self.steps - 1) / rate if came_cut and self.steps and rate else None,
            is_format_2=self.format_version < 3,
        )

    @property
    def width(self) -> int:
        """The training data's channels, with those `left_out`."""
        return self.layout.rows + len(self.left_out)

    @property
    def kept(self) -> list[int]:
        """Positions of the training data's other channels."""
        return [place for place in range(self.width) if place not in self.left_out]


def fit_together(record: Record, arrays: Mapping[str, Array]) -> bool:
    layout, settings = record.layout, record.settings
    if layout.kind == "signals" and settings.signal.estimator == "auto":
        return False
    channels, size = matrix_shape(settings.signal, layout)
    kept = size = size * (2 if embeds(layout, settings) else 1)
    shapes: dict[str, tuple[int, ...]] = {}
    if "basis" in arrays and arrays["basis"].ndim == 3:
        kept = arrays["basis"].shape[1]
        shapes["basis"] = (channels, kept, size)
    shapes["whiteners"] = (1 + len(record.groups), channels, kept, kept)
    if "ranges" in arrays:
        shapes["ranges"] = (3, layout.stacks, layout.rows)
    if len(record.channel_names) not in (0, layout.rows):
        return False
    if (record.person or 0) > len(record.people):
        return False
    finite = all(np.isfinite(array).all() for array in arrays.values())
    return finite and shapes == {name: array.shape for name, array in arrays.items()}
