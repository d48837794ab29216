"""Neural architecture search on SPD matrices. Importing the package alone loads no torch."""

import os
import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from spdcore.estimator import SPDNetNASClassifier, SPDNetNASRegressor
    from spdcore.models import load

__all__ = ["SPDNetNASClassifier", "SPDNetNASRegressor", "load"]
_HOMES = {
    "SPDNetNASClassifier": "spdcore.estimator",
    "SPDNetNASRegressor": "spdcore.estimator",
    "load": "spdcore.models",
}

# By default a waiting OpenMP thread spins for milliseconds. Beside any other busy program it then
# holds the core that its partner needs, and a step takes ten times as long. The runtime reads this
# when torch is first imported.
if "OMP_WAIT_POLICY" not in os.environ:
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")
# Large tensors in large pages, as NumPy has them. In small ones, a fresh tensor takes five times as
# long to touch.
if sys.platform == "linux":
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        from importlib import import_module

        return getattr(import_module(_HOMES[name]), name)
    raise AttributeError(f"module 'spdcore' has no attribute {name!r}")
