"""The rounds of `train`: a given architecture, carried over to the data and the settings."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from spdcore.data import counted
from spdcore.errors import NumericalError, SettingsError
from spdcore.experiments._outcome import no_model
from spdcore.learners import Candidate, Problem, ViewLearners, fit_baseline
from spdcore.learners.networks import (
    ALL_DIVERGED,
    network_parameters,
    open_trainer,
    reference_networks,
    suits,
    training_operations,
    widened_to_match,
)
from spdcore.models import resize
from spdcore.running import Journal, Monitor
from spdcore.spec import (
    Architecture,
    Recipe,
    Settings,
    amended,
    network_of,
    normalised,
    parts_of,
)


@dataclass(frozen=True)
class GivenModel:
    """A `Learner` of every part of an architecture's model. Each candidate has its `share`."""

    architecture: Architecture

    def fit(
        self, problem: Problem, earlier: Sequence[Candidate], monitor: Monitor
    ) -> list[Candidate]:
        if (problem := problem.limited_to(self.architecture.samples)).limit:
            monitor.journal.notice(
                f"The architecture's model learned from about {problem.limit:,} samples, "
                "and so does this one. Without its key `samples` it takes all."
            )
        # The parts with the largest shares, as many as `race.ensemble_size` allows.
        settings, parts = problem.settings, parts_of(self.architecture)
        kept = sorted(parts, key=lambda pair: -pair[1])[: settings.race.ensemble_size]
        if left_out := [share for part, share in parts if share and (part, share) not in kept]:
            monitor.journal.notice(
                f"race.ensemble_size leaves out {counted(len(left_out), 'part')}."
            )
        found = [
            replace(candidate, share=share)
            for part, share in monitor.each([pair for pair in kept if pair[0].learners and pair[1]])
            if (candidate := _closed_form(part, problem, monitor))
        ]
        networks = [pair for pair in parts if pair[0].network and pair[1] and pair in kept]
        if not found and not networks and self.architecture.network:
            networks = [(network_of(self.architecture), 1.0)]  # It is all that can be fitted.
        if networks and settings.race.networks == ():
            monitor.journal.notice("The model's networks were left out, as race.networks is empty.")
        elif networks:
            designs, shares = zip(*networks, strict=True)
            finals = _trained(
                designs, problem, monitor, designs[0] == network_of(self.architecture)
            )
            pairs = zip(finals, shares, strict=True)
            found += [replace(final, share=share) for final, share in pairs if final]
            if not found:
                raise NumericalError(ALL_DIVERGED)
        if not found:
            raise no_model(problem, monitor.journal, "Search on this data instead.")
        if not problem.allows(parameters := sum(part.parameters for part in found)):
            raise _too_large(parameters, problem)
        return [
            replace(part, share=part.share / sum(other.share for other in found)) for part in found
        ]


@dataclass(frozen=True)
class OtherNetworks:
    """A `Learner` of a given network that is no part of its model, and of those to compare with."""

    unreturned: Architecture | None

    @classmethod
    def of(cls, given: Architecture | None, settings: Settings) -> Self | None:
        """None if there are none to train."""
        if settings.preset == "auto":
            if given is None or given.network is None or settings.race.networks == ():
                return None
            if not given.network_share:
                return cls(given)
        return cls(None) if settings.baselines == "all" else None

    def fit(
        self, problem: Problem, earlier: Sequence[Candidate], monitor: Monitor
    ) -> list[Candidate]:
        found = []
        if self.unreturned and all(row.name != "trained network" for row in earlier):
            found = [
                final for final in _trained([self.unreturned], problem, monitor, True) if final
            ]
        shape = earlier[0].design.network if problem.settings.preset == "paper" else None
        with open_trainer(
            problem, monitor, len(problem.fitted) * _OPERATIONS_PER_SAMPLE
        ) as trainer:
            return found + reference_networks(problem, trainer, monitor, shape)


# About what the three networks to compare with take. It only decides whether processes are started.
_OPERATIONS_PER_SAMPLE = 1e9


def _closed_form(part: Architecture, problem: Problem, monitor: Monitor) -> Candidate | None:
    monitor.begin("views")
    (learner,), wanted = part.learners, problem.settings.views
    if not learner.reads_views:
        is_possible = learner.name == "tangent_space" or not problem.is_regression
        return fit_baseline(learner, problem, monitor.pulse) if is_possible else None
    views = [
        view
        for view in part.views
        if problem.settings.race.tune_data
        and (wanted.kinds is None or view.kind in wanted.kinds)
        and problem.suits(view)
    ][: wanted.most]
    if left_out := [view.name for view in part.views if view not in views]:
        monitor.journal.notice(
            f"Left out, as they do not suit this data or its settings: {'; '.join(left_out)}."
        )
    if not views:
        return None
    if (name := problem.suited(learner.name)) not in problem.learner_names:
        name = problem.learner_names[0]
        monitor.journal.notice(f"views.learners puts {name} in the place of {learner.name}.")
    learners = ViewLearners(normalised(views), problem, monitor.pulse)
    return learners.fit(learner.model_copy(update={"name": name}))


def _trained(
    networks: Sequence[Architecture], problem: Problem, monitor: Monitor, has_best: bool
) -> list[Candidate | None]:
    """If it `has_best`, the first is the architecture's best network, whose epochs are reported."""
    fitted = [fitted_network(network, problem, monitor.journal) for network in networks]
    operations = sum(training_operations(network, problem) for network in fitted)
    monitor.begin("race")
    with open_trainer(problem, monitor, len(problem.validation.folds) * operations) as trainer:
        finals = trainer.validated(fitted, is_first_live=has_best)
    if not all(finals):
        monitor.journal.notice("A network diverged, and was left out.")
    names = (
        f"network {place + 1}" if place or not has_best else "trained network"
        for place in range(len(finals))
    )
    return [final and replace(final, name=name) for final, name in zip(finals, names, strict=True)]


def fitted_network(architecture: Architecture, problem: Problem, journal: Journal) -> Architecture:
    """Its network alone. The settings come first, then under `auto` its recipe, then the preset."""
    settings, is_auto = problem.settings, problem.settings.preset == "auto"
    network = network_of(architecture)
    if (network.filters or network.stems) and not (is_auto and suits(network, problem)):
        journal.notice(
            f"The network's {'filters' if network.filters else 'stems'} were left out, as they do "
            "not suit this data or preset. It reads the plain matrices."
        )
        network = network.model_copy(update={"filters": None, "stems": None, "domain_norm": False})
    if is_plain := not (network.filters or network.stems):
        network = resize(network, problem.data.matrix_size)
    recipe = network.recipe or Recipe(train=settings.training)
    train = recipe.train.model_copy(
        update=settings.train.fixed() | {"include_validation": settings.training.include_validation}
    )
    network = amended(network, settings.network.fixed()).model_copy(
        update={
            "recipe": recipe.model_copy(update={"train": train}) if is_auto else None,
            "domain_norm": network.domain_norm and settings.data.recenter,
            "samples": problem.limit,
        }
    )
    if settings.match_size and is_plain and (network.cells or network.layers.stem_sizes):
        network = widened_to_match(network, problem)
    if not problem.allows(parameters := network_parameters(network, problem)):
        raise _too_large(parameters, problem)
    return network


def _too_large(parameters: int, problem: Problem) -> SettingsError:
    return SettingsError(
        f"max_parameters is {problem.settings.max_parameters:,}, but on this data the "
        f"architecture has {parameters:,}"
    )
