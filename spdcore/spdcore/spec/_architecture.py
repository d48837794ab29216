"""architecture.json: a search's design, without anything that was fitted."""

from pathlib import Path
from typing import Self

from pydantic import Field, ValidationError, model_validator

from spdcore.errors import SettingsError
from spdcore.spec._base import FormatVersion, Spec, explain
from spdcore.spec._data_settings import SignalSettings
from spdcore.spec._entries import LearnedFilters, ViewStems
from spdcore.spec._network import CellKind, FamilyName, NetworkSettings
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
    """Enough to rebuild a network, and a model over views, on other data."""

    format_version: FormatVersion = 2
    cells: dict[CellKind, Cell]
    """For each kind of cell, its inner nodes; for each node, its edges."""
    network: NetworkSettings = NetworkSettings()
    matrix_size: int | None = Field(None, ge=1)
    """The input size that the sizes in `network` refer to. On other input they scale with it."""
    recipe: Recipe | None = None
    views: tuple[ChosenView, ...] = Field((), max_length=64)
    """The views that a search on signals chose, the heaviest first."""
    learner: ChosenLearner | None = None
    signal: SignalSettings | None = None
    """The `data.signal` settings that the user gave, which came before any view or filter."""
    filters: LearnedFilters | None = None
    stems: ViewStems | None = None
    """With either, the network reads their matrices in place of the plain ones."""
    domain_norm: bool = False
    """Those matrices are recentred by subject or session, where `data.recenter` allows it."""

    @model_validator(mode="after")
    def _has_one_entry(self) -> Self:
        if self.filters and self.stems:
            raise ValueError("give filters or stems, not both")
        if self.domain_norm and not (self.filters or self.stems):
            raise ValueError("domain_norm needs filters or stems")
        return self

    @model_validator(mode="after")
    def _views_have_a_learner(self) -> Self:
        if bool(self.views) != (self.learner is not None):
            raise ValueError("give both views and learner, or neither")
        if self.views and not any(view.weight for view in self.views):
            raise ValueError("one of the views needs a weight above 0")
        return self

    @model_validator(mode="after")
    def _cells_are_buildable(self) -> Self:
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


def amended(architecture: Architecture, given: NetworkSettings) -> Architecture:
    """With those keys of `given` that were set."""
    fields = architecture.model_dump()
    fields["network"] |= given.model_dump(exclude_unset=True)
    try:
        return Architecture.model_validate(fields)
    except ValidationError as error:
        raise SettingsError(f"The settings do not fit the architecture: {explain(error)}") from None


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
