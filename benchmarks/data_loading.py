"""Time and memory of reading an archive of many small .mat files, and the cost of a batch.

Run as `python benchmarks/data_loading.py [--files N] [--size N]`. Memory is read from /proc.
"""

import argparse
import io
import multiprocessing
import tempfile
import time
import timeit
import zipfile
from pathlib import Path

import numpy as np
import scipy.io

from spdcore.data import prepare, read_dataset
from spdcore.spec import DataSettings

CLASSES, BATCH = 7, 30


def write_archive(path: Path, files: int, size: int) -> None:
    rng = np.random.default_rng(0)
    with zipfile.ZipFile(path, "w") as archive:
        for number in range(files):
            matrix = np.cov(rng.normal(size=(size, 2 * size)))
            scipy.io.savemat(content := io.BytesIO(), {"Y1": matrix}, do_compression=True)
            part = "val" if number % 5 == 0 else "train"
            archive.writestr(f"{part}/{number % CLASSES}/{number}.mat", content.getvalue())


def memory_bytes(field: str) -> int:
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return 1024 * int(status[field].split()[0])


def measure(path: Path) -> None:
    before, start = memory_bytes("VmRSS"), time.perf_counter()
    dataset = read_dataset(path)
    seconds, growth = time.perf_counter() - start, memory_bytes("VmHWM") - before
    print(f"read {len(dataset):,} files of {dataset.X.shape[1:]} in {seconds:.1f} s")
    print(
        f"peak memory grew by {growth / 1e6:.0f} MB, {growth / dataset.X.nbytes:.2f} times "
        f"the arrays' {dataset.X.nbytes / 1e6:.0f} MB"
    )
    start = time.perf_counter()
    train = prepare(dataset, DataSettings(), seed=0).train
    print(f"prepared in {time.perf_counter() - start:.1f} s")
    rows = np.random.default_rng(0).integers(len(train), size=BATCH)
    each = np.median(timeit.repeat(lambda: train.matrices(rows), number=1, repeat=200))
    print(f"a batch of {BATCH} takes {1e3 * each:.2f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=17_000)
    parser.add_argument("--size", type=int, default=20)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        write_archive(path := Path(folder, "samples.zip"), arguments.files, arguments.size)
        # In a fresh process, the peak is the reader's own.
        process = multiprocessing.get_context("spawn").Process(target=measure, args=(path,))
        process.start()
        process.join()
    raise SystemExit(process.exitcode)


if __name__ == "__main__":
    main()
