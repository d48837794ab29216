"""What a network with an entry of its own is trained on, in place of the plain matrices."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray

from spdcore.data import Rows
from spdcore.learners._problem import Problem
from spdcore.learners._sharing import Table, shared_table
from spdcore.learners._vectors import ViewVectors, in_part
from spdcore.models import FedNetwork, with_domains
from spdcore.running import Pool
from spdcore.spec import Architecture
from spdcore.views import Band, FittedView, Front, Inputs


@dataclass(frozen=True, eq=False)
class FedSamples:
    tables: Sequence[Table]
    labels: Rows
    domains: Rows

    def __len__(self) -> int:
        return len(self.labels)

    def matrices(self, rows: Rows) -> NDArray[np.floating]:
        columns = [torch.from_numpy(table[rows]) for table in self.tables]
        return with_domains(columns, self.domains[rows]).numpy()


@dataclass(frozen=True, eq=False)
class Feed:
    """A part is a fold, or after those the final fit. What reads labels differs between them."""

    front: Front
    domains: Rows
    stored_domains: int
    tables: Sequence[Sequence[Table]]
    """For the signals, or for each view: one for each part, or one that serves them all."""
    fits: Sequence[Sequence[FittedView]] = ()
    """For each view, in the same parts."""
    bands: Sequence[Sequence[Band]] = ((),)
    """For linear filters to start from: for each part, or for all."""

    @classmethod
    def of_signals(
        cls, inputs: Inputs, views: Sequence[ViewVectors], stored_domains: int, pool: Pool
    ) -> Self:
        parts = range(max((len(view.fits) for view in views), default=1))
        fits = ([in_part(view.fits, part)[0] for view in views] for part in parts)
        bands = [[band for own in alike for band in own.view.bands(own.state)] for alike in fits]
        table = shared_table(inputs.flattened().numpy(), pool)
        return cls(inputs.front, inputs.samples.domains, stored_domains, [[table]], bands=bands)

    @classmethod
    def of_views(
        cls, inputs: Inputs, views: Sequence[ViewVectors], stored_domains: int, pool: Pool
    ) -> Self:
        tables = [
            [
                shared_table(fitted.unfolded(own / gain).numpy(), pool)
                for own, (fitted, gain) in zip(view.by_part, view.fits, strict=True)
            ]
            for view in views
        ]
        fits = [[fitted for fitted, _ in view.fits] for view in views]
        return cls(inputs.front, inputs.samples.domains, stored_domains, tables, fits)

    def views(self, part: int = -1) -> list[FittedView]:
        return [in_part(own, part) for own in self.fits]

    def narrowed(self, places: Sequence[int]) -> Self:
        """To some of its views."""
        tables, fits = [self.tables[k] for k in places], [self.fits[k] for k in places]
        return replace(self, tables=tables, fits=fits)

    def samples(self, problem: Problem, part: int) -> FedSamples:
        tables = [in_part(own, part) for own in self.tables]
        return FedSamples(tables, problem.samples.labels, self.domains)

    def network(self, architecture: Architecture, classes: int, part: int = -1) -> FedNetwork:
        views, bands = self.views(part), in_part(self.bands, part)
        return FedNetwork(architecture, classes, self.front, views, self.stored_domains, bands)
