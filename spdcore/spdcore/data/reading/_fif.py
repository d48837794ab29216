"""MNE's epochs, and their files."""

import struct
import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from spdcore.data.reading._files import File, Reading
from spdcore.data.reading._roles import Role, assign_roles
from spdcore.data.samples import Dataset, Origin
from spdcore.errors import DataError, MissingExtraError

_TAG = struct.Struct(">iiii")
_BLOCK_START, _EPOCHS_BLOCKS, _REFERENCE_BLOCK = 104, (122, 373), 118


def read_fif(file: File, reading: Reading) -> Dataset:
    try:
        import mne
    except ImportError:
        raise MissingExtraError(".fif files need MNE: pip install 'spdnas[eeg]'") from None

    reading.reserve(2 * file.size)  # MNE widens single precision
    with file.open() as stream:
        content = stream.read()
    _check_blocks(content)
    # MNE reads epochs only from a path. An archive's member has none.
    with mne.use_log_level("error"), tempfile.TemporaryDirectory() as folder:
        (copy := Path(folder, "copy-epo.fif")).write_bytes(content)
        del content
        epochs = mne.read_epochs(copy, preload=True)
    return read_epochs(epochs, {}, reading)


def read_epochs(epochs: Any, given: Mapping[Role, Any], reading: Reading) -> Dataset:
    """The events are the labels, unless those are `given` or a column of the metadata is named."""
    signals = Dataset.from_arrays(epochs)  # First, as loading them may drop bad epochs.
    reading.notes += signals._origin.notes
    metadata = {} if epochs.metadata is None else epochs.metadata
    columns = {str(name): own.to_numpy(object, na_value=None) for name, own in metadata.items()}
    names = {code: name for name, code in epochs.event_id.items()}
    events = [names.get(code, code) for code in epochs.events[:, 2]]
    roles = assign_roles(columns, reading, given={"labels": events, **given}, guess=False)
    dataset = roles.dataset(
        signals.X, sampling_rate=signals.sampling_rate, channel_names=signals.channel_names
    )
    description = f"epochs, labelled by {'their metadata' if 'labels' in roles.names else 'event'}"
    return replace(dataset, _origin=Origin(description, signals=True))


def _check_blocks(content: bytes) -> None:
    """Walk the chain of tags, which MNE would follow for ever if it led backwards."""
    position, blocks = 0, set()
    while position < len(content):
        kind, _, size, following = _TAG.unpack_from(content, position)
        end = position + _TAG.size + size
        if size < 0 or end > len(content) or 0 < following < end:
            raise ValueError("the tags of the .fif file do not fit together")
        if kind == _BLOCK_START:
            blocks.add(int.from_bytes(content[end - size : end]))
        if following < 0:
            break
        position = following or end
    if blocks.isdisjoint(_EPOCHS_BLOCKS):
        raise DataError(
            "it holds no epochs. Cut a recording into trials and save those: "
            "mne.Epochs(raw, events, event_id, tmin, tmax).save('data-epo.fif')"
        )
    if _REFERENCE_BLOCK in blocks:
        raise DataError("it is one piece of a split file; save each subset of epochs on its own")
