"""Finds the samples that cannot be used, and what may mislead in the rest."""

from spdcore.data.checking._usable import Faults, describe_faults, find_faults, rows_without
from spdcore.data.checking._warnings import (
    class_warnings,
    find_duplicates,
    leak_warnings,
    scale_warnings,
    straddling,
)
