"""Starts and stops the service's processes on one machine."""

from spdnas_backend.launcher.commands import become_worker, serve

__all__ = ["become_worker", "serve"]
