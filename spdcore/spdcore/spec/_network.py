"""The shape of a network around its cells."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from spdcore.spec._base import Spec

CellKind = Literal["reduction", "normal"]
MeanMethod = Literal["karcher", "recursive"]
_Size = Annotated[int, Field(ge=2, le=4096)]
_Width = Annotated[int, Field(ge=1, le=64)]


class NetworkSettings(Spec):
    """The `network` part of the settings, which architecture.json also stores."""

    cells: tuple[CellKind, ...] = Field(("reduction", "normal"), min_length=1, max_length=12)
    """The sequence of cells. Cells of one kind have the same operations and their own weights."""
    nodes: int = Field(2, ge=1, le=6)
    """Inner nodes in a cell."""
    channels: tuple[_Width, ...] | None = None
    """Matrices per node, for each cell. By default 2 in a reduction cell and 4 in a normal one."""
    reduced_size: _Size | tuple[_Size, ...] | None = None
    """Matrix size after the first reduction cell, or after each. By default half, at most 30."""
    stem_sizes: tuple[_Size, ...] = Field((), max_length=8)
    """Sizes that the matrices are reduced through before the first cell, such as [70, 50]."""
    reeig_floor: float = Field(1e-4, gt=0, le=10)
    """The smallest eigenvalue that ReEig lets through, in units of the training mean."""
    mean: MeanMethod = "karcher"
    """How Frechet means of operations, edges and channels are estimated."""
    karcher_steps: int = Field(1, ge=1, le=20)
    """Steps of Karcher flow, from the arithmetic mean, in each mean and batch norm."""

    @property
    def reduced_sizes(self) -> tuple[int, ...]:
        """The sizes given for the first reduction cells, in order."""
        if isinstance(self.reduced_size, int):
            return (self.reduced_size,)
        return self.reduced_size or ()

    @model_validator(mode="after")
    def _lists_match_the_cells(self) -> Self:
        if self.channels is not None and len(self.channels) != len(self.cells):
            raise ValueError(f"channels needs one width for each of the {len(self.cells)} cells")
        if len(self.reduced_sizes) > self.cells.count("reduction"):
            raise ValueError("reduced_size lists more sizes than there are reduction cells")
        return self
