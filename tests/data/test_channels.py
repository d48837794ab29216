"""Channels go by name; those that measure nothing are left out, and those that fail are named."""

import h5py
import mne
import numpy as np
import pandas as pd
import pytest

from data.layouts import cell, mat_bytes, npz_bytes, write_zip
from data.samples import covariances, everything, mentions, settings, two_classes
from spdcore.data import Dataset, inspect_dataset, prepare, read_dataset, read_samples, write_npz
from spdcore.errors import DataError

S, Y = two_classes(count=40, channels=4)
C = covariances(S)
NAMES = np.array(["F3", "C3", "FC_3", "Pz"])
SAME, MOVED = [0, 1, 2, 3], [2, 0, 3, 1]


def pairs(order, title, indices):
    entries = {
        title.format(*NAMES[[order[a], order[b]]]): C[:, order[a], order[b]]
        for a, b in zip(*indices, strict=True)
    }
    return pd.DataFrame(entries).assign(label=Y)


def epochs(order, kind="eeg"):
    info = mne.create_info([*NAMES[order].tolist(), "STI"], 100, [kind] * 4 + ["stim"])
    stimulus = (Y == "left")[:, None, None] * (np.arange(80) == 0)
    return mne.EpochsArray(np.concatenate([S[:, order], stimulus], 1), info, verbose="error")


@pytest.fixture
def read(tmp_path):
    def read_as(source, order):
        path, names, signals = tmp_path / source, NAMES[order], S[:, order]
        match source:
            case "signals.npz":
                np.savez(path, X=signals, y=Y, ch_names=names)
            case "time first.npz":
                np.savez(path, X=signals.mT, y=Y, channels=names)
            case "matrices.npz":
                np.savez(path, X=C[:, order][..., order], y=Y, labels=names)
            case "eeglab.mat":
                places = np.array([(name,) for name in names], [("labels", object)])
                path.write_bytes(
                    mat_bytes(
                        EEG={"data": np.moveaxis(signals, 0, -1), "chanlocs": places}, y=cell(Y)
                    )
                )
            case "attribute.h5":
                with h5py.File(path, "w") as file:
                    file.update({"X": signals, "y": Y.tolist()})
                    file["X"].attrs["channel_names"] = names.tolist()
            case "upper.csv":
                pairs(order, "{}_{}", np.triu_indices(4)).to_csv(path)
            case "lower.csv":
                pairs(order, "cov({},{})", np.tril_indices(4)).to_csv(path)
            case "tables.zip":
                frames = [
                    pd.DataFrame(own.T, columns=names).assign(time=np.arange(80)) for own in signals
                ]
                write_zip(path, {f"{Y[r]}/{r}.csv": own.to_csv() for r, own in enumerate(frames)})
            case "frame":
                return read_samples(
                    pairs(order, "{}-{}", np.triu_indices(4)), None, None, settings()
                )
            case _:
                return read_samples(epochs(order, source), Y, None, settings())
        return read_dataset(path)

    return read_as


@pytest.mark.parametrize(
    "source",
    [
        "signals.npz",
        "time first.npz",
        "matrices.npz",
        "eeglab.mat",
        "attribute.h5",
        "upper.csv",
        "lower.csv",
        "tables.zip",
        "frame",
        "eeg",
        "emg",
        "misc",
    ],
)
def test_names_are_kept_shown_and_matched(source, read):
    dataset = read(source, SAME)
    preprocessor = prepare(dataset, settings(), 0).preprocessor

    assert inspect_dataset(dataset).channel_names == tuple(NAMES)
    same, moved = (preprocessor.transform(read(source, order)) for order in (SAME, MOVED))
    np.testing.assert_allclose(everything(moved), everything(same), atol=1e-12)


