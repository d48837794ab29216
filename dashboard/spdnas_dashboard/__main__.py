"""The dashboard's process, as `spdnas serve` and `spdnas dashboard` start it."""

import argparse
import math
import os
from functools import partial

import streamlit as st
from starlette.middleware import Middleware

from spdnas_dashboard import app
from spdnas_dashboard.client import Api
from spdnas_dashboard.gate import Gate
from spdnas_dashboard.logins import Logins
from spdnas_dashboard.parts import downloads

_DEFAULT_MAX_BYTES = 4 * 2**30
_OPTIONS = {
    "server.headless": True,
    "server.fileWatcherType": "none",
    "browser.gatherUsageStats": False,
    "client.toolbarMode": "viewer",
    "client.showErrorLinks": False,
    "global.disableWidgetStateDuplicationWarning": True,  # A form is restored over its defaults.
    "runner.postScriptGC": False,  # A full collection after each refresh would outcost it.
    "logger.level": "warning",
    "logger.hideWelcomeMessage": True,  # It would ask a public server for this machine's address.
    "theme.light.primaryColor": "#1f6fb2",
    "theme.dark.primaryColor": "#3d8bd0",
}


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--api", required=True)
    parser.add_argument("--public-api", help="the API's address as users reach it")
    parser.add_argument("--host", required=True)
    parser.add_argument("--port", type=int, required=True)
    options = parser.parse_args()
    token = os.environ.get("SPDNAS_TOKEN") or None
    hosts = os.environ.get("SPDNAS_ALLOWED_HOSTS", "").replace(",", " ").split()
    most_bytes = int(os.environ.get("SPDNAS_MAX_BYTES") or _DEFAULT_MAX_BYTES)
    api = Api(options.api, public_url=options.public_api or options.api, token=token)
    server = {
        "server.address": options.host,
        "server.port": options.port,
        "server.maxUploadSize": math.ceil(most_bytes / 2**20),
    }
    gate = Middleware(Gate, hosts=hosts, logins=Logins(api, token) if token else None)
    site = st.App(partial(app.show, api), routes=[downloads.ROUTE], middleware=[gate])
    site.run(config=_OPTIONS | server)


if __name__ == "__main__":
    main()
