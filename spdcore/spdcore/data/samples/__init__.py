"""Samples and labels as the user gave them, and what their axes mean."""

from spdcore.data.samples._ambiguity import AmbiguousDataError
from spdcore.data.samples._arrays import (
    Array,
    Floats,
    Rows,
    add_to_diagonal,
    adjoint,
    chunks,
    divided,
    is_ragged,
    shrunk_by,
    some_of,
    traces,
    widened,
)
from spdcore.data.samples._dataset import Dataset, Origin, as_rate, as_samples, with_channels
from spdcore.data.samples._labels import MISSING, PART_NAMES, as_names, natural_key, tally
from spdcore.data.samples._layout import SampleLayout, dtype_of, find_layout, match_layout, shape_of
from spdcore.data.samples._limits import Limits, enforce
from spdcore.data.samples._screen import (
    look_semidefinite,
    look_symmetric,
    matrix_faults,
    resolution,
    rounding_tolerance,
    signal_faults,
)
from spdcore.data.samples._wording import counted, dimensions, listing, printable, quoted
