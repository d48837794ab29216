"""The numbers behind the pictures of a data set."""

from spdcore.spec._base import Spec


class ClassOverview(Spec):
    """One class, from its drawn samples. A sample's several matrices are pooled."""

    name: str | None
    """Null for data without labels."""
    samples: int
    spectrum: tuple[tuple[float, float, float], ...]
    """The quartiles of the eigenvalue at each of `DataOverview.ranks`, before any repair, in the
    data's units. An eigenvalue below the rounding noise is raised to that noise."""
    mean: tuple[tuple[float, ...], ...]
    """The arithmetic mean of the matrices, each scaled to a mean eigenvalue of 1."""


class TangentPoint(Spec):
    """A drawn sample on the first two principal axes of the tangent space."""

    index: int
    """Its position in the data set, from 0."""
    label: str | None
    group: str | None
    x: float
    y: float


class Histogram(Spec):
    """How many values lie between each edge and the next."""

    edges: tuple[float, ...]
    counts: tuple[int, ...]


class DataOverview(Spec):
    """A look at a fixed draw of the samples that takes from each class in turn."""

    ranks: tuple[int, ...]
    """The eigenvalues that the spectra give, counted from the largest, which is 1."""
    block: int
    """An entry of a class's mean averages a square of this many rows of the matrices."""
    classes: tuple[ClassOverview, ...]
    """In natural order. Of very many classes, only the largest are here."""
    points: tuple[TangentPoint, ...]
    """In the tangent space at the draw's Frechet mean, under the affine-invariant metric."""
    explained_variance: tuple[float, float]
    """The share of the tangent vectors' variance along `x` and along `y`."""
    target: Histogram | None = None
    """Of all usable samples of a regression."""
