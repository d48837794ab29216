"""Moves matrices to around the identity, by their mean in the affine-invariant metric."""

import numpy as np

from spdcore.cores import side_by_side
from spdcore.data.samples import Array, Floats, chunks, divided, traces

_TOLERANCE = 5e-3
_SMALLEST_EIGENVALUE = 1e-14


def fit_whitener(matrices: Floats, max_condition: float, most_steps: int = 20) -> Floats:
    """M^(−1/2) for each channel's Frechet mean M of `matrices` (samples, channels, n, n).

    Unlike the arithmetic mean, it is not ruled by the few samples of the largest scale.
    """
    scales = traces(matrices)
    matrices = divided(matrices, scales[..., None, None])
    eigenvalues, vectors = np.linalg.eigh(matrices.mean(axis=0))
    whitener = from_spectrum(floored(eigenvalues, 1 / _SMALLEST_EIGENVALUE) ** -0.5, vectors)
    for _ in range(most_steps):
        step, distance = _karcher_step(matrices, whitener, max_condition)
        whitener = step @ whitener
        if distance < _TOLERANCE:
            break
    # Only the symmetric root turns every group alike.
    _, singular_values, right = np.linalg.svd(whitener)
    # Singular samples have no mean, and the steps would magnify their null space without end.
    singular_values = np.minimum(
        singular_values, singular_values[:, -1:] / _SMALLEST_EIGENVALUE**0.5
    )
    live = scales > 0
    log_scale = divided(np.log(np.where(live, scales, 1)).sum(axis=0), live.sum(axis=0))
    return from_spectrum(singular_values * np.exp(-log_scale / 2)[:, None], right.mT)


def _karcher_step(matrices: Floats, whitener: Floats, max_condition: float) -> tuple[Floats, float]:
    """The congruence towards the mean, and the root mean square of the mean logarithm."""
    logs, logarithms = np.empty(matrices.shape[:-1]), np.empty_like(matrices)

    def fill(part: slice) -> None:
        eigenvalues, vectors = np.linalg.eigh(whitener @ matrices[part] @ whitener.mT)
        logs[part] = np.log(floored(eigenvalues, max_condition))
        logarithms[part] = from_spectrum(logs[part], vectors)

    side_by_side(fill, chunks(len(matrices), matrices[0].size))
    direction, axes = np.linalg.eigh(logarithms.mean(axis=0))
    # The cost's curvature lies between 1 and this bound, which gives a step that cannot diverge.
    half_spread = (logs[..., -1] - logs[..., 0]) / 2 + 1e-9
    curvature = (half_spread / np.tanh(half_spread)).mean(axis=0)[:, None]
    scale = direction.mean(axis=-1, keepdims=True)
    move = scale + (direction - scale) * 2 / (1 + curvature)
    return from_spectrum(np.exp(-move / 2), axes), float(
        np.sqrt((direction**2).mean(axis=-1)).max()
    )


def floored(eigenvalues: Floats, max_condition: float) -> Floats:
    largest = eigenvalues[..., -1:]
    return np.where(largest > 0, np.maximum(eigenvalues, largest / max_condition), 1.0)


def from_spectrum(eigenvalues: Floats, vectors: Floats) -> Floats:
    return (vectors * eigenvalues[..., None, :]) @ vectors.mT


def ridge_for(eigenvalues: Array, max_condition: float) -> Floats:
    """The least r for which X + r I has at most `max_condition`."""
    lowest, highest = eigenvalues[..., 0], eigenvalues[..., -1]
    ridge = np.maximum(0, (highest - max_condition * lowest) / (max_condition - 1))
    return np.where(highest > 0, ridge, 1 / max_condition - 2 * lowest)
