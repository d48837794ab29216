"""One small data set of matrices and one of signals, written in every layout."""

import io
import zipfile

import h5py
import numpy as np
import pandas as pd
import scipy.io

from data.samples import covariances, two_classes

SIGNALS = two_classes(count=12, channels=3, steps=20)[0]
MATRICES = covariances(SIGNALS)
# In the order in which a folder of train, val and class folders is read.
NUMBERS = np.array([1, 1, 1, 1, 2, 2, 2, 2, 1, 1, 2, 2])
LABELS = NUMBERS.astype(str)
PARTS = np.array(["train"] * 8 + ["val"] * 4)
GROUPS = np.repeat(["s1", "s2"], 6)

LAYOUTS = {}
"""By file name: the writer, the samples, and the further columns that the layout carries."""


def layout(name, X=MATRICES, *columns):
    def register(write):
        LAYOUTS[name] = (write, X, columns)
        return write

    return register


def written(name, folder):
    path = folder / name
    LAYOUTS[name][0](path)
    return path


def npy_bytes(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


def npz_bytes(**arrays):
    np.savez(buffer := io.BytesIO(), **arrays)
    return buffer.getvalue()


def mat_bytes(compress=False, **variables):
    scipy.io.savemat(buffer := io.BytesIO(), variables, do_compression=compress)
    return buffer.getvalue()


def write_zip(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


def write_folder(path, files):
    for name, content in files.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_bytes(content)
    return path


def cell(items):
    return np.fromiter(items, object, len(items))


def write_v73(path, **variables):
    """As MATLAB's `save -v7.3` lays a file out. Lists are cell arrays, and dicts are structs."""
    with h5py.File(path, "w", userblock_size=512) as file:
        file.create_group("#refs#")
        for name, value in variables.items():
            _put_v73(file, name, value)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    return path


def _put_v73(group, name, value):
    if isinstance(value, dict):
        node, kind = group.create_group(name), "struct"
        for field, member in value.items():
            _put_v73(node, field, member)
    elif isinstance(value, list):
        store = group.file["#refs#"]
        references = [[_put_v73(store, str(len(store)), item).ref] for item in value]
        node, kind = group.create_dataset(name, data=references, dtype=h5py.ref_dtype), "cell"
    elif isinstance(value, str):
        codes = np.frombuffer(value.encode("utf-16-le"), "<u2")[:, None]
        node, kind = group.create_dataset(name, data=codes), "char"
    else:
        value = np.atleast_2d(value).T
        if np.iscomplexobj(value):
            value = np.rec.fromarrays([value.real, value.imag], names="real,imag")
        node, kind = group.create_dataset(name, data=value, compression="gzip"), "double"
    node.attrs["MATLAB_class"] = np.bytes_(kind)
    return node


def ts_text(signals, labels):
    header = "# A comment\n@problemName demo\n@timeStamps false\n@equalLength false\n"
    rows = [":".join(",".join(map(str, row)) for row in signal) for signal in signals]
    if labels is None:
        return header + "@classLabel false\n@data\n" + "\n".join(rows)
    rows = [f"{row}:{label}" for row, label in zip(rows, labels, strict=True)]
    return header + f"@classLabel true {' '.join(sorted(set(labels)))}\n@data\n" + "\n".join(rows)


def epochs_of(signals, labels, bads=(), names=("C3", "Cz", "C4")):
    """With a stimulus channel and a bad channel beside the signals."""
    import mne

    info = mne.create_info(["STI", *names, "Fp1"], 100.0, ["stim"] + ["eeg"] * (len(names) + 1))
    info["bads"] = ["Fp1", *bads]
    padded = np.pad(signals, [(0, 0), (1, 1), (0, 0)], constant_values=5)
    codes = {name: 771 - 13 * place for place, name in enumerate(sorted(set(labels)))}
    events = np.array([[100 * row, 0, codes[label]] for row, label in enumerate(labels)])
    return mne.EpochsArray(padded, info, events, event_id=codes, verbose="error")


def table(rows=None, **columns):
    rows = MATRICES.reshape(12, -1) if rows is None else rows
    return pd.DataFrame(rows).add_prefix("c").assign(**columns)


def class_folders(encode, suffix, root=""):
    names = [f"{root}{PARTS[row]}/{LABELS[row]}/{row}{suffix}" for row in range(12)]
    return dict(reversed(list(zip(names, map(encode, MATRICES), strict=True))))


def _csv_bytes(matrix):
    np.savetxt(buffer := io.BytesIO(), matrix, delimiter=",")
    return buffer.getvalue()


def _npz(name, X=MATRICES, *columns, **arrays):
    layout(name, X, *columns)(lambda path: path.write_bytes(npz_bytes(**arrays)))


def _mat(name, X=MATRICES, *columns, **variables):
    layout(name, X, *columns)(lambda path: path.write_bytes(mat_bytes(**variables)))


def _zip(name, files, X=MATRICES, *columns):
    layout(name, X, *columns)(lambda path: write_zip(path, files))


_LAST = np.moveaxis(MATRICES, 0, -1)
_STACKED = np.stack([MATRICES, 2 * MATRICES], axis=1)
_UNEQUAL = [signal[:, : 20 - row] for row, signal in enumerate(SIGNALS)]
_RADAR = SIGNALS[:, 0] + 1j * SIGNALS[:, 1]
_UPPER, _LOWER = MATRICES[:, *np.triu_indices(3)], MATRICES[:, *np.tril_indices(3)]
_TRAIN = PARTS == "train"
_CLUTTER = {
    "__MACOSX/afew/train/1/._0.mat": b"\x00\x05\x16\x07",
    "afew/.DS_Store": b"\x00",
    "afew/train/index.txt": b"0.mat 1",
    "afew/spddb.mat": mat_bytes(label=NUMBERS),
}

layout("plain.npz", MATRICES, "groups", "split")(
    lambda path: np.savez_compressed(path, X=MATRICES, y=LABELS, groups=GROUPS, split=PARTS)
)
_npz("float_column.npz", covs=MATRICES, labels=NUMBERS[:, None].astype(float))
_npz("bytes_labels.NPZ", data=MATRICES, target=LABELS.astype("S"), channel_order=np.arange(3))
_npz("unnamed.npz", arr_0=MATRICES, arr_1=NUMBERS)
_npz("samples_last.npz", data=_LAST, labels=NUMBERS)
_npz("flat.npz", data=MATRICES.reshape(12, 9), y=NUMBERS)
_npz("triangles.npz", data=_LOWER, y=NUMBERS)
_npz("channels.npz", _STACKED, data=_STACKED, y=NUMBERS)
_npz("signals.npz", SIGNALS, data=SIGNALS, y=NUMBERS, fs=100)
_npz("mask.npz", MATRICES, "split", covs=MATRICES, y=NUMBERS, is_val=~_TRAIN)
_npz(
    "indices.npz",
    MATRICES,
    "split",
    covs=MATRICES,
    y=NUMBERS,
    train_idx=range(8),
    val_idx=range(8, 12),
)
_npz(
    "by_part.npz",
    MATRICES,
    "split",
    X_train=MATRICES[:8],
    y_train=NUMBERS[:8],
    X_val=MATRICES[8:],
    y_val=NUMBERS[8:],
)

_mat("samples_last.mat", covs=_LAST, labels=NUMBERS.astype(float))
_mat("compressed.mat", compress=True, covs=MATRICES, labels=LABELS)
_mat(
    "nested.mat",
    MATRICES,
    "groups",
    study={"eeg": {"C": _LAST, "subject": cell(GROUPS)}, "y": NUMBERS},
)
_mat("cells.mat", trials=cell(MATRICES), labels=cell(LABELS))
_mat("channels.mat", _STACKED, covs=_STACKED.transpose(2, 3, 1, 0), y=NUMBERS)
_mat("signals.mat", SIGNALS, eeg=np.moveaxis(SIGNALS, 0, -1), y=NUMBERS, fs=100.0)
_mat("unequal.mat", _UNEQUAL, eeg=cell(_UNEQUAL), y=NUMBERS)
_mat(
    "indices.mat",
    MATRICES,
    "split",
    C=_LAST,
    y=NUMBERS,
    trainInd=np.arange(1.0, 9),
    valInd=np.arange(9.0, 13),
)
_mat(
    "by_part.mat",
    MATRICES,
    "split",
    train={"C": _LAST[..., :8], "y": NUMBERS[:8]},
    val={"C": _LAST[..., 8:], "y": NUMBERS[8:]},
)
_mat(
    "struct_array.mat",
    trials=np.array(list(zip(MATRICES, LABELS, strict=True)), [("cov", object), ("label", object)]),
)

layout("v73.mat")(lambda path: write_v73(path, covs=_LAST, labels=NUMBERS * 1.0))
layout("v73_cells.mat")(
    lambda path: write_v73(path, s={"C": list(MATRICES), "label": LABELS.tolist()})
)
layout("v73_complex.mat", _RADAR)(lambda path: write_v73(path, z=_RADAR.T, y=NUMBERS * 1.0))


@layout("plain.h5", MATRICES, "groups")
def _plain_hdf5(path):
    with h5py.File(path, "w") as file:
        file.update({"eeg/covs": MATRICES, "labels": LABELS.tolist(), "subject": GROUPS.tolist()})


_zip(
    "afew.zip",
    class_folders(lambda C: mat_bytes(Y1=C), ".mat", "afew/") | _CLUTTER,
    MATRICES,
    "split",
)
_zip("tables.zip", class_folders(_csv_bytes, ".csv"), MATRICES, "split")
_zip(
    "hdm05.zip",
    {f"{row}_{90 + row}_{LABELS[row]}.npy": npy_bytes(MATRICES[row]) for row in range(12)}
    | {"index.npy": npy_bytes(NUMBERS)},
)
_zip(
    "radar.zip",
    {f"radar/{row}_20_{LABELS[row]}.npy": npy_bytes(_RADAR[row, :, None]) for row in range(12)},
    _RADAR,
)
_zip(
    "unequal.zip",
    {f"{row}_0_{LABELS[row]}.npy": npy_bytes(_UNEQUAL[row]) for row in range(12)},
    _UNEQUAL,
)
_zip("variables.zip", {"d/X.npy": npy_bytes(MATRICES), "d/y.npy": npy_bytes(NUMBERS)})
_zip(
    "subjects.zip",
    {
        f"{name}.npz": npz_bytes(X=SIGNALS[name == GROUPS], y=NUMBERS[name == GROUPS])
        for name in ("s1", "s2")
    },
    SIGNALS,
    "groups",
)
_zip(
    "uea.zip",
    {
        "Demo_TRAIN.ts": ts_text(_UNEQUAL[:8], LABELS[:8]),
        "Demo_VAL.ts": ts_text(_UNEQUAL[8:], LABELS[8:]),
    },
    _UNEQUAL,
    "split",
)
_zip(
    "by_part.zip",
    {
        f"{part}.csv": table(label=LABELS)[part == PARTS].to_csv(index=False)
        for part in ("train", "val")
    },
    MATRICES,
    "split",
)
layout("folder", MATRICES, "split")(
    lambda path: write_folder(path, class_folders(npy_bytes, ".npy"))
)

layout("signals.ts", SIGNALS)(lambda path: path.write_text(ts_text(SIGNALS, LABELS)))
layout("trials-epo.fif", SIGNALS)(
    lambda path: epochs_of(SIGNALS, LABELS.tolist()).save(path, fmt="double", verbose="error")
)
layout("full.csv", MATRICES, "groups", "split")(
    lambda path: table(label=LABELS, subject=GROUPS, split=PARTS).to_csv(path, index=False)
)
layout("upper.tsv")(lambda path: table(_UPPER, label=LABELS).to_csv(path, sep="\t", index=False))
layout("lower.csv")(lambda path: np.savetxt(path, np.c_[NUMBERS, _LOWER], delimiter=","))
layout("table.xlsx", np.round(MATRICES, 9), "groups")(
    lambda path: table(np.round(MATRICES, 9).reshape(12, 9), label=LABELS, subject=GROUPS).to_excel(
        path
    )
)
layout("table.csv.gz")(lambda path: table(label=LABELS).to_csv(path))
layout("trials-epo.fif.gz", SIGNALS)(LAYOUTS["trials-epo.fif"][0])
