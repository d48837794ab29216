"""MNE's epochs files."""

import struct
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from spdcore.data.reading._files import File, Reading
from spdcore.data.reading._names import KNOWN_NAMES, NameRole, key_of
from spdcore.data.samples import Dataset, Origin, listing, quoted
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
        recorded = epochs.ch_names.copy()
        try:
            epochs.pick("data", exclude="bads")
        except ValueError:
            raise DataError("it has no good EEG, MEG or other data channel") from None
    if dropped := [quoted(name) for name in recorded if name not in epochs.ch_names]:
        reading.notes.append(f"Left out channels that are bad or hold no data: {listing(dropped)}.")
    names = {code: name for name, code in epochs.event_id.items()}
    labels = _metadata(epochs, "labels", reading)
    dataset = Dataset.from_arrays(
        epochs.get_data(copy=False),
        [names.get(code, code) for code in epochs.events[:, 2]] if labels is None else labels,
        groups=_metadata(epochs, "groups", reading),
        split=_metadata(epochs, "split", reading),
        sampling_rate=epochs.info["sfreq"],
    )
    description = f"epochs, labelled by {'event' if labels is None else 'their metadata'}"
    origin = Origin(description, signals=True, channel_names=tuple(epochs.ch_names))
    return replace(dataset, _origin=origin)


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


def _metadata(epochs: Any, role: NameRole, reading: Reading) -> Any:
    """The metadata column for `role`. Labels come from the events unless a column is named."""
    read = reading.settings.read
    columns = [] if epochs.metadata is None else list(epochs.metadata.columns)
    if (wanted := getattr(read, role)) is not None:
        if wanted not in columns and read.strict:
            raise DataError(
                f"data.read.{role} names {quoted(wanted)}, but the epochs' metadata has "
                f"{listing(map(quoted, columns))}"
            )
        found = [wanted] if wanted in columns else []
    else:
        usual = () if role == "labels" else KNOWN_NAMES[role]
        found = [name for key in usual for name in columns if key_of(str(name)) == key]
    return epochs.metadata[found[0]].to_numpy(object, na_value=None) if found else None
