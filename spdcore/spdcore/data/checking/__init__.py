"""Finds the samples that cannot be used, and what may mislead in the rest."""

from spdcore.data.checking._channels import channel_ranges, describing_channels, failed_channels
from spdcore.data.checking._overlap import Stretches, find_stretches
from spdcore.data.checking._usable import Faults, describe_faults, find_faults, rows_without
from spdcore.data.checking._warnings import (
    class_warnings,
    find_duplicates,
    group_warnings,
    leak_warnings,
    neighbour_warnings,
    overlap_warnings,
    scale_warnings,
    straddling,
)
