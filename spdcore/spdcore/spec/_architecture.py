"""architecture.json: a model's design, without anything that was fitted."""

from collections.abc import Mapping
from itertools import compress
from pathlib import Path
from typing import Any, Self

from pydantic import Field, ValidationError, model_validator

from spdcore.errors import SettingsError
from spdcore.spec._base import FormatVersion, Spec, explain
from spdcore.spec._data_settings import DESCRIBING_KEYS, DataSettings, SignalSettings
from spdcore.spec._entries import LearnedFilters, ViewStems
from spdcore.spec._network import CellKind, FamilyName, NetworkSettings
from spdcore.spec._settings import Settings
from spdcore.spec._tables import (
    EUCLIDEAN_OPERATIONS,
    KEEPING_OPERATIONS,
    REDUCING_OPERATIONS,
    extra_operations,
)
from spdcore.spec._training import Recipe
from spdcore.spec._views import ChosenLearner, ChosenView

CELL_INPUTS = 2


def edge_reduces(kind: CellKind, source: int) -> bool:
    """In a reduction cell, only the edges from the two inputs change the size."""
    return kind == "reduction" and source < CELL_INPUTS


def candidate_operations(
    family: FamilyName, kind: CellKind, source: int, extras: tuple[str, ...]
) -> tuple[str, ...]:
    """The operations that an edge may have, in the order of its alphas."""
    if family == "euclidean":
        return tuple(EUCLIDEAN_OPERATIONS)
    return (REDUCING_OPERATIONS if edge_reduces(kind, source) else KEEPING_OPERATIONS) + extras


class Edge(Spec):
    """One way into a node."""

    operation: str
    source: int = Field(ge=0)
    """0 and 1 are the cell's inputs, 2 is its first inner node, and so on."""


Cell = tuple[tuple[Edge, ...], ...]
"""For each inner node, the edges whose Frechet mean it is."""


