"""Starts and stops the service's processes."""

from spdnas_backend.launcher.commands import (
    become_api,
    become_dashboard,
    become_worker,
    migrate,
    serve,
)

__all__ = ["become_api", "become_dashboard", "become_worker", "migrate", "serve"]
