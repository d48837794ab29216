"""Upkeep of the store that runs in the background."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_log = logging.getLogger(__name__)


@contextmanager
def repeating(name: str, chore: Callable[[], None], *, every_seconds: float) -> Iterator[None]:
    """Do `chore` in a thread, now and then again until the block ends. A failure is only logged."""
    stop = threading.Event()

    def repeat() -> None:
        was_failing = False
        while not stop.is_set():
            try:
                chore()
                was_failing = False
            except Exception as error:
                if not was_failing:
                    _log.warning("%s failed, and is tried again: %r", name, error)
                was_failing = True
            stop.wait(every_seconds)

    thread = threading.Thread(target=repeat, name=name, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
