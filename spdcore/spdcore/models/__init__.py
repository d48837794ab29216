"""Networks built from an architecture, and trained models as they are saved and loaded."""

from spdcore.models._file import load
from spdcore.models._model import Model, Predictions
from spdcore.models._network import DerivedNetwork

__all__ = ["DerivedNetwork", "Model", "Predictions", "load"]
