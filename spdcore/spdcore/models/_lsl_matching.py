"""Which channels of a stream a model takes, and what brings them to its training data's units."""

import re
from collections.abc import Sequence

import numpy as np

from spdcore.data import (
    VOLTS,
    Floats,
    NoUsableSampleError,
    bridge,
    channel_key,
    cut_already,
    listing,
    picked_places,
    quoted,
)
from spdcore.errors import DataError
from spdcore.models._model import Model

_FAR_OFF = 30.0


def places_of(names: Sequence[str], labels: Sequence[str]) -> list[int]:
    """Where a model's channels are among a stream's."""
    keys = list(map(channel_key, labels))
    if twice := [quoted(name) for name in names if keys.count(channel_key(name)) > 1]:
        raise DataError(f"several channels are named {listing(twice)}")
    return picked_places(labels, names, "the model needs the channels")


def unit_factors(units: Sequence[str]) -> dict[str, Floats]:
    """The factors (channels, 1) to each unit that training data is likely to have had.

    A model does not know its units: readers of devices give volts, and tables keep theirs.
    """
    volts = np.array([[_in_volts(unit.lower())] for unit in units])
    factors = {"": np.ones_like(volts)}
    for name, size in (("volts", 1.0), ("microvolts", 1e-6)):
        if not np.allclose(found := np.nan_to_num(volts / size, nan=1.0), 1):
            factors[name] = found
    return factors


def _in_volts(unit: str) -> float:
    """NaN for a unit that is no voltage. MNE-LSL writes a power of ten."""
    if re.fullmatch(r"0|-\d", unit):
        return float(f"1e{unit}")
    return 1.0 if unit in ("v", "volt", "volts") else VOLTS.get(unit, VOLTS.get(f"{unit}s", np.nan))


def has_training_scale(model: Model, window: Floats, rate: float, names: Sequence[str]) -> bool:
    """Whether the model can use this window, and would not warn of its units."""
    bridge(window := window.copy(), rate)
    cut = cut_already(window[None], rate, names)
    try:
        scales = model.preprocessor.screen(cut).originals.source.scales
    except NoUsableSampleError:
        return False
    ranges = model.preprocessor.state()[1].get("ranges")
    if ranges is not None and model.preprocessor.settings.signal.estimator == "correlation":
        # Correlations have no scale, though the views beside them have.
        low, _, high = np.median(ranges, axis=(1, 2))
        return bool(low / _FAR_OFF <= np.median(window.var(axis=1)) <= high * _FAR_OFF)
    return not model.preprocessor.scale_notices(scales)
