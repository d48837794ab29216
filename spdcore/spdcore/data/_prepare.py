"""From a data set to three parts of matrices that a network can train on."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from spdcore.data._usable_data import check_data
from spdcore.data.checking import (
    Stretches,
    class_warnings,
    find_duplicates,
    leak_warnings,
    neighbour_warnings,
    overlap_warnings,
    scale_warnings,
)
from spdcore.data.matrices import (
    Originals,
    Preprocessor,
    RawMatrices,
    WhitenedMatrices,
    fit_preprocessor,
)
from spdcore.data.samples import MISSING, Array, Dataset, Floats, Rows, listing, quoted, tally
from spdcore.data.splitting import Split, split_rows
from spdcore.errors import DataError, SettingsError
from spdcore.spec import DataSettings


@dataclass(frozen=True, eq=False)
class Part:
    """Some labelled samples. Their matrices are computed when asked for."""

    indices: Rows
    """The samples' rows in the data set."""
    labels: Rows
    """Positions in `PreparedData.classes`; −1 for a class that only the test part has."""
    groups: Array | None
    _matrices: WhitenedMatrices = field(repr=False)

    def __len__(self) -> int:
        return len(self.indices)

    def __add__(self, other: "Part") -> "Part":
        if other._matrices is not self._matrices:
            raise ValueError("only parts of the same PreparedData can be joined")
        groups = None
        if self.groups is not None and other.groups is not None:
            groups = np.concatenate([self.groups, other.groups])
        indices = np.concatenate([self.indices, other.indices])
        return Part(indices, np.concatenate([self.labels, other.labels]), groups, self._matrices)

    def matrices(self, rows: Array) -> Floats:
        """SPD matrices (len(rows), channels, n, n) in float64. `rows` are positions in the part."""
        return self._matrices.matrices(self.indices[rows])

    @property
    def _originals(self) -> Originals:
        return self._matrices.originals(self.indices)

    @cached_property
    def _domains(self) -> Rows:
        return self._originals.domains


@dataclass(frozen=True, eq=False)
class PreparedData:
    """Three parts, repaired and whitened by what was fitted on the first."""

    train: Part
    val: Part
    test: Part
    classes: tuple[str, ...]
    preprocessor: Preprocessor
    notices: tuple[str, ...]
    matrix_size: int
    channels: int
    condition: float
    """The largest condition number among the training and validation matrices."""
    recentred: bool


def prepare(dataset: Dataset, settings: DataSettings, seed: int) -> PreparedData:
    """Set bad samples aside, split the rest, and fit the preprocessing on the training part."""
    return prepare_parts(dataset, settings, seed, with_test=True, fit_on_validation=False)


def prepare_parts(
    dataset: Dataset, settings: DataSettings, seed: int, *, with_test: bool, fit_on_validation: bool
) -> PreparedData:
    """`prepare`, for runs that need no test part, or that will train on the validation part."""
    y, groups = dataset.y, dataset.groups
    if y is None:
        raise DataError(
            "the data has no labels. Save them as `y` beside `X`, put the files into a folder "
            "for each class, or name their variable or column in data.read.labels"
        )
    if settings.recenter and groups is None:
        raise SettingsError(
            "data.recenter needs groups, and the data has none; save them as `groups`, or name "
            "their variable or column in data.read.groups"
        )
    usable = check_data(dataset, settings)
    dataset, stretches = usable.dataset, usable.stretches()
    split = split_rows(dataset, usable.rows, settings.split, seed, with_test, stretches.touching)
    classes, class_notices = _classes(y, split)
    source, settings, source_notices = usable.source(split.train)
    fitted = np.union1d(split.train, split.val) if fit_on_validation else split.train
    preprocessor, repairs = fit_preprocessor(source, fitted, dataset, usable.left_out, settings)
    parts = [split.train, split.val, split.test]
    whitened, conditions, whitening_notices = preprocessor._whitened(source, parts, groups)
    places = {name: place for place, name in enumerate(classes)}
    train, val, test = (
        Part(
            rows,
            np.array([places.get(name, -1) for name in y[rows]], np.int64),
            None if groups is None else groups[rows],
            whitened,
        )
        for rows in parts
    )
    notices = (
        *usable.notices,
        *split.notices,
        *class_notices,
        *_leaks(dataset, split, usable.rows),
        *_overlaps(dataset, y, split, stretches, source),
        *(preprocessor._failed_channels(source, split.test)[1] if len(split.test) else ()),
        *source_notices,
        *scale_warnings(source.scales(split.train), split.train),
        *repairs,
        *whitening_notices,
    )
    _, channels, size, _ = train.matrices(np.arange(1)).shape
    condition = max(conditions[:2])
    return PreparedData(
        train,
        val,
        test,
        classes,
        preprocessor,
        notices,
        size,
        channels,
        condition,
        settings.recenter,
    )


def _classes(y: Array, split: Split) -> tuple[tuple[str, ...], list[str]]:
    trained = tally(y[split.train])
    if len(trained) < 2:
        raise DataError(
            f"the training part has only the class {listing(map(quoted, trained))}, and needs two "
            "or more; check the labels, or choose another data.split.method"
        )
    counts = tally(y[np.concatenate([split.train, split.val])])
    notices = class_warnings(counts)
    if absent := [quoted(name) for name in counts if name not in trained]:
        notices.append(f"Classes in the validation part but not in training: {listing(absent)}.")
    if unseen := [quoted(name) for name in tally(y[split.test]) if name not in counts]:
        notices.append(
            f"Classes that only the test part has, which no model can get right: {listing(unseen)}."
        )
    return tuple(counts), notices


def _leaks(dataset: Dataset, split: Split, rows: Rows) -> list[str]:
    parts = np.full(len(dataset), MISSING, "U5")
    parts[split.train], parts[split.val], parts[split.test] = "train", "val", "test"
    return leak_warnings(find_duplicates(dataset.X, rows), parts, dataset.groups)


def _overlaps(
    dataset: Dataset, y: Array, split: Split, stretches: Stretches, source: RawMatrices
) -> list[str]:
    learned = np.union1d(split.train, split.val)
    if found := overlap_warnings(
        stretches,
        split.test,
        learned,
        "test samples share a stretch of signal with training samples",
    ):
        return found
    if not split.is_shuffled:
        return []
    found = overlap_warnings(
        stretches,
        split.val,
        split.train,
        "validation samples share a stretch of signal with training samples",
    )
    return found or neighbour_warnings(source.take, learned, y, dataset.groups)
