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
    dtype_of,
    fast_length,
    in_pieces,
    is_ragged,
    library_of,
    mean_size,
    shrunk_by,
    some_of,
    traces,
    widened,
)
from spdcore.data.samples._channels import (
    channel_key,
    channel_title,
    picked_places,
    with_channels,
    with_channels_at,
)
from spdcore.data.samples._connectomes import with_diagonals
from spdcore.data.samples._continuity import seconds_since_previous
from spdcore.data.samples._cutting import as_epochs_say
from spdcore.data.samples._dataset import (
    COLUMNS,
    Dataset,
    Origin,
    as_rate,
    as_samples,
    cut_already,
    domains_of,
    is_epochs,
    joined_epochs,
    levels_of,
    noting,
    subjects_of,
)
from spdcore.data.samples._drop_outs import bridge
from spdcore.data.samples._epochs import kind_by_name, kinds_by_name, signal_channels
from spdcore.data.samples._labels import (
    MISSING,
    PART_NAMES,
    Target,
    as_names,
    as_numbers,
    is_one_hot,
    known_labels,
    natural_key,
    rows_by_name,
    tally,
)
from spdcore.data.samples._layout import SampleLayout, find_layout, match_layout, shape_of
from spdcore.data.samples._limits import Limits, enforce
from spdcore.data.samples._resampling import resampled
from spdcore.data.samples._scratch import empty_signals, release
from spdcore.data.samples._screen import (
    Faults,
    NoUsableSampleError,
    describe_faults,
    find_faults,
    lack_diagonals,
    look_symmetric,
    resolution,
    semidefinite_share,
    usable_rows,
)
from spdcore.data.samples._signal import (
    Signal,
    TrainedEpochs,
    as_trained,
    bridged,
    resampled_first,
    samples_at,
)
from spdcore.data.samples._task import stray_targets, task_of
from spdcore.data.samples._titles import describes_samples, is_bookkeeping, words_of
from spdcore.data.samples._windows import Windows, steps_in, windows_in
from spdcore.data.samples._wording import counted, dimensions, listing, printable, quoted
