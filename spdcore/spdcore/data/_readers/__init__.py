"""Files to data sets."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from spdcore.data._dataset import Dataset, Origin
from spdcore.data._limits import Limits, enforce
from spdcore.errors import DataError
from spdcore.spec import DataSettings

_DEFAULTS = DataSettings()


def read_dataset(
    path: str | Path, settings: DataSettings = _DEFAULTS, limits: Limits | None = None
) -> Dataset:
    """Read a file. The limits default to those of the environment."""
    path, limits = Path(path), limits or Limits.from_environment()
    try:
        enforce(limits, "max_bytes", path.stat().st_size, "the file has {} bytes")
        with np.load(path) as file:
            extras = {key: file[key] for key in ("groups", "split", "sampling_rate") if key in file}
            dataset = Dataset.from_arrays(file["X"], file.get("y"), **extras)
    except DataError:
        raise
    except Exception:
        raise DataError(f"{path.name} is not a readable .npz file with X and y") from None
    return replace(dataset, _origin=Origin(".npz", limits=limits))
