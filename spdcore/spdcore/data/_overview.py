"""Spectra, class means and a flat view of a data set, from a draw whose size has a bound."""

import itertools
import math
from dataclasses import replace

import numpy as np

from spdcore.data._usable_data import check_data
from spdcore.data.matrices import RawMatrices, fit_repair, fit_whitener, floored, from_spectrum
from spdcore.data.samples import (
    MISSING,
    Array,
    Dataset,
    Floats,
    Rows,
    as_numbers,
    divided,
    some_of,
    tally,
    task_of,
    traces,
)
from spdcore.spec import (
    ClassOverview,
    DataOverview,
    DataSettings,
    Histogram,
    TangentPoint,
    TaskName,
)

_FEWEST_SAMPLES, _MOST_SAMPLES = 4, 1000
_MOST_CLASSES = 200
_MOST_RANKS = 64
_MOST_BINS = 40
_MOST_MEAN_ROWS = 48
# Budgets in matrix entries. The Frechet mean takes up to 20 passes, and the class means are sent.
_DRAWN_VALUES, _CENTRE_VALUES, _MEAN_VALUES = 2**22, 2**19, 2**17


def overview_of(dataset: Dataset, settings: DataSettings, task: TaskName = "auto") -> DataOverview:
    """Only the screening for bad samples visits all of the data."""
    usable = check_data(dataset, settings)
    dataset = usable.dataset
    labels = np.full(len(dataset), MISSING) if dataset.y is None else dataset.y
    target = None
    if is_regression := dataset.y is not None and task_of(dataset.y, task, dataset.groups)[0]:
        target = histogram_of(as_numbers(labels)[usable.rows])
        labels = _quartiles(as_numbers(labels))
    whole = RawMatrices(
        dataset.X, usable.rows, usable.layout, usable.settings, usable.layout.is_complex
    )
    rows = _draw(usable.rows, labels, _affordable(_DRAWN_VALUES, whole.values_each))
    source, _ = replace(usable, rows=rows).source(usable.rows, is_regression)
    matrices = source.take(rows)

    members = {name: labels[rows] == name for name in tally(labels[rows]) or [MISSING]}
    ranks = np.unique(np.linspace(0, source.size - 1, _MOST_RANKS).round().astype(int))
    eigenvalues = np.linalg.eigvalsh(matrices).astype(np.float64)
    spectra = floored(eigenvalues, 1 / source.noise)[..., ::-1][..., ranks]
    block = math.ceil(source.size / min(_MOST_MEAN_ROWS, math.isqrt(_MEAN_VALUES // len(members))))
    classes = [
        ClassOverview(
            name=name or None,
            samples=int(own.sum()),
            spectrum=np.quantile(spectra[own], [0.25, 0.5, 0.75], axis=(0, 1)).T.tolist(),
            mean=_in_blocks(_unit_mean(matrices[own]), block).round(5).tolist(),
        )
        for name, own in members.items()
    ]
    plane, explained = _principal_plane(_tangent_vectors(matrices, source, settings))
    groups = np.full(len(dataset), MISSING) if dataset.groups is None else dataset.groups
    points = [
        TangentPoint(index=row, label=labels[row] or None, group=groups[row] or None, x=x, y=y)
        for row, (x, y) in zip(rows.tolist(), plane.tolist(), strict=True)
    ]
    return DataOverview(
        ranks=(ranks + 1).tolist(),
        block=block,
        classes=tuple(classes),
        points=tuple(points),
        explained_variance=explained.tolist(),
        target=target,
    )


def histogram_of(values: Floats) -> Histogram:
    """Whole numbers get bins of whole numbers, or some bins would hold one value more."""
    bins = min(_MOST_BINS, math.isqrt(len(values)) + 1)
    if (values % 1).any() or np.abs(values).max() > 2**40:
        edges = np.linspace(values.min(), values.max(), bins + 1)
    else:
        width = math.ceil((np.ptp(values) + 1) / bins)
        edges = np.arange(values.min() - 0.5, values.max() + width, width)
    counts, _ = np.histogram(values, edges)
    return Histogram(edges=edges.tolist(), counts=counts.tolist())


def _quartiles(targets: Floats) -> Array:
    """They stand in for the classes of a regression."""
    edges = np.nanquantile(targets, np.linspace(0, 1, 5))
    names = np.array([f"{low:.3g} to {high:.3g}" for low, high in itertools.pairwise(edges)])
    return names[edges[1:-1].searchsorted(targets)]


def _affordable(budget: int, values_each: int) -> int:
    return min(_MOST_SAMPLES, max(_FEWEST_SAMPLES, budget // values_each))


def _draw(rows: Rows, labels: Array, most: int) -> Rows:
    """A random sample of each class in turn, the largest class first, until there are `most`."""
    rows = np.random.default_rng(0).permutation(rows)
    _, classes, sizes = np.unique(labels[rows], return_inverse=True, return_counts=True)
    largest = np.argsort(-sizes, kind="stable")[:_MOST_CLASSES]
    hands = [rows[classes == place][:most] for place in largest]
    turns = np.concatenate([np.arange(len(hand)) for hand in hands])
    return np.sort(np.concatenate(hands)[np.argsort(turns, kind="stable")[:most]])


def _unit_mean(matrices: Floats) -> Floats:
    """Scaled first, or the few largest samples would rule the mean."""
    scales = traces(matrices) / matrices.shape[-1]
    mean: Floats = divided(matrices, scales[..., None, None]).mean(axis=(0, 1))
    return mean


def _in_blocks(matrix: Floats, block: int) -> Floats:
    starts = np.arange(0, len(matrix), block)
    widths = np.diff(starts, append=len(matrix))
    sums = np.add.reduceat(np.add.reduceat(matrix, starts, axis=0), starts, axis=1)
    means: Floats = sums / np.outer(widths, widths)
    return means


def _tangent_vectors(matrices: Floats, source: RawMatrices, settings: DataSettings) -> Floats:
    """log(M^(−1/2) X M^(−1/2)), flat, after the repair that a run would make. Spoils `matrices`."""
    few = some_of(np.arange(len(matrices)), _affordable(_CENTRE_VALUES, source.values_each))
    repair, _ = fit_repair(matrices[few], source.noise, settings)
    repaired = repair.apply(matrices)
    whitener = fit_whitener(repaired[few], settings.max_condition)
    eigenvalues, vectors = np.linalg.eigh(whitener @ repaired @ whitener)
    logarithms = from_spectrum(np.log(floored(eigenvalues, settings.max_condition)), vectors)
    return logarithms.reshape(len(matrices), -1)


def _principal_plane(vectors: Floats) -> tuple[Floats, Floats]:
    """Two principal components and their shares, through the Gram matrix, whose size is bounded."""
    centred = vectors - vectors.mean(axis=0)
    if len(centred) < 2:
        return np.zeros((1, 2)), np.zeros(2)
    variances, axes = np.linalg.eigh(centred @ centred.T)
    variances = np.maximum(variances, 0)
    plane = axes[:, [-1, -2]] * np.sqrt(variances[[-1, -2]])
    # An eigenvector's sign is arbitrary, and the picture should not flip between machines.
    plane *= np.sign(plane[np.abs(plane).argmax(axis=0), [0, 1]])
    return plane, divided(variances[[-1, -2]], variances.sum())
