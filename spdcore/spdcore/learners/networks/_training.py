"""One network's training, in a form that another process can take with it."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray

from spdcore.data import Rows
from spdcore.errors import NumericalError
from spdcore.learners._candidate import Candidate
from spdcore.learners._problem import Problem
from spdcore.learners._vectors import in_part
from spdcore.learners.networks._describe import describe
from spdcore.learners.networks._sharing import Table
from spdcore.models import (
    DerivedNetwork,
    FedNetwork,
    Member,
    Network,
    PlainShape,
    class_scores,
    resize,
    with_domains,
)
from spdcore.running import Heartbeat, Monitor
from spdcore.search import Shape, count_parameters
from spdcore.spec import Architecture, ChosenView, Settings
from spdcore.training import Precision, Samples, Subset, fit, require_room, seeded
from spdcore.views import Band, FittedView, Front

_MOST_FED_VALUES = 2**28


@dataclass(frozen=True, eq=False)
class StoredSamples:
    """Plain matrices; or with `domains`, the signals or views that a `FedNetwork` reads."""

    tables: Sequence[Table]
    labels: Rows
    domains: Rows | None

    def __len__(self) -> int:
        return len(self.labels)

    def matrices(self, rows: Rows) -> NDArray[np.floating]:
        if self.domains is None:
            return self.tables[0][rows]
        columns = [torch.from_numpy(table[rows]) for table in self.tables]
        return with_domains(columns, self.domains[rows]).numpy()


@dataclass(frozen=True, eq=False)
class Blueprint:
    """An architecture, with what its layers must know of the data in one fold or the final fit."""

    architecture: Architecture
    shape: PlainShape
    front: Front | None = None
    """For filters or stems."""
    views: Sequence[FittedView] = ()
    bands: Sequence[Band] = ()
    domains: int = 1

    @classmethod
    def of(cls, architecture: Architecture, problem: Problem, part: int = -1) -> Self:
        on_channels = problem.of_part(part)
        if not (entry := architecture.stems or architecture.filters):
            if on_channels.shape != problem.shape:  # Its channels may have another rank.
                architecture = resize(architecture, on_channels.data.matrix_size)
            return cls(architecture, on_channels.shape)
        views = [in_part(problem.vectors(view, lambda: None).fits, part)[0] for view in entry.views]
        bands = [band for fitted in views for band in fitted.view.bands(fitted.state)]
        views, domains = views if architecture.stems else [], problem.data.preprocessor.domains
        return cls(architecture, problem.shape, on_channels.inputs.front, views, bands, domains)

    def network(self) -> Network:
        if self.front is None:
            return DerivedNetwork(self.architecture, *self.shape)
        return FedNetwork(
            self.architecture, self.shape[1], self.front, self.views, self.domains, self.bands
        )


def suits(architecture: Architecture, problem: Problem) -> bool:
    """Whether the data can feed its filters or stems, if it has any."""
    entry = architecture.stems or architecture.filters
    views: Sequence[ChosenView] = entry.views if entry else ()
    if architecture.filters and not (
        problem.has_signals
        and len(problem.samples) * problem.inputs.values_each <= _MOST_FED_VALUES
    ):
        return False
    return all(map(problem.suits, views))


def network_parameters(architecture: Architecture, problem: Problem) -> int:
    """Raises `LimitError` for a network that is too large to train."""
    blueprint, (size, _, channels) = Blueprint.of(architecture, problem), problem.shape
    if blueprint.front is None:
        source, samples = Shape(channels, size), len(problem.fitted)
        require_room(architecture.layers, source, samples, problem.settings, searching=False)
    with seeded(0):
        return count_parameters(blueprint.network())


@dataclass(frozen=True, eq=False)
class Training:
    blueprint: Blueprint
    settings: Settings
    condition: float
    samples: Samples
    rows: Rows
    held_out: Rows | None
    """Those of a fold. Without any, the network is a final model."""

    def run(self, monitor: Monitor, deadline: float, **options: Any) -> dict[str, Any]:
        """Trains fresh weights. Gives a packed `candidate` or a fold's `scores`, and some facts."""
        architecture, settings, samples = self.blueprint.architecture, self.settings, self.samples
        if (recipe := architecture.recipe) is not None:
            # Similar networks that started alike would make the same mistakes, and a poor ensemble.
            design = architecture.model_dump_json(
                include={"cells": True, "network": True, "recipe": {"train"}}
            )
            settings = settings.model_copy(
                update={"seed": zlib.crc32(design.encode(), settings.seed)}
            )
        precision = Precision(settings, self.condition, monitor.journal.notice)
        with seeded(settings.seed):
            network, schedule = (
                self.blueprint.network(),
                recipe.train if recipe else settings.training,
            )
            training = Subset(samples, self.rows)
            loop = fit(
                network,
                training,
                schedule,
                settings,
                precision,
                monitor,
                deadline=deadline,
                **options,
            )
        network.eval()
        if isinstance(network, FedNetwork) and isinstance(samples, StoredSamples):
            assert samples.domains is not None
            network = network.meeting(
                lambda rows: torch.from_numpy(samples.matrices(rows)), samples.domains, kept=0
            )
        facts = {"seconds": loop.seconds, "was_cut": loop.progress < 1}
        if self.held_out is not None:
            scores = precision.attempt(
                network, class_scores, network, Subset(samples, self.held_out)
            )
            if not np.isfinite(scores).all():
                raise NumericalError("a network's scores are not finite")
            return facts | {"scores": scores}
        size, _, channels = self.blueprint.shape
        description, members = describe(architecture, size, channels), [Member(network)]
        final = Candidate(
            "",
            "network",
            description,
            architecture,
            members,
            None,
            loop.seconds,
            loop.was_cut_short,
            precision.name,
        )
        return facts | {"candidate": final.packed()}

    def __call__(self, seconds: float, pulse: Heartbeat) -> dict[str, Any] | None:
        """`run` without reports, for a pool. None if the network diverges."""

        def never_stop() -> bool:
            pulse()  # which raises if the run is cancelled
            return False

        try:
            return self.run(Monitor(should_stop=never_stop), seconds)
        except NumericalError:
            return None
