"""model.safetensors: tensors, and one JSON header under the metadata key `spdnas`. No pickle."""

import json
from pathlib import Path
from typing import Any, Literal

import safetensors.numpy
import torch
from pydantic import Field, ValidationError
from safetensors import SafetensorError, safe_open

from spdcore.data import Preprocessor
from spdcore.errors import ModelFileError
from spdcore.models._model import Model
from spdcore.models._network import DerivedNetwork
from spdcore.spec import Architecture
from spdcore.spec._base import Spec, explain

_KEY, _NETWORK, _PREPROCESSING = "spdnas", "network.", "preprocessing."
_FORMAT_VERSION = 1


class _Header(Spec):
    format_version: Literal[1] = 1
    kind: Literal["network"] = "network"
    architecture: Architecture
    matrix_size: int = Field(ge=2)
    channels: int = Field(ge=1)
    classes: tuple[str, ...] = Field(min_length=1)
    preprocessing: dict[str, Any]


def serialise(
    network: DerivedNetwork, preprocessor: Preprocessor, classes: tuple[str, ...]
) -> bytes:
    description, arrays = preprocessor.state()
    header = _Header(
        architecture=network.architecture,
        matrix_size=network.size,
        channels=network.channels,
        classes=classes,
        preprocessing=description,
    )
    tensors = {_PREPROCESSING + name: array for name, array in arrays.items()}
    tensors |= {_NETWORK + name: t.numpy(force=True) for name, t in network.state_dict().items()}
    # safetensors writes an array's memory as it lies, so each must be in row-major order.
    ordered = {name: array.copy(order="C") for name, array in tensors.items()}
    return safetensors.numpy.save(ordered, metadata={_KEY: header.model_dump_json()})


def load(path: str | Path) -> Model:
    """Opens the model.safetensors that a run wrote."""
    name = Path(path).name
    try:
        with safe_open(path, framework="numpy") as file:
            text = (file.metadata() or {}).get(_KEY)
            keys = file.keys()
            arrays = {key: file.get_tensor(key) for key in keys}
    except FileNotFoundError:
        raise ModelFileError(f"{name}: no such file") from None
    except (OSError, SafetensorError, TypeError) as error:
        raise ModelFileError(f"{name} is not a readable safetensors file: {error}") from None
    if text is None:
        raise ModelFileError(f"{name} is a safetensors file, but spdnas did not write it")
    try:
        return _assemble(_parse(text, name), arrays)
    except ValidationError as error:
        raise ModelFileError(f"{name} is damaged: {explain(error)}") from None
    except ModelFileError:
        raise
    except (ValueError, KeyError, TypeError, RuntimeError) as error:
        raise ModelFileError(f"{name} is damaged: {error}") from None


def _parse(text: str, name: str) -> _Header:
    fields = json.loads(text)
    if fields["format_version"] > _FORMAT_VERSION:
        raise ModelFileError(
            f"{name} has format version {fields['format_version']}, and this spdnas reads up to "
            f"{_FORMAT_VERSION}; upgrade spdnas"
        )
    return _Header.model_validate(fields)


def _assemble(header: _Header, arrays: dict[str, Any]) -> Model:
    def section(prefix: str) -> dict[str, Any]:
        return {key.removeprefix(prefix): a for key, a in arrays.items() if key.startswith(prefix)}

    # Building draws weights, which must not move the caller's random state.
    with torch.random.fork_rng(devices=[]):
        network = DerivedNetwork(
            header.architecture, header.matrix_size, len(header.classes), header.channels
        )
    weights = {key: torch.from_numpy(array) for key, array in section(_NETWORK).items()}
    network.double().load_state_dict(weights)
    preprocessor = Preprocessor.from_state(header.preprocessing, section(_PREPROCESSING))
    return Model(network, preprocessor, header.classes)
