"""A trainer process, seen from the worker."""

import multiprocessing
import os
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing import connection, forkserver, util

import psutil

from spdcore.spec import Event
from spdnas_worker import trainer
from spdnas_worker.cores import thread_variables
from spdnas_worker.messages import Failure, Order

_STOP_SECONDS = 2.0
# A socket's path holds about 100 bytes, of which multiprocessing's own names take 32.
_LONGEST_SOCKET_FOLDER = 70
_CONTEXT = multiprocessing.get_context("forkserver")
# Starting a process also polls all others, and an exit status can be read only once.
_STATUS_LOCK = threading.Lock()


def start_template(threads: int) -> None:
    """Start the process that trainers are forked from, which saves each of them the imports.

    It computes nothing, for a process that has used torch's threads cannot be forked.
    """
    os.environ.update(thread_variables(threads))
    _CONTEXT.set_forkserver_preload(["spdnas_worker.template"])
    _make_socket_folder()
    forkserver.ensure_running()


def _make_socket_folder() -> None:
    """multiprocessing keeps the folder that it makes first. A cluster's TMPDIR can be too deep."""
    given = tempfile.gettempdir()
    tempfile.tempdir = given if len(os.fsencode(given)) <= _LONGEST_SOCKET_FOLDER else "/tmp"
    util.get_temp_dir()
    tempfile.tempdir = given


class TrainerProcess:
    """A new process for each run: its memory, its threads and its crashes are its own."""

    def __init__(self, order: Order, on_event: Callable[[Event], None]) -> None:
        self.failure: str | None = None
        self._on_event, self._was_told_to_finish = on_event, False
        self._messages, sending_end = _CONTEXT.Pipe(duplex=False)
        held_end, self._lifeline = _CONTEXT.Pipe(duplex=False)
        self._process = _CONTEXT.Process(target=trainer.main, args=(order, sending_end, held_end))
        with _STATUS_LOCK, sending_end, held_end:
            self._process.start()
        self.heard_at = time.monotonic()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self) -> None:
        with self._messages, suppress(EOFError, OSError):  # The latter: killed in mid-sentence.
            while message := self._messages.recv():
                self.heard_at = time.monotonic()
                if isinstance(message, Failure):
                    self.failure = message.error
                else:
                    self._on_event(message)

    def finish(self) -> None:
        """Ask the run for its best model so far."""
        if not self._was_told_to_finish:
            self._was_told_to_finish = True
            with suppress(BrokenPipeError):  # It has just ended.
                self._lifeline.send_bytes(b"finish")

    def wait(self, seconds: float) -> int | None:
        """The exit status, once the process has ended."""
        if not connection.wait([self._process.sentinel], seconds):
            return None
        with _STATUS_LOCK:
            return self._process.exitcode

    def memory_bytes(self) -> int:
        """Of the process and its children, without mapped files, which the system can evict."""
        total = 0
        with suppress(psutil.NoSuchProcess):
            root = psutil.Process(self._process.pid)
            for member in (root, *root.children(recursive=True)):
                memory = member.memory_info()
                total += memory.rss - getattr(memory, "shared", 0)
        return total

    def close(self) -> None:
        """Ask the run to stop, kill it if it does not, and take its last messages."""
        self._lifeline.close()
        if self.wait(_STOP_SECONDS) is None:
            self._process.kill()
        self._reader.join(_STOP_SECONDS)
