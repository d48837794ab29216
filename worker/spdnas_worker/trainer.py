"""The process that makes one run. It knows no database.

It reads an `Order` from its first argument's file, writes messages to stdout, one a line, and
stops when its stdin closes. That also happens when the worker dies.
"""

import os
import sys
import threading
import time
import traceback
from collections.abc import Callable
from pathlib import Path

from spdcore.errors import RunCancelledError, SpdnasError
from spdcore.spec import resolve_settings
from spdnas_worker.messages import Failure, Message, Order

_GRACE_SECONDS = 2.0


def main() -> int:
    send = _take_stdout()
    stop = threading.Event()
    threading.Thread(target=_stop_when_stdin_closes, args=(stop,), daemon=True).start()
    try:
        _run(Order.model_validate_json(Path(sys.argv[1]).read_bytes()), send, stop)
    except RunCancelledError:
        return 1
    except Exception as error:
        traceback.print_exc()
        send(Failure(error=_in_users_words(error)))
        return 1
    return 0


def _run(order: Order, send: Callable[[Message], None], stop: threading.Event) -> None:
    # Imported here, so that a broken installation is reported as the job's failure.
    from spdcore.data import read_dataset
    from spdcore.experiments import run_search, run_train, use_threads

    use_threads(order.threads)
    settings = resolve_settings(order.settings)
    dataset = read_dataset(order.data, settings.data)
    if order.architecture is None:
        run_search(dataset, settings, order.out, report=send, should_stop=stop.is_set)
    else:
        architecture = order.architecture
        run_train(dataset, architecture, settings, order.out, report=send, should_stop=stop.is_set)


def _take_stdout() -> Callable[[Message], None]:
    """Keep stdout for messages, and send what libraries print to the log."""
    channel = os.fdopen(os.dup(sys.stdout.fileno()), "w", encoding="utf-8")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    return lambda message: print(message.model_dump_json(), file=channel, flush=True)


def _stop_when_stdin_closes(stop: threading.Event) -> None:
    os.read(sys.stdin.fileno(), 1)
    stop.set()
    time.sleep(_GRACE_SECONDS)
    os._exit(1)


def _in_users_words(error: Exception) -> str:
    if isinstance(error, SpdnasError):
        return str(error)
    if isinstance(error, MemoryError):
        return "the worker ran out of memory; try a smaller batch_size or network.reduced_size"
    return f"an unexpected {type(error).__name__} ended the run: {error}"


if __name__ == "__main__":
    sys.exit(main())
