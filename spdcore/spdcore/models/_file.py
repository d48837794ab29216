"""model.safetensors: tensors, and one JSON header under the metadata key `spdnas`. No pickle."""

import json
from pathlib import Path
from typing import Any, Literal

import numpy as np
import safetensors.numpy
import torch
from pydantic import Field, ValidationError
from safetensors import SafetensorError, safe_open

from spdcore.data import Preprocessor
from spdcore.errors import ModelFileError
from spdcore.models._baselines import MinimumDistance, TangentClassifier
from spdcore.models._model import Classifier, Member, Model
from spdcore.models._network import DerivedNetwork, blank_network
from spdcore.spec import Architecture
from spdcore.spec._base import Spec, explain

_KEY, _PREPROCESSING = "spdnas", "preprocessing."
_FORMAT_VERSION = 1


class _MemberRecord(Spec):
    """Its tensors have the prefix `member.0.`, and so on."""

    classifier: Architecture | Literal["tangent_space", "minimum_distance"]
    weight: float


class _Header(Spec):
    format_version: Literal[1] = 1
    name: str
    members: tuple[_MemberRecord, ...] = Field(min_length=1)
    matrix_size: int = Field(ge=2)
    channels: int = Field(ge=1)
    classes: tuple[str, ...] = Field(min_length=1)
    preprocessing: dict[str, Any]


def serialise(model: Model) -> bytes:
    description, arrays = model._preprocessor.state()
    first = model._members[0].classifier
    header = _Header(
        name=model.name,
        members=[
            _MemberRecord(classifier=_described(own), weight=weight)
            for own, weight in model._members
        ],
        matrix_size=first.size,
        channels=first.channels,
        classes=model.classes,
        preprocessing=description,
    )
    tensors = {_PREPROCESSING + name: array for name, array in arrays.items()}
    for place, member in enumerate(model._members):
        state = member.classifier.state_dict(prefix=f"member.{place}.")
        tensors |= {name: tensor.numpy(force=True) for name, tensor in state.items()}
    # safetensors writes an array's memory as it lies, so each must be in row-major order.
    ordered = {name: array.copy(order="C") for name, array in tensors.items()}
    return safetensors.numpy.save(ordered, metadata={_KEY: header.model_dump_json()})


def _described(classifier: Classifier) -> Architecture | str:
    return classifier.architecture if isinstance(classifier, DerivedNetwork) else classifier.kind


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
        raise ModelFileError(f"{name} cannot be opened: {explain(error)}") from None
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

    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise ValueError("some of its values are not finite")
    members = []
    for place, record in enumerate(header.members):
        classifier = _blank(record, header).double()
        state = section(f"member.{place}.")
        classifier.load_state_dict({key: torch.from_numpy(array) for key, array in state.items()})
        members.append(Member(classifier, record.weight))
    preprocessor = Preprocessor.from_state(header.preprocessing, section(_PREPROCESSING))
    return Model(header.name, members, preprocessor, header.classes)


def _blank(record: _MemberRecord, header: _Header) -> Classifier:
    shape = header.matrix_size, len(header.classes), header.channels
    if isinstance(record.classifier, Architecture):
        return blank_network(record.classifier, *shape)
    return (TangentClassifier if record.classifier == "tangent_space" else MinimumDistance)(*shape)
