"""The API's process, as `spdnas serve` and `spdnas api` start it."""

import argparse
import signal
from pathlib import Path

import uvicorn

from spdnas_backend.app import create_app
from spdnas_backend.guard import MOST_JSON_BYTES
from spdnas_backend.store import Config, log_to_stderr, stop_on_hangup


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--home", type=Path, required=True)
    parser.add_argument("--host", required=True)
    parser.add_argument("--port", type=int, required=True)
    options = parser.parse_args()
    log_to_stderr()
    # After its orderly stop uvicorn raises the signal again, which would skip the exit handlers.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        stop_on_hangup()
    uvicorn.run(
        create_app(Config.load(options.home)),
        host=options.host,
        port=options.port,
        log_config=None,
        access_log=False,
        ws_max_size=MOST_JSON_BYTES,
        ws_per_message_deflate=False,  # Signals hardly shrink, and answers would come later.
        # An open event stream would otherwise hold up the shutdown for ever.
        timeout_graceful_shutdown=2,
    )


if __name__ == "__main__":
    main()
