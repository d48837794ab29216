"""From users' files to SPD matrices that are ready for a network. Imports no torch."""

from spdcore.data._ambiguity import AmbiguousDataError
from spdcore.data._dataset import Dataset
from spdcore.data._demos import DEMOS
from spdcore.data._limits import Limits
from spdcore.data._prepare import Part, PreparedData, prepare
from spdcore.data._preprocessor import Preprocessor, Transformed
from spdcore.data._readers import read_dataset
from spdcore.data._readers._numpy import write_npz
from spdcore.data._report import inspect_dataset

__all__ = [
    "DEMOS",
    "AmbiguousDataError",
    "Dataset",
    "Limits",
    "Part",
    "PreparedData",
    "Preprocessor",
    "Transformed",
    "inspect_dataset",
    "prepare",
    "read_dataset",
    "write_npz",
]
