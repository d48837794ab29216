"""Everything that was fitted on the training data, as a model stores it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Self

import numpy as np
from pydantic import ValidationError

from spdcore.data.checking import describe_faults, find_faults, rows_without
from spdcore.data.matrices._centres import Centres
from spdcore.data.matrices._originals import Originals
from spdcore.data.matrices._repair import Repair, fit_repair
from spdcore.data.matrices._signals import matrix_shape, shortest_length, with_rate
from spdcore.data.matrices._source import RawMatrices, check_size, make_source
from spdcore.data.matrices._whitened import WhitenedMatrices
from spdcore.data.samples import (
    Array,
    Dataset,
    Floats,
    Rows,
    SampleLayout,
    counted,
    listing,
    match_layout,
    with_channels,
)
from spdcore.errors import DataError, ModelFileError
from spdcore.spec import DataSettings, Spec, explain

# A slip between milli and whole units, a factor of 1000, lands beyond this for most data.
_FAR_OFF = 30.0


class _Record(Spec):
    """The stored form, apart from the arrays."""

    format_version: Literal[1] = 1
    settings: DataSettings
    layout: SampleLayout
    shrinkage: float
    scale_range: tuple[float, float]
    groups: tuple[str, ...]
    channel_names: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Transformed:
    """New data, ready for the model."""

    indices: Rows
    """The rows of the input that are usable."""
    samples: int
    """Samples in the input. Only the model can tell one signal of 8 channels from 8 signals."""
    notices: tuple[str, ...]
    _matrices: WhitenedMatrices = field(repr=False)

    def __len__(self) -> int:
        return len(self.indices)

    def matrices(self, rows: Array) -> Floats:
        """SPD matrices (len(rows), channels, n, n) in float64. `rows` count within `indices`."""
        return self._matrices.matrices(self.indices[rows])

    @property
    def _originals(self) -> Originals:
        return self._matrices.originals(self.indices)


@dataclass(frozen=True, eq=False)
class Preprocessor:
    """Treats new data as the training data was treated. `prepare` makes one."""

    _record: _Record
    _repair: Repair = field(repr=False)
    _centres: Centres = field(repr=False)

    @property
    def settings(self) -> DataSettings:
        """The settings to read new files with."""
        settings = self._record.settings
        stacks = "samples" if self._record.layout.stacks == 1 else "channels"
        read = settings.read.model_copy(update={"strict": False, "stacks": stacks})
        return settings.model_copy(update={"read": read})

    @property
    def _shape(self) -> tuple[int, int]:
        """Matrices per sample, and their size."""
        _, channels, size, _ = self._centres.whiteners.shape
        return channels, size

    @property
    def _domains(self) -> int:
        """The means that it stores."""
        return len(self._centres.whiteners)

    def transform(self, dataset: Dataset) -> Transformed:
        """Labels are not read. Unless groups are recentred, no sample affects another."""
        settings, trained = self._record.settings, self._record.layout
        dataset = with_channels(dataset, self._record.channel_names)
        X, layout = match_layout(dataset, trained)
        if layout.is_complex and not trained.is_complex and not settings.real_part:
            raise DataError("the data is complex, but the model was trained on real data")
        if layout.kind == "signals":
            with_rate(settings.signal, dataset.sampling_rate)
        check_size(len(X), layout, settings, dataset._origin.limits)
        faults = find_faults(X, layout, shortest_length(settings.signal), dataset._origin)
        sources = dataset._origin.sources if len(X) == len(dataset) else None
        notices = [
            *(dataset._origin.notes if X is dataset.X else ()),
            *describe_faults(faults, sources),
        ]
        rows = rows_without(faults, len(X))
        if not len(rows):
            raise DataError(f"no sample is usable. {' '.join(notices)}")
        source = make_source(X, rows, layout, settings, embeds(trained, settings))
        whitened, _, remarks = self._whitened(source, [rows], dataset.groups)
        return Transformed(rows, len(X), (*notices, *remarks), whitened)

    def _whitened(
        self, source: RawMatrices, parts: Sequence[Rows], groups: Array | None
    ) -> tuple[WhitenedMatrices, list[float], list[str]]:
        """The parts' matrices, each part's largest condition number, and notices."""
        settings = self._record.settings
        whiteners, choice, notices = self._centres.assign(
            source, self._repair, parts, groups, settings
        )
        whitened = WhitenedMatrices(source, self._repair, whiteners, choice)
        surveys = [whitened.limit_condition(rows, settings.max_condition) for rows in parts]
        if len(ridged := np.sort(np.concatenate([survey.ridged for survey in surveys]))):
            notices.append(
                f"{counted(len(ridged), 'sample')} ({listing(ridged)}) had a condition number "
                f"above data.max_condition, {settings.max_condition:g}, and got a small ridge."
            )
        notices += self._scale_notices(source.scales(np.concatenate(parts)))
        return whitened, [survey.condition for survey in surveys], notices

    def _scale_notices(self, scales: Floats) -> list[str]:
        low, high = self._record.scale_range
        far = scales[(scales < low / _FAR_OFF) | (scales > high * _FAR_OFF)]
        if not len(far):
            return []
        return [
            f"{counted(len(far), 'sample is', 'samples are')} far off the training scale: a mean "
            f"eigenvalue of about {np.median(far):.2g}, where training had {low:.2g} to "
            f"{high:.2g}. Check the units."
        ]

    def state(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """A JSON value and named arrays, from which `from_state` builds an equal preprocessor."""
        arrays = {"whiteners": self._centres.whiteners}
        if self._repair.basis is not None:
            arrays["basis"] = self._repair.basis
        contiguous = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
        return self._record.model_dump(mode="json"), contiguous

    @classmethod
    def from_state(cls, json: Mapping[str, Any], arrays: Mapping[str, Array]) -> Self:
        try:
            record = _Record.model_validate(json)
        except ValidationError as error:
            raise ModelFileError(f"the preprocessing cannot be read: {explain(error)}") from None
        if not _fit_together(record, arrays):
            raise ModelFileError("the preprocessing's arrays do not match its description")
        repair = Repair(arrays.get("basis"), record.shrinkage)
        return cls(record, repair, Centres(arrays["whiteners"], record.groups))


def embeds(layout: SampleLayout, settings: DataSettings) -> bool:
    return layout.is_complex and not settings.real_part


def fit_preprocessor(
    source: RawMatrices, rows: Rows, dataset: Dataset, layout: SampleLayout, settings: DataSettings
) -> tuple[Preprocessor, list[str]]:
    """Fit on the training `rows`. `settings` has no `auto` left in what concerns signals."""
    probe = source.take(source.probe(rows))
    repair, notices = fit_repair(probe, source.noise, settings.shrinkage)
    centres = Centres.fit(source, repair, rows, dataset.groups, settings)
    scales = source.scales(rows)
    record = _Record(
        settings=settings,
        layout=layout,
        shrinkage=repair.shrinkage,
        scale_range=(scales.min(), scales.max()),
        groups=centres.groups,
        channel_names=dataset._origin.channel_names,
    )
    return Preprocessor(record, repair, centres), notices


def _fit_together(record: _Record, arrays: Mapping[str, Array]) -> bool:
    layout, settings = record.layout, record.settings
    channels, size = layout.stacks, layout.rows
    if layout.kind == "signals":
        channels, size = matrix_shape(settings.signal, layout)
        if settings.signal.estimator == "auto":
            return False
    kept = size = size * (2 if embeds(layout, settings) else 1)
    shapes: dict[str, tuple[int, ...]] = {}
    if "basis" in arrays and arrays["basis"].ndim == 3:
        kept = arrays["basis"].shape[1]
        shapes["basis"] = (channels, kept, size)
    shapes["whiteners"] = (1 + len(record.groups), channels, kept, kept)
    finite = all(np.isfinite(array).all() for array in arrays.values())
    return finite and shapes == {name: array.shape for name, array in arrays.items()}
