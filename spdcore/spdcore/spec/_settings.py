"""The one settings model behind `--set`, the HTTP body and the Python API."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
)

from spdcore.errors import SettingsError
from spdcore.spec._base import Spec, explain
from spdcore.spec._choices import Choices, NetworkChoices, TrainChoices
from spdcore.spec._data_settings import DataSettings
from spdcore.spec._network import NetworkSettings
from spdcore.spec._tables import known_head
from spdcore.spec._training import SearchSettings, TrainSettings
from spdcore.spec._views import ViewSettings

Preset = Literal["auto", "paper"]
TaskName = Literal["auto", "classification", "regression"]
RivalName = Literal["tangent_space", "minimum_distance", "xdawn", "filter_bank_csp", "templates"]
NetworkKind = Literal["plain", "views", "filters", "spdnet", "spdnetbn"]

RIVAL_TITLES: dict[RivalName, str] = {
    "tangent_space": "tangent space + logistic",
    "minimum_distance": "minimum distance to mean",
    "xdawn": "xDAWN + tangent space",
    "filter_bank_csp": "filter-bank CSP",
    "templates": "template correlation",
}
_DEVICES = r"^(cpu|cuda(:[0-9]{1,2})?)$"
_AUTO_OPTIMISER = {
    "optimiser": "adamw",
    "learning_rate": 3e-3,
    "manifold_learning_rate": 0.05,
    "weight_decay": 0.1,
    "schedule": "cosine",
    "batch_size": 32,
    "solve_head": True,
}
_AUTO_SEARCH = _AUTO_OPTIMISER | {
    "epochs": 12,
    "order": 1,
    "alpha_learning_rate": 3e-3,
    "warm_up": 0.3,
    "max_plain_share": 0.5,
    "extra_operations": ("low_rank",),
}


def _as_name(value: object) -> object:
    """`--set positive_class=1` gives a number, and classes are named by text."""
    return str(value) if isinstance(value, int | float) else value


class RaceSettings(Spec):
    """The `race` part of the settings, for the `auto` preset."""

    trials: int | None = Field(None, ge=1, le=2000)
    """Networks to try. By default 5 to 13, by the number of samples."""
    folds: int = Field(4, ge=2, le=20)
    """Validation folds, cut from the training and validation parts together."""
    proposals: Literal["supernet", "random"] = "supernet"
    """`random` draws every network blindly from the same space, as a control."""
    networks: tuple[NetworkKind, ...] | None = Field(None, max_length=5)
    """The kinds to try; with [] none. By default `plain` on matrices, and none on signals."""
    cells: Literal["derived", "random"] = "derived"
    """`random` draws the cells blindly, without a supernet, and changes nothing else."""
    heads: tuple[Annotated[str, AfterValidator(known_head)], ...] = Field(
        ("log", "power", "subspace", "probe"), min_length=1, max_length=16
    )
    """The heads to choose from."""
    ensemble_size: int = Field(5, ge=1, le=16)
    """Most learners and networks in the returned model; 1 makes no mixture."""
    tune_data: bool = True
    """Search the views. When false, matrices are made only as `data` says."""


class Settings(Spec):
    """Everything that decides a run's outcome.

    A run depends on the values alone, and not on which of them were given.
    """

    preset: Preset = "auto"
    """`auto` returns the best model on validation folds; `paper` is SPDNetNAS as published."""
    task: TaskName = "auto"
    """`auto` is regression for numbers that plainly measure something, and asks if in doubt."""
    positive_class: Annotated[str, BeforeValidator(_as_name), Field(max_length=500)] | None = None
    """The class to detect. Of two, by default the one that is no control, or else the rarer."""
    specificity: float | None = Field(None, gt=0, lt=1)
    """The model's labels follow the threshold that has this specificity on the validation folds."""
    rival: RivalName | None = None
    """Score this classical pipeline in place of a search. It gives a result, and no model file."""
    seed: int = Field(0, ge=0, lt=2**32)
    """Seeds the split, the weights and the order of batches."""
    budget_seconds: float | None = Field(None, ge=1, le=30 * 86_400)
    """A cap on the run's time. A run that it ends early says that it is incomplete."""
    rounds: int | None = Field(None, ge=1, le=100)
    """End after so many rounds. That repeats a run which a budget or the user has ended."""
    max_parameters: int | None = Field(None, ge=1, le=10**10)
    """The most parameters that the returned model, and the best network, may have."""
    max_channels: int | None = Field(None, ge=1, le=4096)
    """The run chooses so many channels, or rows of the matrices, and the model needs only those."""
    match_size: bool = False
    """Scale the widths to the size of the published radar cell; `auto` takes that as its limit."""
    class_weights: Literal["none", "balanced"] = "none"
    """`balanced` makes every class count alike, in training and in the choice of a model."""
    baselines: Literal["all", "classical", "none"] = "all"
    """The other rows. `all` adds the usual pipelines of signals, and with networks three more."""
    dtype: Literal["float32", "float64"] = "float32"
    """Precision of training. A run moves to float64, with a notice, when it has to."""
    device: str = Field("cpu", json_schema_extra={"pattern": _DEVICES})
    """`cpu`, which the native kernels serve, or for a GPU `cuda` or `cuda:1`."""
    data: DataSettings = DataSettings()
    views: ViewSettings = ViewSettings()
    network: NetworkChoices = NetworkChoices()
    search: SearchSettings = Field(SearchSettings(), validate_default=True)
    train: TrainChoices = Field(TrainChoices(), validate_default=True)
    race: RaceSettings = RaceSettings()

    @property
    def layers(self) -> NetworkSettings:
        """`network`, with the paper's values for the keys that are null."""
        return NetworkSettings(**self.network.fixed())

    @property
    def training(self) -> TrainSettings:
        """`train`, with the preset's values for the keys that are null."""
        preset = _AUTO_OPTIMISER | {"epochs": 15} if self.preset == "auto" else {}
        return TrainSettings(**preset | self.train.fixed())

    @property
    def fits_on_validation(self) -> bool:
        """Internal: whether the data's preprocessing also learns from the validation part."""
        return self.preset == "auto" and self.training.include_validation

    def overrides(self) -> dict[str, Any]:
        """The nested values that differ from the defaults, which `resolve_settings` takes."""
        defaults = Settings(preset=self.preset).model_dump(mode="json") | {"preset": "auto"}
        return _differences(self.model_dump(mode="json"), defaults)

    @field_validator("device")
    @classmethod
    def _is_a_device(cls, device: str) -> str:
        if not re.fullmatch(_DEVICES, device):
            raise ValueError("give cpu, or for a GPU cuda, or cuda:1 for the second one")
        return device

    @field_validator("network", "search", "train", mode="before")
    @classmethod
    def _over_the_presets_values(cls, section: Any, info: ValidationInfo) -> Any:
        if isinstance(section, BaseModel):
            section = section.model_dump(exclude_unset=True)
        if not isinstance(section, Mapping):
            return section
        presets = {("auto", "search"): _AUTO_SEARCH, ("paper", "train"): dict(TrainSettings())}
        preset = presets.get((info.data.get("preset", ""), info.field_name or ""), {})
        return {**preset, **section}

    @field_validator("network")
    @classmethod
    def _is_a_network(cls, network: Choices) -> Choices:
        NetworkSettings(**network.fixed())
        return network


def _differences(values: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    return {
        key: _differences(value, defaults[key]) if isinstance(defaults[key], dict) else value
        for key, value in values.items()
        if value != defaults[key]
    }


def resolve_settings(overrides: Mapping[str, Any]) -> Settings:
    """Settings from nested overrides of the defaults, or a `SettingsError` that names the field."""
    try:
        return Settings.model_validate(overrides)
    except ValidationError as error:
        raise SettingsError(explain(error)) from None


def merged_overrides(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    return dict(base) | {
        key: merged_overrides(base[key], value)
        if isinstance(value, Mapping) and isinstance(base.get(key), Mapping) and key != "events"
        else value
        for key, value in changes.items()
    }


def dotted(overrides: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested overrides by the keys that `--set` takes. The events' names are no keys."""
    flat: dict[str, Any] = {}
    for key, value in overrides.items():
        is_section = isinstance(value, Mapping) and key != "events"
        flat |= dotted(value, f"{prefix}{key}.") if is_section else {prefix + key: value}
    return flat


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
