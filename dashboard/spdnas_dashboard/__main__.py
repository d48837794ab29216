"""The dashboard's process, as `spdnas serve` starts it."""

import argparse
from pathlib import Path

from streamlit.web import cli

_OPTIONS = (
    "--server.headless=true",
    "--server.fileWatcherType=none",
    "--server.allowedHosts=localhost",
    "--server.allowedHosts=127.0.0.1",
    "--browser.gatherUsageStats=false",
    "--client.toolbarMode=viewer",
    "--client.showErrorLinks=false",
    "--runner.magicEnabled=false",
    "--logger.level=warning",
    "--theme.light.primaryColor=#1f6fb2",
    "--theme.dark.primaryColor=#4a9be0",
)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--api", required=True)
    parser.add_argument("--host", required=True)
    parser.add_argument("--port", type=int, required=True)
    options = parser.parse_args()
    script = str(Path(__file__).with_name("app.py"))
    address = f"--server.address={options.host}", f"--server.port={options.port}"
    cli.main(["run", script, *address, *_OPTIONS, "--", options.api], prog_name="streamlit")


if __name__ == "__main__":
    main()
