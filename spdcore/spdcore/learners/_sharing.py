"""Matrices in a form that a pool's processes can take with them."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from spdcore.data import Rows
from spdcore.errors import SpdnasError
from spdcore.models import bounded_batches
from spdcore.running import Pool
from spdcore.training import Samples


@dataclass(frozen=True, eq=False)
class _OnDisk:
    """All processes read them through the system's cache."""

    path: Path
    shape: tuple[int, ...]
    labels: Rows
    _domains: Rows

    def __len__(self) -> int:
        return len(self.labels)

    def __reduce__(self) -> tuple[type[Self], tuple[object, ...]]:
        """Without the map, which would be sent as a copy of the file."""
        return type(self), (self.path, self.shape, self.labels, self._domains)

    @cached_property
    def _mapped(self) -> NDArray[Any]:
        return np.memmap(self.path, np.float64, "r", shape=self.shape)

    def matrices(self, rows: Rows) -> NDArray[np.floating]:
        return np.asarray(self._mapped[rows])


def shared(samples: Samples, pool: Pool) -> Samples:
    """Unrounded, so that the number of processes changes no result."""
    if pool.folder is None:
        return samples
    path = pool.folder / "matrices"
    try:
        with path.open("xb") as file:
            for _, batch in bounded_batches(samples):
                file.write(batch.numpy().tobytes())
    except OSError as error:
        raise SpdnasError(
            f"The temporary folder cannot take the data ({error.strerror}); TMPDIR moves it."
        ) from error
    shape = len(samples), *batch.shape[1:]
    return _OnDisk(path, shape, samples.labels, samples._domains)
