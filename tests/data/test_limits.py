import io
import tracemalloc
import zipfile

import h5py
import numpy as np
import pytest

from data.layouts import (
    LABELS,
    LAYOUTS,
    MATRICES,
    class_folders,
    mat_bytes,
    npy_bytes,
    write_v73,
    write_zip,
    written,
)
from data.samples import everything, prepared, settings
from spdcore.data import Dataset, Limits, inspect_dataset, prepare, read_dataset
from spdcore.errors import DataError, LimitError, SettingsError

MEGABYTE = 2**20


def peak_bytes(action):
    tracemalloc.start()
    try:
        action()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_the_defaults_lie_above_real_use():
    limits = Limits()
    assert limits.max_files > 20_000
    assert limits.max_matrix_size > 400
    assert limits.max_unpacked_bytes >= limits.max_bytes > 2 * 2**30


def test_the_environment_sets_the_limits(monkeypatch, tmp_path):
    monkeypatch.setenv("SPDNAS_MAX_FILES", "5")
    with pytest.raises(LimitError, match="limit is 5; SPDNAS_MAX_FILES"):
        read_dataset(written("afew.zip", tmp_path))
    monkeypatch.setenv("SPDNAS_MAX_FILES", "many")
    with pytest.raises(SettingsError, match="SPDNAS_MAX_FILES"):
        Limits.from_environment()


@pytest.mark.parametrize("name", LAYOUTS)
@pytest.mark.parametrize("limit", ["max_bytes", "max_unpacked_bytes"])
def test_every_layout_keeps_the_limits_on_bytes(name, limit, tmp_path):
    with pytest.raises(LimitError, match=f"SPDNAS_{limit.upper()}"):
        read_dataset(written(name, tmp_path), limits=Limits(**{limit: 500}))


def test_a_folder_keeps_the_limit_on_files(tmp_path):
    with pytest.raises(LimitError, match="SPDNAS_MAX_FILES"):
        read_dataset(written("folder", tmp_path), limits=Limits(max_files=11))
    assert len(read_dataset(tmp_path / "folder", limits=Limits(max_files=12))) == 12


@pytest.mark.parametrize("name", ["plain.npz", "upper.tsv", "signals.ts", "afew.zip"])
def test_matrix_size(name, tmp_path):
    with pytest.raises(LimitError, match=r"3 rows.*SPDNAS_MAX_MATRIX_SIZE"):
        inspect_dataset(read_dataset(written(name, tmp_path), limits=Limits(max_matrix_size=2)))


def test_signal_settings_cannot_ask_for_huge_matrices():
    with pytest.raises(LimitError, match="1,536 rows"):
        prepared(np.ones((12, 3, 2000)), LABELS, signal={"delays": 512})


def _hdf5_that_only_declares(path, zeros):
    with h5py.File(path, "w") as file:
        file.create_dataset("X", (10**6, 400, 400), "f8", chunks=(1, 400, 400))


def _npy_that_only_declares(path, zeros):
    header = {"descr": "<f8", "fortran_order": False, "shape": (10**6, 400, 400)}
    np.lib.format.write_array_header_1_0(buffer := io.BytesIO(), header)
    path.write_bytes(buffer.getvalue())


SWELLING = {
    "a.npz": lambda path, zeros: np.savez_compressed(path, X=zeros),
    "a.mat": lambda path, zeros: path.write_bytes(mat_bytes(compress=True, X=zeros)),
    "v73.mat": lambda path, zeros: write_v73(path, X=zeros),
    "a.zip": lambda path, zeros: write_zip(path, {"a.npy": npy_bytes(zeros)}),
    "nested.zip": lambda path, zeros: write_zip(path, {"a.mat": mat_bytes(compress=True, X=zeros)}),
    "a.h5": _hdf5_that_only_declares,
    "a.npy": _npy_that_only_declares,
}


@pytest.mark.parametrize("name", SWELLING)
def test_a_small_file_that_swells_is_refused_before_the_memory_is_taken(name, tmp_path):
    SWELLING[name](tmp_path / name, np.zeros((200, 100, 100)))

    def refuse():
        with pytest.raises(LimitError, match="SPDNAS_MAX_UNPACKED_BYTES"):
            read_dataset(tmp_path / name, limits=Limits(max_unpacked_bytes=4 * MEGABYTE))

    assert peak_bytes(refuse) < MEGABYTE


def test_an_archive_writes_nothing_by_its_own_paths(tmp_path, monkeypatch):
    (inner := tmp_path / "inner").mkdir()
    monkeypatch.chdir(inner)
    path = write_zip(inner / "a.zip", class_folders(npy_bytes, ".npy", root="../"))
    np.testing.assert_array_equal(read_dataset(path).X, MATRICES)
    assert set(tmp_path.rglob("*")) == {inner, path}


def test_compression_that_cannot_be_bounded_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("X.npy", npy_bytes(MATRICES))
    with pytest.raises(DataError, match="deflate"):
        read_dataset(tmp_path / "a.zip")


@pytest.mark.parametrize("way", ["link", "storage", "virtual"])
def test_hdf5_cannot_pull_in_another_file(way, tmp_path):
    other, raw = str(written("plain.h5", tmp_path)), tmp_path / "raw.bin"
    raw.write_bytes(MATRICES.tobytes())
    with h5py.File(tmp_path / "a.h5", "w") as file:
        if way == "link":
            file["X"] = h5py.ExternalLink(other, "eeg/covs")
        elif way == "storage":
            file.create_dataset("X", MATRICES.shape, "f8", external=[(raw, 0, MATRICES.nbytes)])
        else:
            layout = h5py.VirtualLayout(MATRICES.shape, "f8")
            layout[:] = h5py.VirtualSource(other, "eeg/covs", MATRICES.shape)
            file.create_virtual_dataset("X", layout)
    with pytest.raises(DataError, match="refers to another file"):
        read_dataset(tmp_path / "a.h5")


def test_hdf5_references_that_lead_to_themselves_are_refused(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        loop = file.create_dataset("loop", (2,), h5py.ref_dtype)
        loop[:] = loop.ref
    with pytest.raises(DataError, match="contain themselves"):
        read_dataset(tmp_path / "a.h5")


def test_many_small_files_take_little_more_than_their_arrays(tmp_path):
    content = mat_bytes(Y1=np.eye(20))
    path = write_zip(tmp_path / "a.zip", {f"{r % 7}/{r}.mat": content for r in range(500)})
    assert peak_bytes(lambda: read_dataset(path)) < 2 * 500 * np.eye(20).nbytes


def test_preparing_more_samples_takes_next_to_no_more_memory():
    def cost(count):
        factors = np.random.default_rng(0).normal(size=(count, 20, 24)).astype(np.float32)
        dataset = Dataset.from_arrays(factors @ factors.mT, np.arange(count) % 2)
        return peak_bytes(lambda: prepare(dataset, settings(), 0)), dataset.X.nbytes

    (few, few_bytes), (many, many_bytes) = cost(2000), cost(6000)
    assert many - few < 0.1 * (many_bytes - few_bytes)


def test_preparing_leaves_the_users_array_alone():
    X = np.array([np.outer(row[0], row[0]) + np.outer(row[1], row[1]) for row in MATRICES])
    before = X.copy()
    everything(prepared(X, LABELS).train)
    np.testing.assert_array_equal(X, before)