class Architecture(Spec):
    """A model's views, learners and networks: all that it takes to fit it again.

    The keys from `cells` on describe the best network that was trained, if any.
    """

    format_version: FormatVersion = 3
    views: tuple[ChosenView, ...] = Field((), max_length=64)
    """Those that the learners read, the heaviest first."""
    learners: tuple[ChosenLearner, ...] = Field((), max_length=16)
    """All of the model's, the one with the largest share first."""
    learner: ChosenLearner | None = None
    """The first of `learners`. Given alone, it is the only one."""
    signal: SignalSettings | None = None
    shrinkage: float | None = Field(None, ge=0, lt=1)
    """The user's `data.signal` and `data.shrinkage`, which come before any view or filter."""
    samples: int | None = Field(None, ge=8)
    """The model learned from about so many of the training samples; null for all."""
    max_channels: int | None = Field(None, ge=1, le=4096)
    """The model reads so many channels, which are chosen anew in each fit; null for all."""
    network_share: float = Field(1.0, ge=0, le=1)
    """Of the network's scores in the model's. With 0 it is no part of the returned model."""
    other_networks: tuple["Architecture", ...] = Field((), max_length=16)
    """The further networks of an ensemble, each with its share."""
    cells: dict[CellKind, Cell] = Field(default_factory=dict)
    """For each kind of cell, its inner nodes; for each node, its edges."""
    network: NetworkSettings | None = NetworkSettings()
    """Null if no network was trained."""
    matrix_size: int | None = Field(None, ge=1)
    """The input size that the sizes in `network` refer to. On other input they scale with it."""
    recipe: Recipe | None = None
    filters: LearnedFilters | None = None
    stems: ViewStems | None = None
    """With either, the network reads their matrices in place of the plain ones."""
    domain_norm: bool = False
    """Those matrices are recentred by subject or session, where `data.recenter` allows it."""

    @property
    def layers(self) -> NetworkSettings:
        """`network`, or a `SettingsError` if there is none."""
        if self.network is None:
            raise SettingsError(
                "The architecture has no network, as its run trained none. A search on signals "
                'needs race.networks for that, such as ["plain"], and any needs the time.'
            )
        return self.network

    @model_validator(mode="before")
    @classmethod
    def _with_implied_keys(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        learners = given.get("learners") or [*filter(None, [given.get("learner")])]
        if not learners or not isinstance(learners, list | tuple):
            return given
        implied = {"network_share": 0} | ({} if given.get("cells") else {"network": None})
        return {**implied, **given, "learners": learners} | {
            "learner": given.get("learner") or learners[0]
        }

    @model_validator(mode="after")
    def _has_one_entry(self) -> Self:
        if self.filters and self.stems:
            raise ValueError("give filters or stems, not both")
        if self.domain_norm and not (self.filters or self.stems):
            raise ValueError("domain_norm needs filters or stems")
        return self

    @model_validator(mode="after")
    def _describes_a_model(self) -> Self:
        readers = [learner for learner in self.learners if learner.reads_views]
        if bool(self.views) != bool(readers):
            raise ValueError("give both views and a learner that reads them, or neither")
        for learner in readers:
            reads = learner.reads or [True] * len(self.views)
            if len(reads) != len(self.views):
                raise ValueError("a learner's reads needs true or false for each of the views")
            if not any(view.weight for view in compress(self.views, reads)):
                raise ValueError("a learner must read a view with a weight above 0")
        if self.learners and self.learner != self.learners[0]:
            raise ValueError("learner must be the first of learners; leave it out to edit those")
        if not self.learners and not (self.network and self.network_share):
            raise ValueError("give learners, or a network with a network_share above 0")
        if any(other.learners or other.other_networks for other in self.other_networks):
            raise ValueError("each of other_networks is one network")
        return self

    @model_validator(mode="after")
    def _cells_are_buildable(self) -> Self:
        if self.network is None:
            return self
        for kind in self.network.cells:
            if kind not in self.cells:
                raise ValueError(f"network.cells has a {kind} cell, which cells does not describe")
        for kind, cell in self.cells.items():
            if len(cell) != self.network.nodes:
                raise ValueError(
                    f"the {kind} cell has {len(cell)} nodes; network.nodes is {self.network.nodes}"
                )
            for node, edges in enumerate(cell, start=CELL_INPUTS):
                _check_node(self.network.family, kind, node, edges)
        return self


def _check_node(family: FamilyName, kind: CellKind, node: int, edges: tuple[Edge, ...]) -> None:
    where = f"node {node} of the {kind} cell"
    if not 1 <= len(edges) <= node:
        raise ValueError(f"{where} needs 1 to {node} edges, not {len(edges)}")
    for edge in edges:
        if edge.source >= node:
            raise ValueError(f"{where} cannot read node {edge.source}, which does not precede it")
        allowed = candidate_operations(family, kind, edge.source, extra_operations())
        if edge.operation not in allowed:
            raise ValueError(
                f"{where}: the edge from {edge.source} takes one of {', '.join(allowed)}, "
                f"not {edge.operation!r}"
            )


def amended(architecture: Architecture, changes: Mapping[str, Any]) -> Architecture:
    """With `changes` to the keys of its `network`. New cells or blocks get the usual widths."""
    network, fields = architecture.layers.model_dump(), architecture.model_dump()
    for stages, widths in (("cells", "channels"), ("stem_sizes", "stem_channels")):
        if len(changes.get(stages, network[stages])) != len(network[stages]):
            network[widths] = None
    fields["network"] = network | dict(changes)
    try:
        return Architecture.model_validate(fields)
    except ValidationError as error:
        raise SettingsError(f"The settings do not fit the architecture: {explain(error)}") from None


def check_amendments(architecture: Architecture, settings: Settings) -> None:
    """Raises the `SettingsError` with which training the architecture so would begin."""
    if architecture.network or settings.preset == "paper":
        amended(architecture, settings.network.fixed())


def _blocks(**network: object) -> Architecture:
    """Sizes are in twelfths of the input's."""
    settings = NetworkSettings.model_validate({"cells": (), "full_stem": False} | network)
    return Architecture(cells={}, network=settings, matrix_size=12)


def _cell(*nodes: list[tuple[str, int]]) -> Cell:
    return tuple(
        tuple(Edge(operation=operation, source=source) for operation, source in edges)
        for edges in nodes
    )


PUBLISHED_ARCHITECTURES = {
    "radar": Architecture(
        cells={
            "reduction": _cell([("bimap_2", 1), ("bimap_2", 0)], [("bimap_1", 1), ("bimap_2", 0)]),
            "normal": _cell([("skip", 0), ("skip", 1)], [("bimap_0", 0), ("bimap_1", 2)]),
        }
    ),
    "hdm05": Architecture(
        cells={
            "reduction": _cell([("bimap_1", 0), ("bimap_1", 1)], [("bimap_2", 0), ("bimap_1", 1)]),
            "normal": _cell([("skip", 0), ("skip", 1)], [("bimap_2", 0), ("bimap_2", 2)]),
        }
    ),
    "spdnet": _blocks(stem_sizes=(9, 6), stem_channels=(1, 1), batch_norm="none"),
    "spdnetbn": _blocks(stem_sizes=(9, 6), stem_channels=(1, 1)),
    "manifoldnet": _blocks(family="manifoldnet", stem_channels=(8, 4, 8)),
}
"""The cells that Sukthanker et al. (IJCAI 2021) found on their two data sets, and their rivals:
SPDNet (Huang and Van Gool, 2017), SPDNetBN (Brooks et al., 2019) and ManifoldNet (Chakraborty et
al., 2020).
"""


def published_architecture(name: str) -> Architecture:
    if name.lower() not in PUBLISHED_ARCHITECTURES:
        names = ", ".join(PUBLISHED_ARCHITECTURES)
        raise SettingsError(f"{name!r} is none of the published architectures ({names})")
    return PUBLISHED_ARCHITECTURES[name.lower()]


def load_architecture(name_or_path: str | Path) -> Architecture:
    """The published architecture, or the architecture.json, that `name_or_path` names."""
    if isinstance(name_or_path, str) and name_or_path.lower() in PUBLISHED_ARCHITECTURES:
        return PUBLISHED_ARCHITECTURES[name_or_path.lower()]
    try:
        return Architecture.model_validate_json(Path(name_or_path).read_text("utf-8-sig"))
    except (OSError, UnicodeDecodeError):
        raise SettingsError(
            f"{str(name_or_path)!r} is neither a readable architecture.json nor one of the "
            f"published architectures ({', '.join(PUBLISHED_ARCHITECTURES)})"
        ) from None
    except ValidationError as error:
        raise SettingsError(f"{name_or_path} is no valid architecture: {explain(error)}") from None


def data_settings_for(
    given: Architecture | None, settings: Settings
) -> tuple[DataSettings, DataSettings]:
    """Those for the plain matrices and those for the views. The architecture's fill the gaps."""
    data = settings.data
    if given is None or settings.preset != "auto":
        return data, data
    shrinkage = given.recipe.shrinkage if given.recipe else given.shrinkage
    if data.shrinkage is None:
        data = data.model_copy(update={"shrinkage": shrinkage})

    def filled(signal: SignalSettings | None) -> DataSettings:
        if signal is None or data.signal.model_dump(exclude_defaults=True, exclude=DESCRIBING_KEYS):
            return data
        return data.model_copy(
            update={
                "signal": signal.model_copy(update=data.signal.model_dump(include=DESCRIBING_KEYS))
            }
        )

    return filled((given.recipe and given.recipe.signal) or given.signal), filled(given.signal)
