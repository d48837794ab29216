"""The `auto` preset: alphas propose views and cells, and held-out data decides."""

from spdcore.experiments._auto._run import select_automatically
