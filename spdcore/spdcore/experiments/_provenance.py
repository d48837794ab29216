"""What a run was given, in a form that lets another repeat or recognise it."""

import hashlib
import platform
from importlib.metadata import version

from spdcore.data import Dataset
from spdcore.spec import Provenance, Settings, dotted

_LIBRARIES = ("spdnas", "torch", "numpy", "scipy", "scikit-learn", "mne")


def provenance_of(dataset: Dataset, settings: Settings) -> Provenance:
    path = dataset._origin.path
    if path is not None and path.is_file():
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
    else:
        digest = data_digest(dataset)
    return Provenance(
        data_name=path and path.absolute().name.encode(errors="replace").decode(),
        data_sha256=digest,
        data_layout=dataset._origin.description,
        given=dotted(settings.model_dump(mode="json", exclude_unset=True)),
        versions={"python": platform.python_version()}
        | {name: version(name) for name in _LIBRARIES},
    )


def data_digest(dataset: Dataset) -> str:
    digest = hashlib.sha256(repr(dataset.sampling_rate).encode())
    digest.update("\n".join(dataset.channel_names).encode())
    for column in (dataset.y, dataset.groups, dataset.split, dataset.sessions, dataset.runs):
        digest.update(b"" if column is None else column.tobytes())
    for sample in dataset.X:
        digest.update(sample.tobytes())
    return digest.hexdigest()
