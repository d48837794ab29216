"""The one settings model behind `--set`, the HTTP body and the Python API."""

import json
from collections.abc import Iterable, Mapping
from typing import Any, Literal

from pydantic import Field, ValidationError

from spdcore.errors import SettingsError
from spdcore.spec._base import Spec, explain
from spdcore.spec._data_settings import DataSettings
from spdcore.spec._network import NetworkSettings

Preset = Literal["paper"]
Relaxation = Literal["sparsemax", "sparsemax_cvx", "softmax", "sigmoid"]


class OptimiserSettings(Spec):
    """How a network's weights are fitted."""

    optimiser: Literal["sgd", "adam"] = "sgd"
    """Riemannian SGD or Riemannian Adam."""
    learning_rate: float = Field(0.025, gt=0, le=10)
    """Step size for the weights."""
    momentum: float = Field(0.0, ge=0, lt=1)
    """Momentum of SGD."""
    weight_decay: float = Field(0.0, ge=0, le=10)
    """Decay of the weights that lie on no manifold, such as the classifier's."""
    gradient_clip: float = Field(5.0, gt=0, le=1e6)
    """Largest norm of the whole Riemannian gradient."""
    batch_size: int = Field(30, ge=2, le=4096)
    """Most samples in one step."""


class SearchSettings(OptimiserSettings):
    """The `search` part of the settings."""

    epochs: int = Field(50, ge=1, le=10_000)
    """Passes over the training part."""
    order: Literal[1, 2] = 2
    """Order of the alphas' gradient. A second-order step takes five passes, not two."""
    relaxation: Relaxation = "sparsemax"
    """The map from alphas to the weights of the operations."""
    alpha_learning_rate: float = Field(3e-4, gt=0, le=10)
    """Adam's step size for the alphas."""
    alpha_weight_decay: float = Field(1e-3, ge=0, le=10)
    """Decay of the alphas."""


class TrainSettings(OptimiserSettings):
    """The `train` part of the settings."""

    epochs: int = Field(100, ge=1, le=10_000)
    """Passes over the training data."""
    include_validation: bool = True
    """Train on the validation part too. When false, it is scored after each epoch."""


class Settings(Spec):
    """Everything that decides a run's outcome."""

    preset: Preset = "paper"
    """The recipe that the other settings amend."""
    seed: int = Field(0, ge=0, lt=2**32)
    """Seeds the split, the weights and the order of batches."""
    budget_seconds: float | None = Field(None, ge=1, le=30 * 86_400)
    """Time limit for the run. Epochs are cut short to keep it."""
    dtype: Literal["float32", "float64"] = "float32"
    """Precision of training. A run moves to float64, with a notice, when it has to."""
    device: str = Field("cpu", pattern=r"^(cpu|cuda(:[0-9]{1,2})?)$")
    """The torch device. The native kernels serve the CPU."""
    data: DataSettings = DataSettings()
    network: NetworkSettings = NetworkSettings()
    search: SearchSettings = SearchSettings()
    train: TrainSettings = TrainSettings()


def resolve_settings(overrides: Mapping[str, Any]) -> Settings:
    """Settings from nested overrides of the defaults, or a `SettingsError` that names the field."""
    try:
        return Settings.model_validate(overrides)
    except ValidationError as error:
        raise SettingsError(explain(error)) from None


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """Nested overrides from `search.epochs=3` and the like. A value is JSON, or else text."""
    overrides: dict[str, Any] = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals:
            raise SettingsError(f"expected KEY=VALUE, such as search.epochs=10, not {assignment!r}")
        *parents, name = key.strip().split(".")
        section = overrides
        for parent in parents:
            section = section.setdefault(parent, {})
            if not isinstance(section, dict):
                raise SettingsError(f"{key}: {parent} was already given a value")
        try:
            section[name] = json.loads(text)
        except json.JSONDecodeError:
            section[name] = text
    return overrides
