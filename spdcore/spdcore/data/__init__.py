"""From users' files to SPD matrices that are ready for a network. Imports no torch."""

from spdcore.data._demos import DEMOS
from spdcore.data._overview import overview_of
from spdcore.data._prepare import (
    Part,
    PreparedData,
    draw_parts,
    on_channels,
    prepare,
    prepare_parts,
    sampling_of,
)
from spdcore.data._preview import preview_dataset
from spdcore.data._report import inspect_dataset
from spdcore.data.checking import are_labels_by_person
from spdcore.data.matrices import (
    ESTIMATORS,
    Originals,
    Preprocessor,
    Selection,
    Transformed,
    as_real_matrices,
    fewest_to_recentre,
    filter_bank,
    power_gains,
    shortest_length,
)
from spdcore.data.reading import VOLTS, read_dataset, read_samples, write_npz
from spdcore.data.samples import (
    AmbiguousDataError,
    Array,
    Dataset,
    Floats,
    Limits,
    NoUsableSampleError,
    Rows,
    Target,
    as_numbers,
    as_rate,
    as_samples,
    bridge,
    channel_key,
    chunks,
    counted,
    cut_already,
    fast_length,
    is_ragged,
    known_labels,
    levels_of,
    listing,
    mean_size,
    natural_key,
    picked_places,
    printable,
    quoted,
    resampled,
    rows_by_name,
    seconds_since_previous,
    some_of,
    steps_in,
    subjects_of,
    tally,
    traces,
    widened,
)
from spdcore.data.splitting import Fold, validation_folds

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
    "preview_dataset",
    "read_dataset",
    "write_npz",
]
