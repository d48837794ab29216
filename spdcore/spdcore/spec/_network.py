"""The shape of a network around its cells."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from spdcore.spec._base import Spec
from spdcore.spec._tables import known_head

CellKind = Literal["reduction", "normal"]
FamilyName = Literal["spd", "euclidean", "manifoldnet"]
MeanMethod = Literal["karcher", "recursive", "log_euclidean"]
_Size = Annotated[int, Field(ge=2, le=4096)]
_Width = Annotated[int, Field(ge=1, le=64)]

_DEFAULT_WIDTHS = {"reduction": 2, "normal": 4}


class NetworkSettings(Spec):
    """The `network` part of the settings, which architecture.json also stores."""

    family: FamilyName = "spd"
    """For comparisons: `euclidean` is DARTS on matrix logarithms; `manifoldnet` has no cells."""
    cells: tuple[CellKind, ...] = Field(("reduction", "normal"), max_length=12)
    """The sequence of cells. Cells of one kind have the same operations and their own weights."""
    nodes: int = Field(2, ge=1, le=6)
    """Inner nodes in a cell."""
    channels: tuple[_Width, ...] | None = None
    """Matrices per node, for each cell. By default 2 in a reduction cell and 4 in a normal one."""
    reduced_size: _Size | tuple[_Size, ...] | None = None
    """Matrix size after the first reduction cell, or after each. By default half, at most 30."""
    stem_sizes: tuple[_Size, ...] = Field((), max_length=8)
    """Sizes of the plain blocks (ReEig, BiMap, batch norm) before the cells, such as [70, 50]."""
    stem_channels: tuple[_Width, ...] | None = None
    """Matrices after each plain block. By default as many as the input has."""
    full_stem: bool = True
    """Start with the paper's BiMap and batch norm at the input's size."""
    shrinkage: float = Field(0.0, ge=0, lt=1)
    """Weight a in (1 − a) X + a tr(X)/n I, on the whitened input."""
    batch_norm: Literal["mean", "dispersion", "none"] = "mean"
    """`dispersion` also scales the spread about the mean."""
    reeig_floor: float = Field(1e-4, gt=0, le=10)
    """The smallest eigenvalue that ReEig lets through, in units of the training mean."""
    mean: MeanMethod = "karcher"
    """The mean of operations, edges and channels. The first two are affine-invariant."""
    karcher_steps: int = Field(1, ge=1, le=20)
    """Steps of Karcher flow, from the arithmetic mean, in each mean and batch norm."""
    head: Annotated[str, AfterValidator(known_head)] = "log"
    """What turns the last matrices into class scores: `log`, `power`, `subspace` or `probe`."""
    head_power: float = Field(0.5, gt=0, le=1)
    """The exponent of the `power` head."""

    @property
    def cell_widths(self) -> tuple[int, ...]:
        return self.channels or tuple(_DEFAULT_WIDTHS[kind] for kind in self.cells)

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
        if self.family == "manifoldnet":
            if self.cells or min(self.stem_channels or [0]) < 2:
                raise ValueError("manifoldnet takes no cells, and stem_channels of 2 or more")
            return self
        if self.family == "euclidean" and not self.cells:
            raise ValueError("the euclidean family needs a cell")
        if self.stem_channels is not None and len(self.stem_channels) != len(self.stem_sizes):
            raise ValueError("stem_channels needs one width for each of the stem_sizes")
        if len(self.reduced_sizes) > self.cells.count("reduction"):
            raise ValueError("reduced_size lists more sizes than there are reduction cells")
        return self
