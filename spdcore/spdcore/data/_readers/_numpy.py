"""NumPy's .npy and .npz files."""

from pathlib import Path
from typing import Any

import numpy as np

from spdcore.data._dataset import Dataset


def write_npz(dataset: Dataset, path: str | Path) -> None:
    """Save a data set so that `read_dataset` gives it back."""
    names = ("X", "y", "groups", "split", "sampling_rate")
    arrays: dict[str, Any] = {name: getattr(dataset, name) for name in names}
    with Path(path).open("wb") as file:
        np.savez(file, **{name: value for name, value in arrays.items() if value is not None})
