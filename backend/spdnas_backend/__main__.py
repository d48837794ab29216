"""The API's process, as `spdnas serve` starts it."""

import argparse
from pathlib import Path

import uvicorn

from spdnas_backend.app import create_app
from spdnas_backend.store import Locations


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--home", type=Path, required=True)
    parser.add_argument("--host", required=True)
    parser.add_argument("--port", type=int, required=True)
    options = parser.parse_args()
    uvicorn.run(
        create_app(Locations.in_home(options.home)),
        host=options.host,
        port=options.port,
        log_level="warning",
        # An open event stream would otherwise hold up the shutdown for ever.
        timeout_graceful_shutdown=2,
    )


if __name__ == "__main__":
    main()
