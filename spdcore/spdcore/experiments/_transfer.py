"""An architecture that the user gave, carried over to the data and to the run's settings."""

from spdcore.errors import SettingsError
from spdcore.experiments._matching import widened_to_match
from spdcore.learners import Feed, NetworkLearner, Problem
from spdcore.models import resize
from spdcore.running import Journal
from spdcore.spec import Architecture, DataSettings, Recipe, Settings, SignalSettings, amended

DESCRIBING_KEYS = {"sampling_rate", "time_axis"}
"""The signal settings that describe a file, and so do not carry over to other data."""


def fitted_architecture(
    architecture: Architecture, problem: Problem, journal: Journal, feed: Feed | None = None
) -> Architecture:
    """Its network. Given settings come first, then under `auto` the recipe, then the preset.

    Without a `feed`, its layers read the plain matrices.
    """
    settings = problem.settings
    if feed is None and (architecture.filters or architecture.stems):
        journal.notice(
            f"The network's {'filters' if architecture.filters else 'stems'} were left out, as "
            "they do not suit this data or preset. It reads the plain matrices."
        )
        plain = {"filters": None, "stems": None, "domain_norm": False}
        architecture = architecture.model_copy(update=plain)
    fitted = amended(architecture if feed else resize(architecture, problem.size), settings.network)
    recipe = None
    if settings.preset == "auto":
        recipe = architecture.recipe or Recipe(train=settings.train)
        given = settings.train.model_fields_set | {"include_validation"}
        train = recipe.train.model_copy(update=settings.train.model_dump(include=given))
        recipe = recipe.model_copy(update={"train": train})
    network_alone = {
        "format_version": 2,
        "recipe": recipe,
        "views": (),
        "learner": None,
        "signal": None,
        "domain_norm": fitted.domain_norm and settings.data.recenter,
    }
    fitted = fitted.model_copy(update=network_alone)
    if settings.match_size and feed is None and (fitted.cells or fitted.network.stem_sizes):
        fitted = widened_to_match(fitted, problem)
    parameters = NetworkLearner(fitted, feed, bool(fitted.filters)).parameters(problem)
    if not problem.allows(parameters):
        raise SettingsError(
            f"max_parameters is {settings.max_parameters:,}, but on this data the architecture "
            f"has {parameters:,}"
        )
    return fitted


def data_settings_for(architecture: Architecture, settings: Settings) -> DataSettings:
    """For the plain matrices: the run's settings, with the recipe's for those not given."""
    recipe = architecture.recipe
    return (
        settings.data if recipe is None else _filled(settings.data, recipe.signal, recipe.shrinkage)
    )


def binding_settings(architecture: Architecture | None, settings: Settings) -> DataSettings:
    """For the views: only what a user gave, to this run or to the one that found them."""
    if architecture is None:
        return settings.data
    recipe = architecture.recipe
    return _filled(settings.data, architecture.signal, recipe.shrinkage if recipe else None)


def _filled(
    data: DataSettings, signal: SignalSettings | None, shrinkage: float | None
) -> DataSettings:
    changes: dict[str, object] = {}
    if shrinkage is not None and "shrinkage" not in data.model_fields_set:
        changes["shrinkage"] = shrinkage
    if signal is not None and data.signal.model_fields_set <= DESCRIBING_KEYS:
        described = data.signal.model_dump(include=DESCRIBING_KEYS)
        changes["signal"] = SignalSettings(**signal.model_dump(exclude_defaults=True) | described)
    return data.model_copy(update=changes)
