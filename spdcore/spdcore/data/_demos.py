"""Two small data sets that need no download."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from spdcore.data.matrices import sample_covariance
from spdcore.data.samples import Array, Dataset

_PULSE_RATE_HZ = 4000.0
_WAVELENGTH_M = 0.23
_PULSES = 120
_RETURNS_PER_DRONE = 160
_POINTS_PER_BLADE = 12


@dataclass(frozen=True)
class _Drone:
    rotors: int
    blade_length_m: float
    turns_per_second: float
    airspeed_m_s: float
    body_to_blades: float
    """The body's amplitude relative to that of all blades."""


_DRONES = {
    "fixed_wing": _Drone(1, 0.12, 150.0, airspeed_m_s=24.0, body_to_blades=2.2),
    "helicopter": _Drone(1, 0.55, 45.0, airspeed_m_s=14.0, body_to_blades=1.2),
    "multirotor": _Drone(4, 0.13, 95.0, airspeed_m_s=10.0, body_to_blades=1.2),
}


def radar() -> Dataset:
    """Simulated returns of three kinds of drone to an L-band pulse radar."""
    rng = np.random.default_rng(0)
    names = np.tile(list(_DRONES), _RETURNS_PER_DRONE)
    returns = np.array([_radar_return(_DRONES[name], rng) for name in names], np.complex64)
    return Dataset.from_arrays(returns, names, sampling_rate=_PULSE_RATE_HZ)


def _radar_return(drone: _Drone, rng: np.random.Generator) -> Array:
    """Point scatterers on the body and along the blades, each with the phase of its range."""
    time = np.arange(_PULSES) / _PULSE_RATE_HZ
    elevation = rng.uniform(0.1, 0.9)
    closing_speed = drone.airspeed_m_s * np.cos(rng.uniform(0, np.pi)) * np.cos(elevation)
    # A two-bladed rotor is one rod through its hub.
    radii = drone.blade_length_m * np.linspace(-1, 1, 2 * _POINTS_PER_BLADE)[:, None]
    blades = np.zeros(_PULSES, complex)
    for _ in range(drone.rotors):
        turns = drone.turns_per_second * rng.normal(1, 0.1) * time + rng.uniform()
        ranges = rng.uniform(0, 1) + radii * np.cos(elevation) * np.sin(2 * np.pi * turns)
        blades += _echo(ranges).sum(axis=0)
    blades /= np.sqrt(np.mean(np.abs(blades) ** 2))
    body = drone.body_to_blades * rng.lognormal(0, 0.3) * _echo(rng.uniform(0, 1, 1))
    noise = rng.uniform(0.1, 0.4) * (rng.normal(size=(_PULSES, 2)) @ [1, 1j])
    received: Array = (body + blades) * _echo(-closing_speed * time) + noise
    return received * rng.lognormal(0, 0.3)


def _echo(ranges_m: Array) -> Array:
    echo: Array = np.exp(-4j * np.pi * ranges_m / _WAVELENGTH_M)
    return echo


def digits() -> Dataset:
    """Region covariances of scikit-learn's 8×8 handwritten digits, over nine pixel features."""
    from sklearn.datasets import load_digits

    bunch = load_digits()
    ink = bunch.images / 16
    down, across = np.gradient(ink, axis=(1, 2))
    row, column = np.broadcast_to(np.indices((8, 8))[:, None] / 3.5 - 1, (2, *ink.shape))
    features = [row, column, ink, ink * row, ink * column]
    features += [np.abs(down), np.abs(across), down * across, np.gradient(down, axis=1)]
    matrices = sample_covariance(np.stack(features, axis=1).reshape(len(ink), len(features), -1))
    return Dataset.from_arrays(matrices.astype(np.float32), bunch.target)


DEMOS: dict[str, Callable[[], Dataset]] = {"radar": radar, "digits": digits}
