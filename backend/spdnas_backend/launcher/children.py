"""The launcher's child processes: started, started again when they die, and stopped."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

from spdnas_backend.store import ServiceError

PYTHON_MODULE = (sys.executable, "-P", "-m")
"""With -P, a file in the working folder cannot shadow a package."""

_MOST_DEATHS_A_MINUTE = 3
_STOP_SECONDS = 15.0


class Child:
    def __init__(self, name: str, module: Sequence[str], environment: Mapping[str, str]) -> None:
        self._name = name
        self._module = module
        self._environment = os.environ | dict(environment)
        self._deaths: list[float] = []
        self._process = self._start()

    def _start(self) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            [*PYTHON_MODULE, "spdnas_backend.tether", *self._module],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,  # Banners only: all three log to stderr.
            env=self._environment,
            start_new_session=True,  # Ctrl-C reaches the launcher alone, which passes it on once.
        )

    def keep_alive(self) -> None:
        if (status := self._process.poll()) is None:
            return
        now = time.monotonic()
        self._deaths = [death for death in self._deaths if now - death < 60] + [now]
        if len(self._deaths) >= _MOST_DEATHS_A_MINUTE:
            raise ServiceError(f"the {self._name} keeps stopping; its messages are above")
        print(f"The {self._name} stopped with status {status}. Starting it again.", file=sys.stderr)
        self._process = self._start()

    def ask_to_stop(self) -> None:
        self._process.terminate()

    def stop_by(self, deadline: float) -> None:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(max(0.0, deadline - time.monotonic()))
        self._process.kill()
        self._process.wait()


@contextmanager
def stopped_together() -> Iterator[list[Child]]:
    """A list for children, none of which outlives the block."""
    children: list[Child] = []
    try:
        yield children
    finally:
        for child in children:
            child.ask_to_stop()
        deadline = time.monotonic() + _STOP_SECONDS
        for child in children:
            child.stop_by(deadline)
