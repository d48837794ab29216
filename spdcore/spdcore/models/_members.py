"""A model's members, and their form in a file or a checkpoint: JSON and named arrays."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any, Literal, NamedTuple, TypedDict

import torch
from pydantic import Field, JsonValue
from torch import Tensor

from spdcore.data import Array
from spdcore.models._baselines import MinimumDistance, TangentClassifier
from spdcore.models._fed_network import FedNetwork
from spdcore.models._inference import Classifier, OnFront, views_of
from spdcore.models._machine import KernelMachine
from spdcore.models._network import DerivedNetwork, blank_network
from spdcore.models._strangeness import PlainStrangeness, Strangeness
from spdcore.spec import Architecture, Spec, ViewKind
from spdcore.views import FittedView, Front, FrontRecord, build_view

Network = DerivedNetwork | FedNetwork
PlainShape = tuple[int, int, int]
"""The size of the plain matrices, the classes, and the matrices per sample."""


class Member(NamedTuple):
    """A model's class scores are the weighted sum of its members'. The weights calibrate them."""

    classifier: Classifier
    weight: float = 1.0


class UnknownMark(NamedTuple):
    """A sample is unknown if its score is above the threshold."""

    scorer: Strangeness | PlainStrangeness
    threshold: float


def scaled(members: Iterable[Member], factor: float) -> list[Member]:
    return [Member(classifier, factor * weight) for classifier, weight in members]


class _ViewRecord(Spec):
    """Its tensors are `view.0.whiteners` and those under `view.0.state.`, and so on."""

    kind: ViewKind
    options: dict[str, JsonValue]


class _MachineRecord(Spec):
    views: tuple[Annotated[int, Field(ge=0)], ...] = Field(min_length=1)
    """Positions in the header's `views`."""
    sharpness: float | None = Field(gt=0)
    gains: tuple[float, ...]


class _FedRecord(Spec):
    architecture: Architecture
    views: tuple[Annotated[int, Field(ge=0)], ...]
    """Those of its stems."""


class _StrangenessRecord(Spec):
    strangeness_in: tuple[Annotated[int, Field(ge=0)], ...]
    """Its views. Without any it reads the plain matrices."""


_Described = Architecture | _MachineRecord | _FedRecord | _StrangenessRecord


class _MemberRecord(Spec):
    """Its tensors have the prefix `member.0.`, and so on."""

    classifier: _Described | Literal["tangent_space", "minimum_distance"]
    weight: float


class MembersRecord(Spec):
    members: tuple[_MemberRecord, ...] = Field(min_length=1)
    views: tuple[_ViewRecord, ...] = ()
    front: FrontRecord | None = None
    """Its tensors are `front.offset` and `front.scale`."""


class PackedMembers(TypedDict):
    record: dict[str, Any]
    arrays: dict[str, Array]


def pack_members(members: Sequence[Member]) -> PackedMembers:
    views = views_of(member.classifier for member in members)
    tensors: dict[str, Tensor] = {}
    front = None
    for place, (classifier, _) in enumerate(members):
        if isinstance(classifier, OnFront):
            state, front = classifier.stored_state(), classifier.front
        elif isinstance(classifier, PlainStrangeness):
            state = classifier.of_features.stored_state()
        else:
            state = classifier.state_dict()
        tensors |= {f"member.{place}.{name}": tensor for name, tensor in state.items()}
    for place, view in enumerate(views.values()):
        tensors[f"view.{place}.whiteners"] = view.whiteners
        tensors |= {f"view.{place}.state.{name}": tensor for name, tensor in view.state.items()}
    # In the order that files have, since a product rounds differently in another.
    arrays = {name: tensor.contiguous().numpy(force=True) for name, tensor in tensors.items()}
    if front is not None:
        arrays |= {"front.offset": front.offset, "front.scale": front.scale}
    record = MembersRecord(
        members=[
            _MemberRecord(classifier=_described(classifier, list(views)), weight=weight)
            for classifier, weight in members
        ],
        views=[_ViewRecord(kind=view.kind, options=view.options) for view in views.values()],
        front=front and front.record,
    )
    return PackedMembers(record=record.model_dump(mode="json"), arrays=arrays)


def _described(classifier: Classifier, keys: list[str]) -> _Described | str:
    if isinstance(classifier, OnFront):
        places = [keys.index(view.key) for view in classifier.views]
        if isinstance(classifier, FedNetwork):
            return _FedRecord(architecture=classifier.architecture, views=places)
        if isinstance(classifier, Strangeness):
            return _StrangenessRecord(strangeness_in=places)
        return _MachineRecord(views=places, sharpness=classifier.sharpness, gains=classifier.gains)
    if isinstance(classifier, PlainStrangeness):
        return _StrangenessRecord(strangeness_in=())
    return classifier.architecture if isinstance(classifier, DerivedNetwork) else classifier.kind


def unpack_members(packed: PackedMembers, shape: PlainShape) -> list[Member]:
    record, arrays = MembersRecord.model_validate(packed["record"]), packed["arrays"]

    def tensors(prefix: str) -> dict[str, Tensor]:
        return {name: torch.tensor(array) for name, array in section(arrays, prefix).items()}

    views, front = [], None
    if record.front is not None:
        front = Front(record.front, arrays["front.offset"], arrays["front.scale"])
        for place, stored in enumerate(record.views):
            state, whiteners = tensors(f"view.{place}.state."), arrays[f"view.{place}.whiteners"]
            view = build_view(stored.kind, stored.options)
            views.append(FittedView(view, front, state, torch.tensor(whiteners)))
    return [
        Member(_classifier(stored, tensors(f"member.{k}."), front, views, shape), stored.weight)
        for k, stored in enumerate(record.members)
    ]


def section(arrays: Mapping[str, Array], prefix: str) -> dict[str, Array]:
    return {key.removeprefix(prefix): arrays[key] for key in arrays if key.startswith(prefix)}


def _classifier(
    record: _MemberRecord,
    state: dict[str, Tensor],
    front: Front | None,
    views: list[FittedView],
    shape: PlainShape,
) -> Classifier:
    described = record.classifier
    classifier: Classifier
    if isinstance(described, _MachineRecord):
        read = [views[place] for place in described.views]
        return KernelMachine(read, state, described.sharpness, described.gains).double()
    if isinstance(described, _StrangenessRecord):
        read = [views[place] for place in described.strangeness_in]
        return (Strangeness(read, state) if read else PlainStrangeness(state)).double()
    if isinstance(described, _FedRecord):
        if front is None:
            raise ValueError("a member needs the front, which is missing")
        read, domains = [views[k] for k in described.views], len(state.get("norm.means", ()))
        with torch.random.fork_rng(devices=[]):
            classifier = FedNetwork(described.architecture, shape[1], front, read, domains)
    elif isinstance(described, Architecture):
        classifier = blank_network(described, *shape)
    elif described == "tangent_space":  # A correction may score added classes too.
        classifier = TangentClassifier(shape[0], len(state["bias"]), shape[2])
    else:
        classifier = MinimumDistance(*shape)
    classifier.double().load_state_dict(state)
    return classifier
