"""A data set's matrices before any repair, as real matrices."""

from dataclasses import dataclass

import numpy as np

from spdcore.data.matrices._signals import matrix_shape, signal_matrices
from spdcore.data.samples import (
    Array,
    Floats,
    Limits,
    Rows,
    SampleLayout,
    chunks,
    dtype_of,
    enforce,
    resolution,
    some_of,
    widened,
)
from spdcore.machine import require_memory
from spdcore.spec import DataSettings, SignalSettings

_DOUBLE_NOISE = 1e-12
_PROBE_VALUES = 2**21
_MOST_EXPANSION, _SURELY_FITS = 32, 2**20


@dataclass(frozen=True, eq=False)
class RawMatrices:
    """`stored` is (samples, channels, n, n): the data set's own array, unless it holds signals."""

    stored: Array
    embed: bool
    noise: float
    """The eigenvalue, relative to the largest, below which the stored digits say nothing."""
    samples: Array
    """What the matrices were made of."""
    layout: SampleLayout

    @property
    def channels(self) -> int:
        return int(self.stored.shape[1])

    @property
    def size(self) -> int:
        return int(self.stored.shape[-1]) * (2 if self.embed else 1)

    @property
    def values_each(self) -> int:
        return self.channels * self.size**2

    def take(self, rows: Rows) -> Floats:
        """A fresh array. A Hermitian matrix becomes [[Re, −Im], [Im, Re]], or its real part."""
        batch = widened(self.stored[rows])
        if not self.embed:
            return np.ascontiguousarray(batch.real)
        return np.block([[batch.real, -batch.imag], [batch.imag, batch.real]])

    def scales(self, rows: Rows) -> Floats:
        """Each sample's mean eigenvalue."""
        diagonals = np.diagonal(self.stored, axis1=-2, axis2=-1).real
        parts = chunks(len(rows), diagonals[0].size)
        return np.concatenate([widened(diagonals[rows[part]]).mean(axis=(1, 2)) for part in parts])

    def probe(self, rows: Rows) -> Rows:
        """Enough of `rows` to estimate a mean or a typical rank, at a cost that has a bound."""
        return some_of(rows, min(1000, max(32, _PROBE_VALUES // self.values_each)))


def check_size(count: int, layout: SampleLayout, settings: DataSettings, limits: Limits) -> None:
    """Refuse matrices past the limits, before any is made."""
    size = layout.rows
    if layout.kind == "signals":
        channels, size = matrix_shape(settings.signal, layout)
        needed = count * channels * size**2 * (16 if layout.is_complex else 8)
        enforce(limits, "max_unpacked_bytes", needed, "the signals' matrices would take {} bytes")
        # Finding out how much memory there is takes longer than a live answer may.
        if needed > _SURELY_FITS:
            require_memory(needed, "the signals' matrices", "lower data.signal.delays or .segments")
    what = "the matrices have {} rows"
    if layout.kind == "signals":
        what = (
            "the signals (data.signal.time_axis says which axis is time) give matrices of {} rows"
        )
    enforce(limits, "max_matrix_size", size, what)


def check_expansion(
    count: int, steps: int, layout: SampleLayout, signal: SignalSettings, limits: Limits
) -> None:
    """Refuse to train on matrices that dwarf their `count` signals, of `steps` steps in all."""
    channels, size = matrix_shape(signal, layout)
    values = count * channels * size**2
    if (factor := values // (steps * layout.stacks * layout.rows)) > _MOST_EXPANSION:
        what = (
            f"with {channels} of {size}×{size} for each sample, the matrices are {factor} times "
            "the signals' size; lower data.signal.delays, .segments, .window or .bands. They would "
            "take {} bytes"
        )
        enforce(limits, "max_expanded_bytes", values * (16 if layout.is_complex else 8), what)


def make_source(
    X: Array, rows: Rows, layout: SampleLayout, settings: DataSettings, embed: bool
) -> RawMatrices:
    """The matrices of the usable `rows`."""
    spacing = resolution(dtype_of(X))
    if layout.kind == "matrices":
        stored = X if X.ndim == 4 else X[:, None]
        return RawMatrices(stored, embed, max(4 * spacing, _DOUBLE_NOISE), X, layout)
    # Rounding in a signal enters its matrix squared. The factor allows for offsets in the signal.
    noise = np.clip((100 * spacing) ** 2, _DOUBLE_NOISE, 1e-6)
    return RawMatrices(
        signal_matrices(X, rows, layout, settings.signal), embed, float(noise), X, layout
    )
