"""An architecture that the user gave, fitted to the data and to the run's settings."""

from pydantic import ValidationError

from spdcore.errors import SettingsError
from spdcore.experiments._problem import Problem
from spdcore.models._network import resize
from spdcore.spec import Architecture, DataSettings, Recipe, Settings
from spdcore.spec._base import explain

DESCRIBING_KEYS = {"sampling_rate", "time_axis"}
"""The signal settings that describe a file, and so do not carry over to other data."""


def fitted_architecture(architecture: Architecture, problem: Problem) -> Architecture:
    """Settings that the user gave come first, then the recipe under `auto`, then the preset."""
    settings = problem.settings
    fields = resize(architecture, problem.size).model_dump()
    fields["network"] |= settings.network.model_dump(exclude_unset=True)
    if settings.preset == "paper":
        fields["recipe"] = None
    else:
        fields["recipe"] = (architecture.recipe or Recipe(train=settings.train)).model_dump()
        fields["recipe"]["train"] |= settings.train.model_dump(exclude_unset=True)
        fields["recipe"]["train"]["include_validation"] = settings.train.include_validation
    try:
        amended = Architecture.model_validate(fields)
    except ValidationError as error:
        raise SettingsError(f"The settings do not fit the architecture: {explain(error)}") from None
    if not problem.allows(parameters := problem.parameters(amended)):
        raise SettingsError(
            f"max_parameters is {settings.max_parameters:,}, but on this data the architecture "
            f"has {parameters:,}"
        )
    return amended


def data_settings_for(architecture: Architecture, settings: Settings) -> DataSettings:
    """The run's data settings, with the recipe's in place of those that were not given."""
    data, recipe = settings.data, architecture.recipe
    if recipe is None or settings.preset == "paper":
        return data
    changes: dict[str, object] = {"shrinkage": recipe.shrinkage}
    if recipe.signal is not None and data.signal.model_fields_set <= DESCRIBING_KEYS:
        described = data.signal.model_dump(include=DESCRIBING_KEYS)
        changes["signal"] = recipe.signal.model_copy(update=described)
    if "shrinkage" in data.model_fields_set:
        del changes["shrinkage"]
    return data.model_copy(update=changes)
