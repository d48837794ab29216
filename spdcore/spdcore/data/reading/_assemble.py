"""A file's variables to a data set."""

from dataclasses import replace

import numpy as np

from spdcore.data.reading._axes import samples_first, without_padding
from spdcore.data.reading._files import Reading
from spdcore.data.reading._indices import split_from_indices
from spdcore.data.reading._join import join
from spdcore.data.reading._names import KNOWN_NAMES, NameRole, key_of, take_part
from spdcore.data.reading._packing import find_packing, unpack
from spdcore.data.reading._variables import Variables, length_of, names_parts, only
from spdcore.data.samples import (
    Array,
    Dataset,
    Origin,
    as_names,
    as_rate,
    is_ragged,
    listing,
    look_symmetric,
    printable,
    quoted,
)


def assemble(variables: Variables, reading: Reading) -> Dataset:
    if not (parts := _by_part(variables, reading)):
        return _assemble_one(variables, reading)
    datasets = []
    for part, own in parts.items():
        dataset = _assemble_one(own, reading)
        datasets.append(replace(dataset, split=np.full(len(dataset), part)))
    return join(datasets, list(parts), f"variables for {listing(parts)}", reading)


def _by_part(variables: Variables, reading: Reading) -> dict[str, Variables]:
    """The variables of each part, if the samples come as `X_train` and `X_test` or the like."""
    if reading.settings.read.samples in variables.arrays or "X" in variables.arrays:
        return {}
    holders = {take_part(name)[0] for name in variables.sample_candidates()}
    if None in holders:
        return {}
    parts = [part for part in ("train", "val", "test") if part in holders]
    return {part: _variables_of(part, variables, alone=len(parts) == 1) for part in parts}


def _variables_of(part: str, variables: Variables, alone: bool) -> Variables:
    """Under their names without the part. Of the others, several parts can share only the rate."""
    own = Variables(from_matlab=variables.from_matlab)
    for name in (*variables.arrays, *variables.unreadable):
        mentioned, rest = take_part(name)
        shared = mentioned is None and (alone or key_of(name) in KNOWN_NAMES["rate"])
        if mentioned != part and not shared:
            continue
        rest = rest or "x"
        if name in variables.unreadable:
            own.unreadable[rest] = variables.unreadable[name]
        else:
            own.arrays[rest] = variables.arrays[name]
        if name in variables.cells:
            own.cells.add(rest)
    return own


def _assemble_one(variables: Variables, reading: Reading) -> Dataset:
    name = variables.samples(reading.settings.read)
    names = _columns(variables, name, reading)
    columns = {role: variables.arrays[found] for role, found in names.items()}
    count = next((length_of(column) for column in columns.values()), None)
    X = _arranged(variables, name, count, reading)
    split = columns["split"] if "split" in columns else split_from_indices(variables, X, reading)
    rates = variables.known("rate")
    dataset = Dataset.from_arrays(
        X,
        columns.get("labels"),
        groups=columns.get("groups"),
        split=split,
        sampling_rate=as_rate(variables.arrays[rates[0]]) if rates else None,
    )
    others = [
        other for other in variables.sample_candidates() if other not in (name, *names.values())
    ]
    if others and X.ndim > 2 and reading.settings.read.samples is None:
        reading.notes.append(
            f"The samples come from {quoted(name)}, not {listing(map(quoted, others), 'or')}; "
            "data.read.samples chooses."
        )
    roles = {"samples": name, **{str(role): found for role, found in names.items()}}
    description = ", ".join(f"{role} in {printable(found)}" for role, found in roles.items())
    return replace(dataset, _origin=Origin(description))


def _columns(variables: Variables, samples: str, reading: Reading) -> dict[NameRole, str]:
    """The variables that hold a value for each sample, by role."""
    read = reading.settings.read
    lengths = {*variables.arrays[samples].shape, 1}
    fitting = [name for name, array in variables.arrays.items() if length_of(array) in lengths]
    roles: tuple[NameRole, ...] = ("labels", "groups", "split")
    chosen = {role: name for role in roles if (name := variables.named(role, read))}
    for role in (role for role in roles if role not in chosen):
        known = [name for name in variables.known(role) if name not in (samples, *chosen.values())]
        if role == "split":
            known += [name for name in fitting if names_parts(variables.arrays[name])]
            known = [name for name in known if name not in chosen.values()]
        many = [name for name in known if name in fitting and variables.arrays[name].size > 1]
        if role == "labels" and read.strict and many and key_of(many[0]) != "y":
            only(many, role, "several variables could be the labels")
        if role == "groups" and not many:  # one subject's id is no reason to refuse a file
            known = [name for name in known if variables.arrays[name].size > 1]
        if many or known:
            chosen[role] = (many or known)[0]
    if "labels" not in chosen and read.strict:
        spare = [name for name in fitting if name not in (samples, *chosen.values())]
        spare = [name for name in spare if _could_be_labels(name, variables.arrays[name])]
        if name := only(spare, "labels", "several variables could be the labels"):
            reading.notes.append(
                f"{quoted(name)} was taken as the labels; data.read.labels chooses."
            )
            chosen["labels"] = name
    return chosen


def _could_be_labels(name: str, array: Array) -> bool:
    if np.squeeze(array).ndim != 1 or array.dtype.kind in "cV" or take_part(name)[0]:
        return False
    if is_ragged(array) and any(isinstance(value, np.ndarray) for value in array.flat):
        return False
    if array.dtype.kind == "f" and (array != np.round(array)).any():
        return False
    return 1 < len(set(as_names(array, "labels"))) < array.size


def _arranged(variables: Variables, name: str, count: int | None, reading: Reading) -> Array:
    X, settings = variables.arrays[name], reading.settings
    if is_ragged(X) or X.dtype.kind not in "iufc" or X.ndim < 2 or not X.size:
        return X
    if name not in variables.cells:
        X = samples_first(X, count, variables.from_matlab, reading)
    one_matrix = count in (None, 1) and look_symmetric(X[None])
    rows_of_numbers = X.ndim == 2 and settings.kind != "signals" and not one_matrix
    if rows_of_numbers and (packing := find_packing(X, settings.read)):
        return unpack(X, packing, reading)
    return without_padding(X, reading)
