"""The `auto` preset: a supernet proposes, and held-out data decides."""

from spdcore.experiments._auto._select import select_automatically

__all__ = ["select_automatically"]
