"""Covariance estimators for batches of real or complex signals of shape (..., n, time).

They take arrays or tensors.
"""

from collections.abc import Callable

from spdcore.data.samples import Array, adjoint, divided, library_of, shrunk_by, traces


def centred(signals: Array) -> Array:
    # Taking off the first value leaves a flat channel exactly zero, which the mean alone may not.
    shifted: Array = signals - signals[..., :1]
    shifted -= shifted.mean(axis=-1, keepdims=True)
    return shifted


def second_moment(signals: Array) -> Array:
    """Z Zᴴ / T, which keeps the channels' means."""
    moment: Array = signals @ adjoint(signals) / signals.shape[-1]
    return moment


def sample_covariance(signals: Array) -> Array:
    """Z Zᴴ / (T − 1) of the centred rows."""
    steps = signals.shape[-1]
    covariance: Array = second_moment(centred(signals)) * (steps / (steps - 1))
    return covariance


def correlation(signals: Array) -> Array:
    """Pearson's correlation. A flat channel gets a row of zeros."""
    covariance = sample_covariance(signals)
    deviation = library_of(signals).einsum("...ii->...i", covariance).real ** 0.5
    return divided(covariance, deviation[..., :, None] * deviation[..., None, :])


def ledoit_wolf(signals: Array) -> Array:
    """Shrinkage towards a multiple of the identity by Ledoit and Wolf's weight."""
    signals = centred(signals)
    size, steps = signals.shape[-2:]
    covariance = second_moment(signals)
    squares = _sum_of_squares(covariance)
    fourth_moment = ((abs(signals) ** 2).sum(axis=-2) ** 2).mean(axis=-1)
    distance = squares - traces(covariance) ** 2 / size
    return shrunk_by(covariance, divided((fourth_moment - squares) / steps, distance).clip(0, 1))


def oas(signals: Array) -> Array:
    """Oracle approximating shrinkage, in the form that scikit-learn uses."""
    size, steps = signals.shape[-2:]
    covariance = second_moment(centred(signals))
    squares, trace = _sum_of_squares(covariance), traces(covariance)
    weight = divided(squares + trace**2, (steps + 1) * (squares - trace**2 / size))
    return shrunk_by(covariance, weight.clip(0, 1))


def _sum_of_squares(matrices: Array) -> Array:
    total: Array = (abs(matrices) ** 2).sum(axis=(-2, -1))
    return total


ESTIMATORS: dict[str, Callable[[Array], Array]] = {
    "sample": sample_covariance,
    "ledoit_wolf": ledoit_wolf,
    "oas": oas,
    "second_moment": second_moment,
    "correlation": correlation,
}
