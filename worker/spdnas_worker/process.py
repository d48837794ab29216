"""A trainer process, seen from the worker."""

import os
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue

from spdcore.spec import Event
from spdnas_worker.cores import thread_variables
from spdnas_worker.messages import MESSAGE, Failure, Order

LOG_FILE = "log.txt"
_STOP_SECONDS = 3.0


class TrainerProcess:
    """A fresh interpreter for each run: its memory, its threads and its crashes are its own."""

    def __init__(self, order: Order) -> None:
        self.failure: str | None = None
        self._events: SimpleQueue[Event] = SimpleQueue()
        order_path = Path(order.out, "order.json")
        order_path.write_text(order.model_dump_json(), encoding="utf-8")
        with Path(order.out, LOG_FILE).open("wb") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "spdnas_worker.trainer", order_path],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env=os.environ | thread_variables(order.threads),
                start_new_session=True,  # Ctrl-C is for the worker, which hands the job back.
            )
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self) -> None:
        assert self._process.stdout is not None
        with self._process.stdout as lines:
            for line in lines:
                if not line.endswith(b"\n"):
                    break  # Killed in mid-sentence.
                message = MESSAGE.validate_json(line)
                if isinstance(message, Failure):
                    self.failure = message.error
                else:
                    self._events.put(message)

    def wait(self, seconds: float) -> int | None:
        """The exit status, once the process has ended and all of its messages are read."""
        try:
            status = self._process.wait(seconds)
        except subprocess.TimeoutExpired:
            return None
        self._reader.join()
        return status

    def new_events(self) -> list[Event]:
        return [self._events.get() for _ in range(self._events.qsize())]

    def close(self) -> None:
        """Ask the run to stop, and kill it if it does not."""
        assert self._process.stdin is not None
        self._process.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_STOP_SECONDS)
        self._process.kill()
        self._process.wait()