def test_a_model_picks_its_channels_from_more_and_names_those_that_it_lacks():
    preprocessor = prepare(
        Dataset.from_arrays(S[:, :3], Y, channel_names=NAMES[:3]), settings(), 0
    ).preprocessor
    shouted = [f"{name.upper()}.." for name in NAMES[MOVED]]

    picked = preprocessor.transform(Dataset.from_arrays(S[:, MOVED], channel_names=shouted))
    bare = preprocessor.transform(Dataset.from_arrays(S[:, :3]))
    np.testing.assert_allclose(everything(picked), everything(bare), atol=1e-12)
    with pytest.raises(DataError, match="absent here: 'F3'"):
        preprocessor.transform(Dataset.from_arrays(S[:, 1:], channel_names=NAMES[1:]))


def test_files_of_one_collection_are_brought_into_one_order(tmp_path):
    orders = [SAME, MOVED] * 3
    single = {
        f"{r}.npz": npz_bytes(X=S[r, o], y=Y[r], ch_names=NAMES[o]) for r, o in enumerate(orders)
    }
    several = {
        f"{r}.npz": npz_bytes(X=S[3 * r : 3 * r + 3, o], y=Y[:3], ch_names=NAMES[o])
        for r, o in enumerate(orders[:2])
    }
    for files in (single, several):
        dataset = read_dataset(write_zip(tmp_path / "a.zip", files))
        np.testing.assert_array_equal(dataset.X, S[:6])
        write_npz(dataset, tmp_path / "copy.npz")
        assert read_dataset(tmp_path / "copy.npz").channel_names == tuple(NAMES)


def test_a_clock_among_unnamed_channels_is_left_out_here_and_in_prediction():
    clock = (np.arange(40)[:, None] * 9 + np.arange(80) / 100)[:, None]
    timed = Dataset.from_arrays(np.concatenate([clock, S], 1), Y)
    data, plain = (prepare(own, settings(), 0) for own in (timed, Dataset.from_arrays(S, Y)))

    assert mentions(data.notices, "Left out channel 0", "time stamps")
    np.testing.assert_array_equal(everything(data.train), everything(plain.train))
    np.testing.assert_array_equal(
        everything(data.preprocessor.transform(timed)),
        everything(plain.preprocessor.transform(Dataset.from_arrays(S))),
    )


def test_a_channel_that_rises_at_its_own_pace_is_kept():
    ramps = np.linspace(1, 2, 40)[:, None, None] * np.arange(80)
    assert inspect_dataset(Dataset.from_arrays(np.concatenate([ramps, S], 1), Y)).matrix_size == 5


@pytest.mark.parametrize("as_matrices", [False, True])
@pytest.mark.parametrize(
    ("spoil", "finding"),
    [
        (lambda own: 0 * own + 187500, "is flat"),
        (lambda own: own / 1000, "is nearly flat"),
        (lambda own: own * 30, "is far noisier than in training"),
        (lambda own: np.where(np.arange(80) > 60, 187500, own), "is far noisier than in training"),
    ],
    ids=["railed", "loose", "noisy", "railed in part"],
)
def test_a_failed_channel_is_named_and_its_samples_are_marked(spoil, finding, as_matrices):
    made = covariances if as_matrices else np.asarray
    preprocessor = prepare(
        Dataset.from_arrays(made(S), Y, channel_names=NAMES), settings(), 0
    ).preprocessor
    new = S.copy()
    new[[3, 17], 1] = spoil(new[[3, 17], 1])

    transformed = preprocessor.transform(Dataset.from_arrays(made(new)))
    assert transformed.warnings == dict.fromkeys([3, 17], f"channel 'C3' {finding}")
    assert mentions(transformed.notices, "(3 and 17)", f"'C3' {finding}")


def test_other_units_and_a_channel_that_was_always_flat_mark_nothing():
    X = S * np.array([1, 1, 0, 1])[:, None]
    preprocessor = prepare(Dataset.from_arrays(X, Y), settings(), 0).preprocessor
    transformed = preprocessor.transform(Dataset.from_arrays(1e6 * X))
    assert not transformed.warnings
    assert mentions(transformed.notices, "Check the units")
