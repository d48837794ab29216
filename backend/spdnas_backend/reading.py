"""Work on users' files and models, in processes apart from the API's.

A large file would hold the interpreter's lock against every other request, and one that crashes a
parser or exhausts the memory would take the API with it.
"""

import asyncio
import os
import subprocess
import sys
import threading
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from functools import partial
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path
from typing import ParamSpec, TypeVar

from starlette.concurrency import run_in_threadpool

from spdcore.data import DEMOS, inspect_dataset, overview_of, read_dataset, write_npz
from spdcore.errors import DataError, LimitError, RunCancelledError
from spdcore.spec import DataOverview, DataReport, DataSettings, TaskName

MOST_SMALL_BYTES = 2**20
_POLL_SECONDS = 0.1
# The cores belong to the jobs, whose threads wait for each other by spinning.
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}

_Arguments = ParamSpec("_Arguments")
_Value = TypeVar("_Value")


class Reader:
    """One process for one request at a time. It starts on demand."""

    def __init__(self, most_seconds: float, niceness: int = 0) -> None:
        self._most_seconds, self._niceness = most_seconds, niceness
        self._process: subprocess.Popen[bytes] | None = None
        self._pipe: Connection
        self.abandoned = threading.Event()
        """While it is set, `run` ends the process and raises."""

    def run(
        self,
        work: Callable[_Arguments, _Value],
        *args: _Arguments.args,
        **kwargs: _Arguments.kwargs,
    ) -> _Value:
        if self._process is None or self._process.poll() is not None:
            self._start()
        value: _Value
        try:
            self._pipe.send(partial(work, *args, **kwargs))
            self._await_outcome()
            value, error = self._pipe.recv()
        except (EOFError, OSError):
            self.close()
            raise DataError(
                "the process that read the file died; it is damaged, or too large for the memory"
            ) from None
        if isinstance(error, MemoryError):
            raise LimitError("the data is too large for the server's memory")
        if error is not None:
            raise error
        return value

    def _start(self) -> None:
        self._pipe, far_end = Pipe()
        with far_end:
            numbers = map(str, (far_end.fileno(), os.getpid(), self._niceness))
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "spdnas_backend.reader_process", *numbers],
                stdin=subprocess.DEVNULL,
                pass_fds=[far_end.fileno()],
                env=os.environ | _ONE_THREAD,
            )

    def _await_outcome(self) -> None:
        deadline = time.monotonic() + self._most_seconds
        while not self._pipe.poll(_POLL_SECONDS):
            if self.abandoned.is_set():
                self.close()
                raise RunCancelledError("nobody waits for this any more")
            if time.monotonic() > deadline:
                self.close()
                raise DataError(f"the file was not read within {self._most_seconds:g} seconds")

    def close(self) -> None:
        """Ends the process. The next `run` starts another."""
        if self._process:
            self._process.kill()
            self._process.wait()


class Pool:
    """The readers for one kind of work. One that has been idle for so long gives up its memory."""

    def __init__(self, readers: list[Reader], idle_seconds: float | None) -> None:
        self._readers, self._idle_seconds = readers, idle_seconds
        self._endings: dict[Reader, asyncio.TimerHandle] = {}
        self._free = asyncio.LifoQueue[Reader]()  # The reader that was just used is warm.
        for reader in readers:
            self._free.put_nowait(reader)

    @asynccontextmanager
    async def one(self) -> AsyncIterator[Reader]:
        """Requests wait for their turn here, where they hold none of the handlers' threads."""
        reader = await self._free.get()
        if ending := self._endings.pop(reader, None):
            ending.cancel()
        reader.abandoned.clear()
        try:
            yield reader
        finally:
            if self._idle_seconds:
                loop = asyncio.get_running_loop()
                self._endings[reader] = loop.call_later(self._idle_seconds, reader.close)
            self._free.put_nowait(reader)

    async def run(self, work: Callable[[Reader], _Value]) -> _Value:
        """Does `work` in a thread, once a reader is free. Cancelling this stops the reader."""
        async with self.one() as reader:
            thread = asyncio.ensure_future(run_in_threadpool(work, reader))
            try:
                return await asyncio.shield(thread)
            except asyncio.CancelledError:
                reader.abandoned.set()
                with suppress(Exception):
                    await thread
                raise

    def close(self) -> None:
        for reader in self._readers:
            reader.close()


class Readers:
    """Each kind of work has its pool, so that a short request never waits behind a long one."""

    def __init__(self, most_seconds: float) -> None:
        def pool(count: int, idle_seconds: float | None, niceness: int = 0) -> Pool:
            return Pool([Reader(most_seconds, niceness) for _ in range(count)], idle_seconds)

        self._small, self._large = pool(3, idle_seconds=3600), pool(2, idle_seconds=300)
        self.explaining = pool(2, idle_seconds=300, niceness=5)
        self.exporting = pool(1, idle_seconds=300, niceness=5)
        """One reader, so that a second request for a model's file finds the first one's."""
        self.streaming = pool(1, idle_seconds=None)
        """One reader, which holds the state of every open stream."""

    def one_for(self, size_bytes: int) -> AbstractAsyncContextManager[Reader]:
        return (self._small if size_bytes <= MOST_SMALL_BYTES else self._large).one()

    def close(self) -> None:
        for pool in (self._small, self._large, self.explaining, self.exporting, self.streaming):
            pool.close()


def report_on(path: Path, settings: DataSettings, task: TaskName = "auto") -> DataReport:
    return inspect_dataset(read_dataset(path, settings, task=task), settings, task)


def overview(path: Path, settings: DataSettings, task: TaskName) -> DataOverview:
    return overview_of(read_dataset(path, settings, task=task), settings, task)


def write_demo(name: str, path: Path) -> None:
    write_npz(DEMOS[name](), path)
