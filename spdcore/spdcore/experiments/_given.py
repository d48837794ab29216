"""An architecture that the user gave, fitted to the data and to the run's settings."""

from spdcore.errors import SettingsError
from spdcore.experiments._matching import widened_to_match
from spdcore.experiments._problem import Problem
from spdcore.models._network import resize
from spdcore.spec import Architecture, DataSettings, Recipe, Settings
from spdcore.spec._architecture import amended

DESCRIBING_KEYS = {"sampling_rate", "time_axis"}
"""The signal settings that describe a file, and so do not carry over to other data."""


def fitted_architecture(architecture: Architecture, problem: Problem) -> Architecture:
    """Settings that the user gave come first, then the recipe under `auto`, then the preset."""
    settings = problem.settings
    fitted = amended(resize(architecture, problem.size), settings.network)
    recipe = None
    if settings.preset == "auto":
        recipe = architecture.recipe or Recipe(train=settings.train)
        given = settings.train.model_fields_set | {"include_validation"}
        train = recipe.train.model_copy(update=settings.train.model_dump(include=given))
        recipe = recipe.model_copy(update={"train": train})
    fitted = fitted.model_copy(update={"recipe": recipe})
    if settings.match_size:
        fitted = widened_to_match(fitted, problem)
    if not problem.allows(parameters := problem.parameters(fitted)):
        raise SettingsError(
            f"max_parameters is {settings.max_parameters:,}, but on this data the architecture "
            f"has {parameters:,}"
        )
    return fitted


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
