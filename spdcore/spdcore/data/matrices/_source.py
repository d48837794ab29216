"""A data set's samples before any whitening, and the matrices that they give."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from spdcore.data.matrices._repair import Repair
from spdcore.data.matrices._signals import (
    lengths_of,
    matrix_shape,
    signal_columns,
    signal_matrices,
    signal_scales,
)
from spdcore.data.samples import (
    Array,
    Floats,
    Limits,
    Rows,
    SampleLayout,
    Windows,
    dtype_of,
    enforce,
    library_of,
    resolution,
    some_of,
    widened,
)
from spdcore.machine import require_memory
from spdcore.spec import DataSettings, SignalSettings

_DOUBLE_NOISE = 1e-12
_PROBE_VALUES = 2**21
_MOST_EXPANSION, _SURELY_FITS = 32, 2**20


def embeds(layout: SampleLayout, settings: DataSettings) -> bool:
    """Whether the matrices are Hermitian, and become real ones of twice the size."""
    return layout.is_complex and not settings.real_part


def as_real_matrices(matrices: Any, embed: bool) -> Any:
    """Hermitian arrays or tensors as [[Re, −Im], [Im, Re]], or else their real parts."""
    if not embed:
        return matrices.real
    join, real, imaginary = library_of(matrices).concatenate, matrices.real, matrices.imag
    return join([join([real, -imaginary], -1), join([imaginary, real], -1)], -2)


@dataclass(frozen=True, eq=False)
class RawMatrices:
    """The samples' matrices before any repair. Those of signals are made when first read."""

    samples: Array
    rows: Rows
    """The usable samples."""
    layout: SampleLayout
    settings: DataSettings
    embed: bool
    keep: bool = True
    """If false, the matrices of signals are made each time they are read."""

    @cached_property
    def _stored(self) -> Array:
        """(samples, channels, n, n): the data set's own array, unless it holds signals."""
        if self.layout.kind == "signals":
            return signal_matrices(self.samples, self.rows, self.layout, self.settings.signal)
        return self.samples if self.samples.ndim == 4 else self.samples[:, None]

    @cached_property
    def scales(self) -> Floats:
        """Each sample's mean eigenvalue, which needs no matrices of signals."""
        if self.layout.kind == "signals":
            return signal_scales(self.samples, self.rows, self.layout, self.settings.signal)
        diagonals = np.diagonal(self._stored, axis1=-2, axis2=-1).real
        with np.errstate(all="ignore"):  # in the samples that were set aside
            means: Floats = diagonals.mean(axis=(1, 2), dtype=float)
        return means

    @property
    def noise(self) -> float:
        """The eigenvalue, relative to the largest, below which the stored digits say nothing."""
        spacing = resolution(dtype_of(self.samples))
        if self.layout.kind == "matrices":
            return max(4 * spacing, _DOUBLE_NOISE)
        # Rounding in a signal enters its matrix squared. The factor allows for offsets.
        return float(np.clip((100 * spacing) ** 2, _DOUBLE_NOISE, 1e-6))

    @property
    def channels(self) -> int:
        return matrix_shape(self.settings.signal, self.layout)[0]

    @property
    def size(self) -> int:
        return matrix_shape(self.settings.signal, self.layout)[1] * (2 if self.embed else 1)

    @property
    def values_each(self) -> int:
        return self.channels * self.size**2

    def take(self, rows: Rows) -> Floats:
        """A fresh array of real matrices."""
        batch = widened(self._stored[rows] if self.keep else self._made(rows))
        return np.ascontiguousarray(as_real_matrices(batch, self.embed))

    def _made(self, rows: Rows) -> Array:
        every: Any = self.samples
        some: Any = (
            replace(every, places=every.places[rows]) if isinstance(every, Windows) else every[rows]
        )
        return signal_matrices(some, np.arange(len(some)), self.layout, self.settings.signal)

    def probe(self, rows: Rows) -> Rows:
        """Enough of `rows` to estimate a mean or a typical rank, at a cost that has a bound."""
        return some_of(rows, min(1000, max(32, _PROBE_VALUES // self.values_each)))


@dataclass(frozen=True, eq=False)
class Originals:
    """Some samples of a source, for views to make their own matrices of."""

    source: RawMatrices
    _repair: Repair
    _indices: Rows
    domains: Rows
    """The mean that recentres each sample: 0 is that of all training data, then come the groups
    that the preprocessor stores, and then the new ones."""
    people: Rows
    """Each sample's place among the people whom a model knows, from 1; or 0."""

    @classmethod
    def of(cls, source: RawMatrices, repair: Repair) -> Self:
        """All samples of the source, in domain 0."""
        rows = np.arange(len(source.samples))
        return cls(source, repair, rows, np.zeros_like(rows), np.zeros_like(rows))

    def __len__(self) -> int:
        return len(self._indices)

    def __getitem__(self, rows: Rows) -> Self:
        indices, domains, people = self._indices[rows], self.domains[rows], self.people[rows]
        return replace(self, _indices=indices, domains=domains, people=people)

    @property
    def layout(self) -> SampleLayout:
        return self.source.layout

    @property
    def lengths(self) -> Rows:
        """Time steps in each signal, or the size of each matrix."""
        return lengths_of(self.source.samples, self.layout)[self._indices]

    def repaired(self, rows: Rows) -> Floats:
        """The plain matrices, before their whitening."""
        return self._repair.apply(self.source.take(self._indices[rows]))

    def take(self, rows: Rows, signal: SignalSettings) -> Array:
        """(len(rows), stacks, n, columns) for samples of one length.

        Signals are filtered, cut and embedded as `signal` says. Matrices are repaired.
        """
        if self.layout.kind == "matrices":
            return self.repaired(rows)
        batches = self.layout.batches(self.source.samples, self._indices[rows])
        return np.concatenate([signal_columns(batch, signal) for _, batch in batches])


def check_size(source: RawMatrices, limits: Limits | None) -> None:
    """Refuse matrices past the limits, before any is made."""
    layout, what = source.layout, "the matrices have {} rows"
    channels, size = matrix_shape(source.settings.signal, layout)
    if layout.kind == "signals":
        kept = len(source.samples) if source.keep else 1
        needed = kept * channels * size**2 * (16 if layout.is_complex else 8)
        hop = "at this data.epochs.hop " if source.settings.epochs.window else ""
        what = f"{hop}the signals' matrices"
        enforce(limits, "max_unpacked_bytes", needed, what + " would take {} bytes")
        # Finding out how much memory there is takes longer than a live answer may.
        if needed > _SURELY_FITS:
            require_memory(needed, what, "lower data.signal.delays or .segments")
        what = (
            "the signals (data.signal.time_axis says which axis is time) give matrices of {} rows"
        )
    enforce(limits, "max_matrix_size", size, what)


def check_expansion(source: RawMatrices, limits: Limits | None) -> None:
    """Refuse to train on matrices that dwarf their signals."""
    layout = source.layout
    channels, size = matrix_shape(source.settings.signal, layout)
    steps = int(lengths_of(source.samples, layout)[source.rows].sum())
    values = len(source.rows) * channels * size**2
    if (factor := values // (steps * layout.stacks * layout.rows)) > _MOST_EXPANSION:
        what = (
            f"with {channels} of {size}×{size} for each sample, the matrices are {factor} times "
            "the signals' size; lower data.signal.delays, .segments, .window or .bands. They would "
            "take {} bytes"
        )
        enforce(limits, "max_expanded_bytes", values * (16 if layout.is_complex else 8), what)
