"""Work on users' files, in processes apart from the API's.

A large file would hold the interpreter's lock against every other request, and one that crashes a
parser or exhausts the memory would take the API with it.
"""

import os
import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor
from pathlib import Path
from typing import ParamSpec, TypeVar

from loky import ProcessPoolExecutor

import spdcore
from spdcore.data import DEMOS, inspect_dataset, overview_of, read_dataset, write_npz
from spdcore.errors import DataError, LimitError
from spdcore.spec import DataOverview, DataReport, DataSettings
from spdnas_backend.schemas import Predictions

_IDLE_SECONDS = 300
# The cores belong to the jobs, whose threads wait for each other by spinning.
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}

_Arguments = ParamSpec("_Arguments")
_Value = TypeVar("_Value")


class Reader:
    """One process for one request at a time. It starts on demand and ends when idle."""

    def __init__(self, most_seconds: float) -> None:
        self._most_seconds = most_seconds
        self._executor = _one_process()

    def run(
        self,
        work: Callable[_Arguments, _Value],
        *args: _Arguments.args,
        **kwargs: _Arguments.kwargs,
    ) -> _Value:
        try:
            future = self._executor.submit(work, *args, **kwargs)
        except BrokenExecutor:  # It died before this request.
            self._executor = _one_process()
            future = self._executor.submit(work, *args, **kwargs)
        try:
            value: _Value = future.result(self._most_seconds)
        except TimeoutError:
            self.close()
            self._executor = _one_process()
            raise DataError(
                f"the file was not read within {self._most_seconds:g} seconds"
            ) from None
        except BrokenExecutor:
            raise DataError(
                "the process that read the file died; it is damaged, or too large for the memory"
            ) from None
        except MemoryError:
            raise LimitError("the data is too large for the server's memory") from None
        return value

    def close(self) -> None:
        self._executor.shutdown(kill_workers=True)


def _one_process() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(
        1, timeout=_IDLE_SECONDS, env=_ONE_THREAD, initializer=_follow, initargs=(os.getpid(),)
    )


def _follow(api: int) -> None:
    def exit_when_orphaned() -> None:
        while os.getppid() == api:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the API.
    threading.Thread(target=exit_when_orphaned, daemon=True).start()


def report_on(path: Path, settings: DataSettings) -> DataReport:
    return inspect_dataset(read_dataset(path, settings), settings)


def overview(path: Path, settings: DataSettings) -> DataOverview:
    return overview_of(read_dataset(path, settings), settings)


def write_demo(name: str, path: Path) -> None:
    write_npz(DEMOS[name](), path)


def predictions(model_path: Path, path: Path) -> Predictions:
    model = spdcore.load(model_path)
    predicted = model.predict_file(path)
    rows = zip(predicted.labels, predicted.probabilities.tolist(), strict=True)
    return Predictions(
        classes=list(model.classes),
        labels=predicted.labels,
        probabilities=[None if label is None else row for label, row in rows],
        notices=list(predicted.notices),
    )
