"""Describes a data set without training on it."""

from collections import defaultdict
from itertools import islice

import numpy as np

from spdcore.data._usable_data import UsableData, check_data
from spdcore.data.checking import (
    are_labels_by_person,
    class_warnings,
    leak_warnings,
    scale_warnings,
    straddling,
)
from spdcore.data.matrices import RawMatrices, fit_repair, lengths_of, measure_ranks
from spdcore.data.samples import (
    MISSING,
    AmbiguousDataError,
    Array,
    Dataset,
    Floats,
    Rows,
    as_numbers,
    chunks,
    counted,
    dtype_of,
    listing,
    natural_key,
    shape_of,
    subjects_of,
    tally,
    task_of,
)
from spdcore.spec import DataReport, DataSettings, SessionCounts, SetAside, Spread, TaskName

_MOST_SET_ASIDE = 100
_DEFAULTS = DataSettings()


def inspect_dataset(
    dataset: Dataset, settings: DataSettings = _DEFAULTS, task: TaskName = "auto"
) -> DataReport:
    """What `dataset` holds when read with `settings`, as `spdnas inspect` prints it.

    It judges repairs on all usable samples, where a run uses those that it learns from. `task` is
    as in the settings of a run.
    """
    return report_of(check_data(dataset, settings), task)


def report_of(usable: UsableData, task: TaskName) -> DataReport:
    dataset, rows, sources = usable.dataset, usable.rows, usable.dataset.origin.sources
    is_regression, task_notices, question = task_of(dataset.y, task, dataset.groups)
    questions = [asked for asked in (question, usable.people_question(is_regression)) if asked]
    numbers = as_numbers(dataset.y)[rows] if is_regression and dataset.y is not None else None
    source, source_notices = usable.source(rows, is_regression)
    settings = source.settings
    repair, repairs = fit_repair(source.take(source.probe(rows)), source.noise, settings)
    eigenvalues = _eigenvalues(source, rows)
    ranks, _ = measure_ranks(eigenvalues, source.noise)
    regular = eigenvalues[ranks == source.size]
    scales, duplicates = source.scales[rows], usable.duplicates

    def usable_counts(names: Array | None) -> dict[str, int]:
        return tally(None if names is None else names[rows])

    return DataReport(
        layout=_describe(dataset, source),
        kind=usable.layout.kind,
        shape=shape_of(dataset.X),
        dtype=dtype_of(dataset.X).name,
        sampling_rate=dataset.sampling_rate or settings.signal.sampling_rate,
        samples=len(dataset),
        classes={} if is_regression else usable_counts(dataset.y),
        groups=usable_counts(dataset.groups),
        split=usable_counts(dataset.split),
        matrix_size=source.size if repair.basis is None else repair.basis.shape[1],
        channels=source.channels,
        scale=_spread(scales),
        rank=_spread(ranks),
        condition=_spread(regular[:, -1] / regular[:, 0]) if len(regular) else None,
        duplicates=sum(len(alike) - 1 for alike in duplicates),
        set_aside_count=len(usable.faults),
        set_aside=tuple(
            SetAside(index=row, source=sources[row] if sources else None, reason=reason)
            for row, reason in islice(usable.faults.items(), _MOST_SET_ASIDE)
        ),
        warnings=(
            *usable.notices,
            *task_notices,
            *(f"A run will ask: {AmbiguousDataError(**dict(asked))}." for asked in questions),
            *(_label_warnings(dataset, rows) if numbers is None else ()),
            *_duplicate_warnings(dataset, duplicates),
            *source_notices,
            *scale_warnings(scales, rows),
            *repairs,
        ),
        channel_names=dataset.channel_names,
        task="regression" if is_regression else "classification",
        target=None if numbers is None else _spread(numbers),
        sessions=_sessions(dataset, rows),
        labels_by_person=are_labels_by_person(dataset.y, dataset.groups, rows),
        questions=questions,
        rows=usable.layout.rows,
        span=_span(dataset, source),
    )


def _span(dataset: Dataset, source: RawMatrices) -> tuple[float, float] | None:
    if source.layout.kind != "signals" or not (rate := source.settings.signal.sampling_rate):
        return None
    steps = int(np.median(lengths_of(dataset.X, source.layout)[source.rows]))
    return (start := dataset.origin.start or 0), start + (steps - 1) / rate


def _sessions(dataset: Dataset, rows: Rows) -> list[SessionCounts]:
    columns = subjects_of(dataset), dataset.sessions, dataset.runs
    names = [
        [MISSING] * len(rows) if column is None else column[rows].tolist() for column in columns
    ]
    runs = defaultdict[tuple[str, str], list[str]](list)
    for subject, session, run in zip(*names, strict=True):
        runs[subject, session].append(run)
    return [
        SessionCounts(
            subject=key[0] or None,
            session=key[1] or None,
            samples=len(runs[key]),
            runs=len(set(runs[key])),
        )
        for key in sorted(runs, key=lambda key: list(map(natural_key, key)))
    ]


def _eigenvalues(source: RawMatrices, rows: Rows) -> Floats:
    parts = chunks(len(rows), source.values_each)
    return np.concatenate([np.linalg.eigvalsh(source.take(rows[part])) for part in parts])


def _spread(values: Array) -> Spread:
    return Spread(min=values.min(), median=np.median(values), max=values.max())


def _describe(dataset: Dataset, source: RawMatrices) -> str:
    layout, signal = source.layout, source.settings.signal
    samples = counted(len(dataset), "sample")
    text = f"{dataset.origin.description}: {samples}, each {layout.describe()}"
    if layout.kind == "signals":
        lengths = lengths_of(dataset.X, layout)
        steps = " to ".join(map(str, sorted({lengths.min(), lengths.max()})))
        text += f" and {steps} time steps; estimator {signal.estimator}"
        if signal.window:
            text += f", on windows of {signal.window} with hop {signal.hop}"
    if layout.is_complex:
        text += "; embedded as real matrices of twice the size" if source.embed else "; real part"
    return text


def _label_warnings(dataset: Dataset, rows: Rows) -> list[str]:
    if dataset.y is None:
        return [
            "The data has no labels, so it serves for prediction only. If it does have them, "
            "name their variable or column in data.read.labels."
        ]
    counts = tally(dataset.y[rows])
    if len(counts) == 1:
        return ["All samples have one class, and training needs two or more."]
    if 2 * len(counts) > len(rows) > 10:
        return [
            f"{len(rows)} samples have {len(counts)} different labels, which look like ids or "
            "measurements. If the classes are elsewhere, name them in data.read.labels."
        ]
    return class_warnings(counts)


def _duplicate_warnings(dataset: Dataset, duplicates: list[Rows]) -> list[str]:
    warnings = []
    if duplicates:
        copies = listing(" = ".join(map(str, alike[:4])) for alike in duplicates)
        warnings.append(f"Some samples are exact duplicates: {copies}. Remove the copies.")
    if conflicts := straddling(duplicates, dataset.y):
        warnings.append(f"Duplicates have different labels: {listing(conflicts)}.")
    if dataset.split is not None:
        warnings += leak_warnings(dataset.split, dataset.groups)
    return warnings
