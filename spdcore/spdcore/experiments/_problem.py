"""What every model of a run is fitted to and judged on."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from spdcore.data import PreparedData
from spdcore.data._folds import Fold, validation_folds
from spdcore.experiments._pool import Pool
from spdcore.models._network import DerivedNetwork, blank_network
from spdcore.search._size import count_parameters
from spdcore.spec import Architecture, Settings
from spdcore.training._batches import Rows, Samples
from spdcore.training._calibration import Validation
from spdcore.training._precision import starting_dtype


@dataclass(frozen=True, eq=False)
class Problem:
    """The training and validation parts together. The test part is out of its reach."""

    samples: Samples
    fitted: Rows
    """The rows that a final model learns from."""
    validation: Validation
    settings: Settings
    size: int
    classes: int
    channels: int
    condition: float

    @classmethod
    def of(cls, data: PreparedData, settings: Settings, pool: Pool) -> Self:
        both = data.train + data.val
        fitted, folds = np.arange(len(both)), []
        if settings.train.include_validation:
            folds = validation_folds(both, settings.race.folds, settings.data.split, settings.seed)
        else:
            fitted = fitted[: len(data.train)]
        given = Fold(np.arange(len(data.train)), np.arange(len(data.train), len(both)))
        return cls(
            pool.share(both, starting_dtype(settings, data.condition)),
            fitted,
            Validation(both.labels, folds or [given], settings.class_weights),
            settings,
            data.matrix_size,
            len(data.classes),
            data.channels,
            data.condition,
        )

    @property
    def shape(self) -> tuple[int, int, int]:
        """The arguments that a classifier is built with."""
        return self.size, self.classes, self.channels

    def blank(self, architecture: Architecture) -> DerivedNetwork:
        return blank_network(architecture, *self.shape)

    def parameters(self, architecture: Architecture) -> int:
        return count_parameters(self.blank(architecture))

    def allows(self, parameters: int) -> bool:
        return parameters <= (self.settings.max_parameters or parameters)
