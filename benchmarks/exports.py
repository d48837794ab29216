"""Exports the benchmarks' default models, and runs them with only onnxruntime and NumPy."""

import argparse
import subprocess
import time
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnxruntime

from measuring import heading, median_seconds, report
from protocols import FURTHER_SIGNALS, MATRICES, PROTOCOLS, SIGNALS
from running import spdnas
from spdcore import load
from spdcore.data import read_dataset
from spdcore.models import Model
from spdcore.running import use_threads
from spdcore.spec import MODEL_FILE, DataSettings

BARE_PYTHON = Path(__file__).parents[1] / "build/onnxruntime/bin/python"
BARE_RUN = """
import numpy, onnxruntime
session = onnxruntime.InferenceSession("model.onnx")
numpy.save("found.npy", session.run(None, {"samples": numpy.load("samples.npy")})[0])
"""


def commonest_samples(path: Path) -> np.ndarray:
    """Up to 100 of the commonest length, in the precision of an export's input."""
    X = read_dataset(path, DataSettings()).X
    lengths = np.array([sample.shape[-1] for sample in X])
    rows = np.random.default_rng(0).permutation(
        np.flatnonzero(lengths == np.bincount(lengths).argmax())
    )
    X = np.stack([X[row] for row in rows[:100]])
    return X.astype(np.complex64 if np.iscomplexobj(X) else np.float32)


def compare(name: str, model: Model, X: np.ndarray, folder: Path) -> None:
    started, is_signal = time.perf_counter(), model.preprocessor.record.layout.kind == "signals"
    model.export(folder / "model.onnx", steps=X.shape[-1] if is_signal else None)
    megabytes = (folder / "model.onnx").stat().st_size / 1e6
    detail = f"{time.perf_counter() - started:.0f} s, {megabytes:.1f} MB"
    encoded = np.stack([X.real, X.imag], -1) if np.iscomplexobj(X) else X
    shape = onnxruntime.InferenceSession(folder / "model.onnx").get_inputs()[0].shape
    np.save(folder / "samples.npy", encoded.reshape(len(X), *shape[1:]))
    subprocess.run([BARE_PYTHON, "-c", BARE_RUN], cwd=folder, check=True)
    # One by one, since a recentring model would centre a batch on itself.
    predict = model.predict if model.target else model.predict_proba
    gaps = np.load(folder / "found.npy") - np.concatenate([predict(x[None]) for x in X])
    report(
        f"{name}: largest difference, in 1e-3", 1e3 * abs(gaps).max(), "", at_most=1, detail=detail
    )


def time_a_window(model: Model, window: np.ndarray, file: Path) -> None:
    use_threads(1)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(file, options)
    stream = model.stream(window.shape[-1] / model.preprocessor.settings.signal.sampling_rate)
    work = {
        "ONNX Runtime": lambda: session.run(None, {"samples": window[None]}),
        "stream": lambda: stream.push(window),
    }
    for (way, call), bar in zip(work.items(), (3, 5), strict=True):
        seconds = median_seconds({way: call}, 2)[way]
        report(f"A window of gestures, {way}", 1e3 * seconds, "ms", at_most=bar)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[*SIGNALS, *FURTHER_SIGNALS, "knee", *MATRICES])
    parser.add_argument("--runs", type=Path, help="A folder that keeps the runs, by name.")
    arguments = parser.parse_args()
    heading("Exports")
    warnings.simplefilter("ignore")
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        for name in arguments.names:
            (path, given), run = next(PROTOCOLS[name](folder)), (arguments.runs or folder) / name
            if not (run / MODEL_FILE).exists():
                spdnas("search", path, settings=given, threads=2, keep=run)
            model, X = load(run / MODEL_FILE), commonest_samples(path)
            compare(name, model, X, folder)
            if name == "gestures":
                time_a_window(model, X[0], folder / "model.onnx")


if __name__ == "__main__":
    main()
