"""What a run returns, chosen before any model has seen the test part."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from spdcore.data import Floats, Rows, Target, listing, quoted
from spdcore.errors import SettingsError
from spdcore.learners import (
    Candidate,
    Problem,
    linear_name,
    mixture,
    select,
    unknown_mark,
    with_intervals,
)
from spdcore.models import Model, fingerprints_of, views_of
from spdcore.running import Journal, Monitor
from spdcore.spec import (
    DESCRIBING_KEYS,
    Architecture,
    Notice,
    Round,
    SignalSettings,
    Threshold,
    joined,
    network_of,
    parts_of,
)
from spdcore.tasks import class_probabilities, clearly_lower, threshold_for, usual_positive
from spdcore.uncertainty import means_by, numbered


@dataclass(frozen=True, eq=False)
class Outcome:
    """The one record of a run."""

    problem: Problem
    returned: Candidate
    leaderboard: list[Candidate]
    best_network: Candidate | None
    architecture: Architecture | None
    """A rival has none."""
    target: Target | None
    """A regression's, with the returned model's intervals."""
    rounds: tuple[Round, ...]
    ending: str | None
    """Why the run is incomplete, if it is."""
    repeat: dict[str, Any] | None

    @property
    def on_views(self) -> Candidate | None:
        return next((row for row in self.leaderboard if row.role == "views"), None)

    @cached_property
    def held_out(self) -> tuple[Rows, Floats]:
        """Rows of the problem's samples, and the returned model's answers from the folds."""
        rows, validated = self.problem.validation.held_rows, self.returned.validated
        if validated is None:
            return rows[:0], np.zeros((0, self.problem.data.outputs))
        scores, target = validated.scale * validated.scores, self.target
        answers = target.mean + target.scale * scores if target else class_probabilities(scores)
        return rows[: len(scores)], answers

    @cached_property
    def threshold(self) -> Threshold | None:
        """For the setting `specificity`. A rival without held-out answers has none."""
        problem, is_rival = self.problem, self.architecture is None
        positive, specificity = positive_class(problem), problem.settings.specificity
        if positive is None or specificity is None or (is_rival and not self.returned.validated):
            return None
        of_samples, of_people = self.negatives(positive)
        return Threshold(
            positive_class=problem.data.classes[positive],
            specificity=specificity,
            for_samples=threshold_for(of_samples, specificity),
            for_people=threshold_for(of_people, specificity),
        )

    def negatives(self, positive: int) -> tuple[Floats, Floats]:
        """The held-out probabilities of that class among the others: by sample, and by group."""
        samples, (rows, answers) = self.problem.samples, self.held_out
        if not (is_negative := samples.labels[rows] != positive).any():
            raise SettingsError("specificity: the model has no held-out answers for a threshold")
        found = answers[is_negative, positive]
        if samples.groups is None:
            return found, found
        return found, means_by(numbered(samples.groups[rows][is_negative]), found[:, None])[:, 0]

    def model(self) -> Model:
        returned, data = self.returned, self.problem.data
        views = views_of(member.classifier for member in returned.members).values()
        is_personal = any(fitted.view.is_personal for fitted in views)
        return Model(
            returned.name,
            returned.calibrated,
            data.preprocessor if is_personal else data.preprocessor.knowing(()),
            data.classes,
            self.target,
            threshold=self.threshold,
            fingerprints=fingerprints_of(self.problem.samples),
            mark=unknown_mark(list(views), self.problem),
        )


def positive_class(problem: Problem) -> int | None:
    """Its position among the classes. Of more than two, only the setting can name one."""
    settings, classes = problem.settings, problem.data.classes
    if (name := settings.positive_class) in classes:
        return classes.index(name)
    if name is None and len(classes) == 2:
        return usual_positive(classes, problem.samples.labels)
    if name is None and settings.specificity is None:
        return None
    if not classes:
        raise SettingsError("positive_class and specificity need classes, and this is a regression")
    choices = listing(map(quoted, classes), "or")
    if name is None:
        raise SettingsError(
            f"specificity: of these classes, positive_class must name one: {choices}"
        )
    raise SettingsError(f"positive_class is {quoted(name)}, but must be {choices}")


def contenders(table: Sequence[Candidate], problem: Problem) -> list[Candidate]:
    """Those that may be returned. SPDNet and its like are only there to compare with."""
    return [
        row
        for row in table
        if problem.allows(row.parameters)
        and (row.role != "baseline" or (row.validated and row.design.learners))
    ]


def no_model(problem: Problem, journal: Journal, advice: str) -> SettingsError:
    """The error of a run that could fit nothing. Its notices hold the causes."""
    notices = [notice.message for notice in journal.records(Notice)]
    causes = [notice for notice in notices if notice not in problem.data.notices]
    return SettingsError(" ".join(["No model could be fitted.", *causes, advice]))


def outcome_of(
    table: list[Candidate],
    problem: Problem,
    given: Architecture | None,
    monitor: Monitor,
    **progress: Any,
) -> Outcome:
    """From the candidates of all finished rounds. `progress` has the last fields of `Outcome`."""
    views_name = "searched views" if given is None else "trained views"
    if shares := {row: row.share for row in table if row.share}:
        returned, mixtures = mixture(shares, problem, views_name), list[Candidate]()
    else:
        returned, mixtures = _choice(contenders(table, problem), problem, views_name)
    best = next((row for row in table if row.name in ("searched network", "trained network")), None)
    chosen, (returned, target) = returned, with_intervals(returned, problem, monitor.check_stop)
    rows = [
        chosen,
        *mixtures,
        *filter(None, [best]),
        *(row for row in table if row.role == "baseline"),
    ]
    parts = list(parts_of(returned.design))
    if best is not None:
        # It stands first among the networks, with a share of 0 if it is no part of the model.
        design = network_of(best.design)
        parts = [
            (design, sum(share for part, share in parts if part == design)),
            *(pair for pair in parts if pair[0] != design),
        ]
    binding: dict[str, object] = {"samples": problem.limit, "shrinkage": problem.binding.shrinkage}
    if problem.has_signals:
        binding["signal"] = SignalSettings(
            **problem.binding.signal.model_dump(exclude=DESCRIBING_KEYS)
        )
    architecture = joined(parts).model_copy(
        update=binding if problem.settings.preset == "auto" else {}
    )
    if count := len(problem.data.chosen_channels):
        architecture = architecture.model_copy(update={"max_channels": count})
    rows = [returned if row is chosen else row for row in dict.fromkeys(rows)]
    best = returned if best is chosen else best
    return Outcome(problem, returned, rows, best, architecture, target, **progress)


def _choice(
    table: list[Candidate], problem: Problem, views_name: str
) -> tuple[Candidate, list[Candidate]]:
    """The model to return, and the mixtures to list.

    The best of many owes some of its score to luck, so a favourite yields only to a clear lead.
    That is the model on the views for signals, and the linear model for matrices.
    """
    on_views = [row for row in table if row.role == "views"]
    mixtures = [mixture(select(on_views, problem), problem, views_name)] if on_views else []
    favourites = [*mixtures, *(row for row in table if row.name == linear_name(problem))]
    favourite = favourites[0 if problem.has_signals else -1] if favourites else None
    if problem.has_signals and mixtures:
        # A little of a worse baseline is not worth the plain matrices in every prediction.
        table = [row for row in table if row.role != "baseline" or row.loss < mixtures[0].loss]
    best = mixture(select(table, problem), problem, views_name)
    if best.role == "views":
        best = mixtures[0]
    elif best.role == "ensemble":
        mixtures.append(best)
    if (
        favourite
        and favourite.validated
        and best.validated
        and not clearly_lower(best.validated.losses, favourite.validated.losses)
    ):
        return favourite, mixtures
    return best, mixtures
