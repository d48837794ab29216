"""The search over views: make each of some samples, weigh them, and fit learners on the best."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import torch
from torch import Tensor

from spdcore.learners._alphas import ViewAlphas, view_alphas
from spdcore.learners._candidate import Candidate
from spdcore.learners._problem import Problem
from spdcore.learners._survey import Survey, Weights
from spdcore.learners._view_learners import fitted_learners
from spdcore.running import Monitor
from spdcore.spec import Settings, ViewAlphaRecord, ViewWeight
from spdcore.views import FittedView, build_view, proposed_views

_RANDOM_SPREAD = 0.2


@dataclass(frozen=True)
class ViewSearch:
    """A `Learner`. Its fields bound its work, beside the `views` settings."""

    is_thorough: bool
    """Whether it tries every variant of each kind of view."""
    most_surveyed: int
    most_surveyed_values: int
    """The samples, and their values in all, on which the views are weighed."""
    most_steps: int = 1000
    most_views: int = 64
    most_samples: int | None = None

    def survey(self, problem: Problem) -> Survey:
        return Survey(problem, self.most_surveyed, self.most_surveyed_values)

    def fit(
        self, problem: Problem, earlier: Sequence[Candidate], monitor: Monitor
    ) -> list[Candidate]:
        survey = self.survey(problem)
        with monitor.part(0, 0.55):
            if not (found := self.weighed(survey, problem, monitor)):
                return []
        # A round that a later one outdoes needs only one learner.
        is_last = self.is_thorough and not problem.settings.views.grows
        with monitor.part(0.55, 1):
            return fitted_learners(survey, *found, problem, monitor, is_last, self.most_samples)

    def prepare(self, problem: Problem, monitor: Monitor) -> None:
        """Does only what the next round builds on, and fits no model."""
        if self.is_thorough:
            self.weighed(self.survey(problem), problem, monitor)

    def weighed(
        self, survey: Survey, problem: Problem, monitor: Monitor
    ) -> tuple[Weights, ViewAlphas] | None:
        """The heaviest views, which the `survey` then holds, and their kernel. Found once a run."""
        monitor.begin("views")
        key = f"weights of {'all' if self.is_thorough else 'some'} views"
        if not (
            found := monitor.journal.remembered(key, lambda: self._weigh(survey, problem, monitor))
        ):
            return None
        weights = {build_view(x["kind"], x["options"]): x["weight"] for x in found["views"]}
        survey.made(weights, monitor, weights)
        survey.keep_only(weights)
        return weights, ViewAlphas(*found["alphas"])

    def _weigh(self, survey: Survey, problem: Problem, monitor: Monitor) -> dict[str, Any] | None:
        settings = problem.settings
        proposed = proposed_views(problem.inputs.front.record.profile, settings.views.kinds)
        if not self.is_thorough:
            proposed = list({type(view): view for view in reversed(proposed)}.values())[::-1]
        with monitor.part(0, 0.75):
            views = survey.made(proposed, monitor)
        if not views:
            if proposed or settings.views.kinds:
                monitor.journal.notice("No view suits the data, views.kinds and max_parameters.")
            return None
        steps = 1 + min(self.most_steps, settings.views.steps)
        updates = view_alphas(
            survey.distances(views, range(len(survey.validation.folds))),
            survey.validation,
            settings.search.relaxation,
            _control(settings, len(views)),
        )
        for alphas in islice(updates, steps):
            if self.is_thorough:
                monitor.journal.record(_record([survey.fitted[view] for view in views], alphas))
            monitor.pulse(0.75 + 0.25 * alphas.step / steps)
        weights = survey.heaviest(dict(zip(views, alphas.weights, strict=True)), self.most_views)
        chosen = [view.model_dump(mode="json") for view in survey.described(weights)]
        return {"views": chosen, "alphas": list(alphas)}


FIRST_LOOK = ViewSearch(
    is_thorough=False,
    most_surveyed=320,
    most_surveyed_values=2**22,
    most_steps=12,
    most_views=4,
    most_samples=1000,
)
ALL_VIEWS = ViewSearch(is_thorough=True, most_surveyed=1000, most_surveyed_values=2**24)


def _record(views: list[FittedView], alphas: ViewAlphas) -> ViewAlphaRecord:
    pairs = zip(views, alphas.weights, strict=True)
    weights = [ViewWeight(name=view.name, weight=min(1, weight)) for view, weight in pairs]
    return ViewAlphaRecord(
        step=alphas.step, views=weights, alphas=alphas.alphas, val_loss=alphas.loss
    )


def _control(settings: Settings, count: int) -> Tensor | None:
    """The alphas of `views.weights`. Random ones leave about as many views as searched ones do."""
    if settings.views.weights == "alphas":
        return None
    spread = _RANDOM_SPREAD if settings.views.weights == "random" else 0
    return torch.from_numpy(np.random.default_rng([settings.seed, 8]).normal(0, spread, count))
