"""Whatever describes the samples is used or named, in every format alike."""

import h5py
import numpy as np
import pandas as pd
import pytest

from data.layouts import (
    GROUPS,
    LABELS,
    MATRICES,
    NUMBERS,
    SIGNALS,
    cell,
    epochs_of,
    mat_bytes,
    npy_bytes,
    npz_bytes,
    table,
    write_zip,
)
from data.samples import mentions, settings
from spdcore.data import AmbiguousDataError, Dataset, inspect_dataset, read_dataset, read_samples
from spdcore.errors import DataError

PEOPLE = np.repeat(["ann", "bob", "cy", "di"], 3)
DIAGNOSES = np.repeat(["control", "patient"], 6)
SOURCES = ["npz", "mat", "h5", "csv", "xlsx", "frame", "files", "fif"]
GUESSING = SOURCES[:6]


@pytest.fixture
def read(tmp_path):
    def read_as(source, columns, **options):
        path, given = tmp_path / f"data.{source}", settings(read=options)
        if source == "frame":
            return read_samples(table(**columns), None, None, given)
        if source == "npz":
            np.savez(path, X=MATRICES, **columns)
        elif source == "mat":
            path.write_bytes(mat_bytes(X=MATRICES, **{k: cell(v) for k, v in columns.items()}))
        elif source == "h5":
            with h5py.File(path, "w") as file:
                file.update({"X": MATRICES} | {k: v.tolist() for k, v in columns.items()})
        elif source == "files":
            rows = pd.DataFrame(columns).to_dict("records")
            files = {f"{r}.npz": npz_bytes(C=MATRICES[r], **own) for r, own in enumerate(rows)}
            path = write_zip(tmp_path / "data.zip", files)
        elif source == "fif":
            epochs = epochs_of(SIGNALS, columns["label"].tolist())
            epochs.metadata = pd.DataFrame(columns).drop(columns="label")
            epochs.save(path := tmp_path / "a-epo.fif", overwrite=True, verbose="error")
        else:
            (table(**columns).to_csv if source == "csv" else table(**columns).to_excel)(path)
        return read_dataset(path, given)

    return read_as


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("name", ["participant_id", "subj_id", "SubjectNo", "sub"])
def test_usual_names_of_subjects(source, name, read):
    assert list(read(source, {"label": LABELS, name: PEOPLE}).groups) == list(PEOPLE)


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("name", ["proband", "id", "trial"])
def test_what_goes_unused_is_named_with_the_setting_that_uses_it(source, name, read):
    columns = {name: np.arange(12) // 3, "label": LABELS}
    dataset = read(source, columns)

    assert dataset.groups is None
    assert mentions(inspect_dataset(dataset).warnings, repr(name), "data.read.groups")
    chosen = read(source, columns, groups=name)
    assert inspect_dataset(chosen).groups == dict.fromkeys("0123", 3)
    assert not mentions(inspect_dataset(chosen).warnings, "Not used")


@pytest.mark.parametrize("source", SOURCES)
def test_subjects_come_before_a_group(source, read):
    dataset = read(source, {"label": LABELS, "group": DIAGNOSES, "subject": PEOPLE})
    assert list(dataset.groups) == list(PEOPLE)
    assert mentions(inspect_dataset(dataset).warnings, "Not used", "'group'")


@pytest.mark.parametrize("source", GUESSING)
def test_a_group_of_subjects_is_their_class(source, read):
    dataset = read(source, {"participant_id": PEOPLE, "group": DIAGNOSES})
    assert (list(dataset.y), list(dataset.groups)) == (list(DIAGNOSES), list(PEOPLE))
    with pytest.raises(AmbiguousDataError, match=r"data\.read\.labels to 'proband' or 'group'"):
        read(source, {"proband": PEOPLE, "group": DIAGNOSES})


@pytest.mark.parametrize("source", SOURCES[:-1])
@pytest.mark.parametrize("blank", ["NA", "n/a", "None", "null", "?", "-", "nan"])
def test_spellings_of_missing(source, blank, read):
    columns = {"label": np.array([blank, *LABELS[1:]]), "subject": np.array([*PEOPLE[:-1], blank])}
    report = inspect_dataset(read(source, columns))

    assert (list(report.classes), list(report.groups)) == (["1", "2"], ["ann", "bob", "cy", "di"])
    assert [(own.index, own.reason) for own in report.set_aside] == [(0, "has no label")]
    assert mentions(report.warnings, "no group (11)")
    assert read(source, columns, missing=[]).y[0] == blank


def test_a_minus_beside_a_plus_is_a_class_and_pandas_own_blanks_are_missing():
    assert set(Dataset.from_arrays(MATRICES, ["+", "-"] * 6).y) == {"+", "-"}
    labels = pd.Series([pd.NA, *NUMBERS[1:]], dtype=object)
    assert list(Dataset.from_arrays(MATRICES, labels).y) == ["", *LABELS[1:]]


@pytest.mark.parametrize("other", ["S1", "s01", "s-1"])
def test_groups_that_differ_only_in_spelling_are_pointed_out(other):
    report = inspect_dataset(Dataset.from_arrays(MATRICES, LABELS, groups=[other, *GROUPS[1:]]))
    assert mentions(report.warnings, "groups differ only in spelling", repr(other))


def test_records_small_tables_and_pickles_are_named_too(tmp_path):
    records = np.rec.fromarrays([PEOPLE, NUMBERS], names="who,run")
    more = {"meta": records, "info": np.c_[NUMBERS, NUMBERS], "site": PEOPLE.astype(object)}
    np.savez(tmp_path / "a.npz", X=MATRICES, y=LABELS, **more)

    warnings = inspect_dataset(read_dataset(tmp_path / "a.npz")).warnings
    assert mentions(warnings, "'meta.who'", "'info.2'")
    assert mentions(warnings, "'site'", "dtype=str")
    assert list(read_dataset(tmp_path / "a.npz", settings(read={"groups": "who"})).groups) == list(
        PEOPLE
    )


def test_subjects_in_file_names(tmp_path):
    files = {f"{PEOPLE[r]}_{r:02}_{LABELS[r]}.npy": npy_bytes(MATRICES[r]) for r in range(12)}
    path = write_zip(tmp_path / "a.zip", files)
    assert mentions(inspect_dataset(read_dataset(path)).warnings, "'name.1'", "data.read.groups")
    assert list(read_dataset(path, settings(read={"groups": "name.1"})).groups) == list(PEOPLE)


def test_two_files_of_one_subject_are_one_group(tmp_path):
    files = {f"{k}.npz": npz_bytes(X=MATRICES, y=LABELS, subject=k // 2) for k in range(4)}
    report = inspect_dataset(read_dataset(write_zip(tmp_path / "a.zip", files)))
    assert report.groups == {"0": 24, "1": 24}


def test_subjects_that_belong_to_no_part(tmp_path):
    parts = {
        "X_train": MATRICES[:8],
        "y_train": LABELS[:8],
        "X_test": MATRICES[8:],
        "y_test": LABELS[8:],
    }
    np.savez(tmp_path / "a.npz", **parts, subject=PEOPLE)
    assert mentions(
        inspect_dataset(read_dataset(tmp_path / "a.npz")).warnings, "'subject'", "no part"
    )


@pytest.mark.parametrize("count", [3, 12], ids=["as many trials as channels", "more"])
def test_fieldtrip(count, tmp_path):
    data = {"trial": cell(SIGNALS[-count:]), "label": cell(["C3", "Cz", "C4"]), "fsample": 250.0}
    data |= {"hdr": {"Fs": 1000.0}, "time": cell([np.arange(20) / 250] * count)}
    (path := tmp_path / "a.mat").write_bytes(mat_bytes(data=data | {"trialinfo": NUMBERS[-count:]}))

    dataset = read_dataset(path)
    np.testing.assert_array_equal(dataset.X, SIGNALS[-count:])
    assert list(dataset.y) == list(LABELS[-count:])
    assert (dataset.channel_names, dataset.sampling_rate) == (("C3", "Cz", "C4"), 250)

    path.write_bytes(mat_bytes(data=data))
    assert read_dataset(path).y is None


def test_a_trialinfo_of_several_columns_needs_the_option(tmp_path):
    data = {"trial": cell(SIGNALS), "trialinfo": np.c_[np.arange(12) // 3, NUMBERS]}
    (path := tmp_path / "a.mat").write_bytes(mat_bytes(data=data))
    with pytest.raises(AmbiguousDataError, match=r"'data\.trialinfo\.1' or 'data\.trialinfo\.2'"):
        read_dataset(path)
    assert list(read_dataset(path, settings(read={"labels": "trialinfo.2"})).y) == list(LABELS)


def test_what_an_hdf5_file_holds_beside_the_data_is_no_obstacle(tmp_path):
    with h5py.File(path := tmp_path / "a.h5", "w") as file:
        file.update({"covs": MATRICES, "y": NUMBERS, "raw": h5py.ExternalLink("gone.h5", "/x")})
        file.create_dataset("nothing", (3,), h5py.ref_dtype)
        file.create_dataset("source", data=file["covs"].ref)
        file.create_group("inner")["back"] = file
        file["covs"].attrs["subject"] = PEOPLE.tolist()
        odd = file.create_dataset(
            "odd", (12, 3, 3), "f8", compression=32015, allow_unknown_filter=True
        )
        odd.id.write_direct_chunk((0, 0, 0), b"packed")

    dataset = read_dataset(path)
    np.testing.assert_array_equal(dataset.X, MATRICES)
    assert list(dataset.groups) == list(PEOPLE)
    with pytest.raises(DataError, match=r"'odd' is compressed with the HDF5 filter 32015.*gzip"):
        read_dataset(path, settings(read={"samples": "odd"}))
