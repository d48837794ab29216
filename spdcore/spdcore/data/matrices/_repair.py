"""Makes singular matrices positive definite, by one linear map fitted on the training part."""

from dataclasses import dataclass

import numpy as np

from spdcore.data.samples import (
    Array,
    Floats,
    counted,
    divided,
    library_of,
    listing,
    shrunk_by,
    traces,
)
from spdcore.spec import DataSettings

# A ridge of this share of the trace spends half of float32's digits on the condition number.
_RIDGE = float(np.sqrt(np.finfo(np.float32).eps))
# Singular matrices up to this share are exceptions, which get a ridge of their own.
_FEW = 0.05
# Variances this far apart come from different units, such as tesla and volts.
_MIXED_UNITS = 1e-6
_FLAT = 1e-26


@dataclass(frozen=True, eq=False)
class Repair:
    """X to B X Bᵀ, and that shrunk towards a multiple of the identity."""

    basis: Floats | None
    """B, of shape (channels, new size, n); None stands for the identity."""
    shrinkage: float

    def apply(self, matrices: Floats) -> Floats:
        if self.basis is not None:
            basis = library_of(matrices).asarray(self.basis)
            matrices = basis @ matrices @ basis.mT
        return shrunk_by(matrices, self.shrinkage) if self.shrinkage else matrices


def fit_repair(matrices: Floats, noise: float, settings: DataSettings) -> tuple[Repair, list[str]]:
    """The repair that the training `matrices` need, and a sentence for each thing that it does."""
    notices, shrinkage = [], settings.shrinkage
    basis = _unit_gains(matrices)
    if basis is not None:
        matrices = basis @ matrices @ basis
        notices.append(
            "The rows' variances are more than a million times apart, as with mixed units: "
            "each row was scaled by its typical size."
        )
    if settings.components and settings.components < matrices.shape[-1]:
        kept = _shared_range(matrices, noise, settings.components)
        matrices, basis = kept @ matrices @ kept.mT, kept if basis is None else kept @ basis
    size = matrices.shape[-1]
    ranks, noise = measure_ranks(np.linalg.eigvalsh(matrices), noise)
    singular = np.mean(ranks < size)
    if singular > _FEW:
        kept = _shared_range(matrices, noise, size)
        if kept.shape[1] >= 2 and np.mean(ranks < kept.shape[1]) <= _FEW:
            notices.append(_describe_projection(kept))
            basis = kept if basis is None else kept @ basis
        elif shrinkage is None:
            shrinkage = size * _RIDGE / (1 + size * _RIDGE)
            notices.append(
                f"{singular:.0%} of the matrices are singular (typical rank {np.median(ranks):.0f} "
                f"of {size}), as with fewer time steps than rows, or cleaning that differs by "
                f"recording. All were shrunk towards the identity with weight {shrinkage:.2g}; "
                "data.shrinkage sets another."
            )
    return Repair(basis, shrinkage or 0.0), notices


def measure_ranks(eigenvalues: Array, noise: float) -> tuple[Array, float]:
    """Each matrix's rank, and the relative eigenvalue that counted as zero.

    Negative eigenvalues show the rounding noise of data that was once stored with fewer digits.
    """
    relative = divided(eigenvalues, eigenvalues[..., -1:])
    noise = max(noise, -4 * float(np.quantile(relative[..., 0], _FEW)))
    return (relative > noise).sum(axis=-1), noise


def _unit_gains(matrices: Floats) -> Floats | None:
    variances = np.median(np.einsum("...ii->...i", matrices), axis=0)
    relative = divided(variances, variances.max(axis=-1, keepdims=True))
    relative[relative < _FLAT] = 1
    if relative.min() > _MIXED_UNITS:
        return None
    gains: Floats = np.eye(relative.shape[-1]) / np.sqrt(relative)[..., None]
    return gains


def _shared_range(matrices: Floats, noise: float, most: int) -> Floats:
    """Orthonormal rows that span the `most` strongest directions, unless every matrix lacks one."""
    mean = divided(matrices, traces(matrices)[..., None, None]).mean(axis=0)
    eigenvalues, vectors = np.linalg.eigh(mean)
    rank = max(1, (eigenvalues > noise * eigenvalues[:, -1:]).sum(axis=-1).max())
    spanning = vectors[..., -(rank := min(rank, most)) :]
    # Eigenvectors flip and turn with rounding. The basis nearest to a fixed one does not.
    fixed = np.random.default_rng(0).normal(size=(rank, mean.shape[-1]))
    left, _, right = np.linalg.svd(fixed @ spanning)
    rows: Floats = left @ right @ spanning.mT
    return rows


def _describe_projection(kept: Floats) -> str:
    rank, size = kept.shape[1:]
    dropped = np.eye(size) - kept[0].T @ kept[0]
    flat = np.flatnonzero(np.diag(dropped) > 0.999)
    if len(flat):
        cause = f"flat channels (rows {listing(flat)}, from 0)"
    elif dropped.sum() / size > 0.999:
        cause = "an average reference"
    else:
        cause = "removed ICA components, or interpolated or repeated channels"
    return (
        f"The matrices have rank {rank} of {size} and share their null space; the likely cause is "
        f"{cause}. {counted(size - rank, 'direction was', 'directions were')} projected out, "
        f"which leaves {rank}×{rank} matrices."
    )
