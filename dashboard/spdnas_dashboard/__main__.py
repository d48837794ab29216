"""The dashboard's process, as `spdnas serve` and `spdnas dashboard` start it."""

import argparse
import math
import os
from pathlib import Path

from streamlit.web import cli

_LOOPBACK_NAMES = ("localhost", "127.0.0.1")
_DEFAULT_MAX_BYTES = 4 * 2**30
_OPTIONS = (
    "--server.headless=true",
    "--server.fileWatcherType=none",
    "--browser.gatherUsageStats=false",
    "--client.toolbarMode=viewer",
    "--client.showErrorLinks=false",
    "--runner.magicEnabled=false",
    "--runner.postScriptGC=false",  # A full collection after each refresh would outcost it.
    "--logger.level=warning",
    "--theme.light.primaryColor=#1f6fb2",
    "--theme.dark.primaryColor=#3d8bd0",
)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--api", required=True)
    parser.add_argument("--public-api", help="the API's address as users reach it")
    parser.add_argument("--host", required=True)
    parser.add_argument("--port", type=int, required=True)
    options = parser.parse_args()
    names = [*_LOOPBACK_NAMES, *os.environ.get("SPDNAS_ALLOWED_HOSTS", "").split(",")]
    most_bytes = int(os.environ.get("SPDNAS_MAX_BYTES") or _DEFAULT_MAX_BYTES)
    server = [
        f"--server.address={options.host}",
        f"--server.port={options.port}",
        f"--server.maxUploadSize={math.ceil(most_bytes / 2**20)}",
        *(f"--server.allowedHosts={name.strip()}" for name in names if name.strip()),
    ]
    script = str(Path(__file__).with_name("app.py"))
    addresses = options.api, options.public_api or options.api
    cli.main(["run", script, *server, *_OPTIONS, "--", *addresses], prog_name="streamlit")


if __name__ == "__main__":
    main()
