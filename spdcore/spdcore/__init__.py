"""Neural architecture search on SPD matrices. Importing the package alone loads no torch."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from spdcore.models import load

__all__ = ["load"]


def __getattr__(name: str) -> Any:
    if name == "load":
        from importlib import import_module

        return import_module("spdcore.models").load
    raise AttributeError(f"module 'spdcore' has no attribute {name!r}")
