"""A reader's process: it runs each function that comes through its pipe, and sends the outcome."""

import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection

from spdcore.errors import SpdnasError


def _exit_when_orphaned(api: int) -> None:
    while os.getppid() == api:
        time.sleep(0.5)
    os._exit(1)


def _outcome(work: Callable[[], object]) -> tuple[object, Exception | None]:
    try:
        return work(), None
    except (SpdnasError, OSError, MemoryError) as error:
        return None, error
    except Exception:  # As text, since not every error can be pickled.
        return None, RuntimeError(traceback.format_exc())


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the API.
    descriptor, api, niceness = map(int, sys.argv[1:])
    os.nice(niceness)
    threading.Thread(target=_exit_when_orphaned, args=(api,), daemon=True).start()
    with suppress(EOFError, ConnectionError), Connection(descriptor) as pipe:
        while True:
            pipe.send(_outcome(pipe.recv()))
