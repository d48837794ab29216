"""What settings ask of their data. A run checks it, and the API does before it queues one."""

from spdcore.errors import SettingsError
from spdcore.spec._architecture import Architecture
from spdcore.spec._settings import NetworkKind, RaceSettings, Settings


def race_kinds(settings: Settings, has_signals: bool) -> tuple[NetworkKind, ...]:
    """The kinds of network to race. On signals there are none, unless a setting asks for some."""
    race, usual = settings.race, Settings()
    if race.networks is not None:
        if "filters" in race.networks and not has_signals:
            raise SettingsError("race.networks: filters need signals, and the data holds matrices")
        return tuple(dict.fromkeys(race.networks))
    of_layers = {"heads", "proposals", "cells", "tune_data"}
    asks_for_layers = (
        settings.network.fixed()
        or settings.search.model_copy(update={"relaxation": usual.search.relaxation})
        != usual.search
        or race.model_dump(include=of_layers) != RaceSettings().model_dump(include=of_layers)
        or settings.views.kinds == ()
    )
    if asks_for_layers or not has_signals:
        return ("plain",)
    asks_for_training = race.trials or settings.train.fixed().keys() - {"include_validation"}
    return ("filters",) if asks_for_training else ()


def check_run(given: Architecture | None, settings: Settings, has_signals: bool) -> None:
    if settings.preset == "auto" and given is None and settings.layers.family != "spd":
        raise SettingsError(f"network.family: {settings.layers.family} needs the paper preset")
    if not has_signals and (settings.max_channels or (given and given.max_channels)) == 1:
        raise SettingsError("max_channels is 1, but matrices need 2 rows or more")


def check_rival(name: str, has_signals: bool, is_regression: bool) -> None:
    if is_regression and name != "tangent_space":
        raise SettingsError(f"rival: {name} needs classes, and this task is regression")
    if not has_signals and name not in ("tangent_space", "minimum_distance"):
        raise SettingsError(f"rival: {name} needs signals, and the data holds matrices")
