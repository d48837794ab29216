"""model.safetensors: tensors, and one JSON header under the metadata key `spdnas`. No pickle."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
import torch
from pydantic import Field, ValidationError
from safetensors import SafetensorError, safe_open

from spdcore.data import Preprocessor, Target, fewest_to_recentre
from spdcore.errors import ModelFileError
from spdcore.models._baselines import TangentClassifier
from spdcore.models._fingerprints import FINGERPRINT_BYTES
from spdcore.models._inference import views_of
from spdcore.models._machine import KernelMachine
from spdcore.models._members import (
    Member,
    MembersRecord,
    PackedMembers,
    UnknownMark,
    pack_members,
    section,
    unpack_members,
)
from spdcore.models._model import Model
from spdcore.models._strangeness import PlainStrangeness, Strangeness
from spdcore.spec import Adaptation, FormatVersion, Threshold, explain

_KEY, _PREPROCESSING, _FINGERPRINTS = "spdnas", "preprocessing.", "fingerprints"
_FORMAT_VERSION = 3


class _Header(MembersRecord):
    format_version: FormatVersion = 3
    name: str
    matrix_size: int = Field(ge=2)
    channels: int = Field(ge=1)
    classes: tuple[str, ...]
    target: Target | None = None
    """In place of the classes, for a regression."""
    preprocessing: dict[str, Any]
    adaptation: Adaptation | None = None
    threshold: Threshold | None = None
    unknown_above: float | None = None
    """With it, the last member is no part of the answers, and scores how strange a sample is."""


def serialise(model: Model) -> bytes:
    description, arrays = model.preprocessor.state()
    packed = pack_members([*model.members, *([Member(model.mark.scorer, 0)] if model.mark else [])])
    _, channels, size, _ = model.preprocessor.whiteners.shape
    header = _Header(
        **packed["record"],
        name=model.name,
        matrix_size=size,
        channels=channels,
        classes=model.classes,
        target=model.target,
        preprocessing=description,
        adaptation=model.adaptation,
        threshold=model.threshold,
        unknown_above=model.mark.threshold if model.mark else None,
    )
    tensors = {_PREPROCESSING + name: array for name, array in arrays.items()} | packed["arrays"]
    if model.fingerprints is not None:
        tensors[_FINGERPRINTS] = model.fingerprints
    # safetensors writes an array's memory as it lies, so each must be in row-major order.
    ordered = {name: array.copy(order="C") for name, array in tensors.items()}
    return safetensors.numpy.save(ordered, metadata={_KEY: header.model_dump_json()})


def load(path: str | Path) -> Model:
    """Opens the model.safetensors at `path`, which a run or `Model.save` wrote."""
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
    except (ValueError, LookupError, TypeError, AttributeError, RuntimeError) as error:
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
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise ValueError("some of its values are not finite")
    record = header.model_dump(include=set(MembersRecord.model_fields))
    if bool(header.classes) == (header.target is not None):
        raise ValueError("it needs either classes or a target")
    count = len(header.members) - (header.unknown_above is not None)
    by_member = _outputs(count, header.classes, header.adaptation)
    shape = header.matrix_size, (outputs := by_member[0]), header.channels
    members = unpack_members(PackedMembers(record=record, arrays=arrays), shape)
    mark = None if header.unknown_above is None else _mark(members.pop(), header)
    described = {"fewest_recentred": fewest_to_recentre(outputs)} | header.preprocessing
    preprocessor = Preprocessor.from_state(described, section(arrays, _PREPROCESSING))
    target, threshold = header.target, header.threshold
    if threshold and threshold.positive_class not in header.classes:
        raise ValueError("its threshold is for a class that it lacks")
    if target and (target.spread or 0) >= len(members):
        raise ValueError("the member for its intervals is missing")
    for view in views_of(member.classifier for member in members).values():
        view.check(preprocessor.domains)
    for (classifier, _), scored in zip(members, by_member, strict=True):
        if isinstance(classifier, Strangeness | PlainStrangeness):
            raise ValueError("its mark for unknown input has no threshold")
        if isinstance(classifier, KernelMachine):
            classifier.check(scored)
        if isinstance(classifier, TangentClassifier) and len(classifier.bias) != scored:
            raise ValueError(f"a member does not score {scored} classes")
    if mark and not views_of([mark.scorer]).keys() <= views_of(c for c, _ in members).keys():
        raise ValueError("its mark for unknown input reads a view that no member does")
    prints = arrays.get(_FINGERPRINTS)
    if prints is not None and (prints.dtype, prints.shape[1:]) != (np.uint8, (FINGERPRINT_BYTES,)):
        raise ValueError("the fingerprints of its training samples have the wrong shape")
    return Model(
        header.name,
        members,
        preprocessor,
        header.classes,
        target,
        header.adaptation,
        threshold,
        prints,
        mark,
    )


def _outputs(members: int, classes: tuple[str, ...], adaptation: Adaptation | None) -> list[int]:
    """How many scores each member gives. Those before a correction lack the classes it added."""
    outputs = len(classes) or 1
    if adaptation is None:
        return [outputs] * members
    old = classes[: len(classes) - len(adaptation.added)]
    if (
        adaptation.members >= members
        or not set(adaptation.classes) <= set(classes)
        or old + adaptation.added != classes
        or (adaptation.added and set(old).isdisjoint(adaptation.classes))
    ):
        raise ValueError("its adaptation does not fit its members and classes")
    before = _outputs(members - adaptation.members, old, adaptation.earlier)
    return before + [outputs] * adaptation.members


def _mark(last: Member, header: _Header) -> UnknownMark:
    """Scoring a blank sample shows whether its tensors fit together."""
    if isinstance(scorer := last.classifier, Strangeness):
        scorer.check(1)
    elif isinstance(scorer, PlainStrangeness):
        scorer(torch.eye(header.matrix_size).double().expand(1, header.channels, -1, -1))
    else:
        raise ValueError("its mark for unknown input is missing")
    return UnknownMark(scorer, header.unknown_above or 0)
