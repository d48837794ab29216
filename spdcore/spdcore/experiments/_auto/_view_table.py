"""The closed-form learners on the chosen views: their rows of the table, and the mixture."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypedDict

from spdcore.experiments._auto._view_survey import Design
from spdcore.learners import (
    Candidate,
    Fit,
    KernelLearner,
    Problem,
    ViewKernel,
    ViewVectors,
    WeightedViews,
    affordable_size,
    blend,
    fit_together,
    greedy_shares,
    members_of,
    solved,
)
from spdcore.models import scaled
from spdcore.running import Clock
from spdcore.spec import CandidateScores, ChosenLearner, LearnerName
from spdcore.tasks import Validated, mixed
from spdcore.views import described

# So many of the heaviest views also get a learner of their own.
_MOST_ALONE = 4


class ViewFit(TypedDict):
    """Plain data, for the checkpoint."""

    fit: Fit
    views: list[dict[str, Any]]
    learner: dict[str, Any]
    candidates: list[dict[str, Any]]
    seconds: float


class _Row(NamedTuple):
    learner: KernelLearner
    candidate: Candidate
    validated: Validated


def view_table(
    problem: Problem,
    views: WeightedViews,
    design: Design,
    names: Sequence[LearnerName],
    clock: Clock,
    alone: bool,
) -> dict[str, _Row]:
    """Each learner on all views, then the best of them on each heavy view, while time lasts."""
    table: dict[str, _Row] = {}
    sharpness = {"linear": None, "rbf": design["sharpness"]}
    size = affordable_size(views, clock.limit - clock.seconds)
    kernels = {k: ViewKernel(views, own, design["penalty"], size) for k, own in sharpness.items()}
    longest = 0.0

    def enter(learner: KernelLearner) -> None:
        nonlocal longest
        if table and clock.is_late(longest / 2):
            return
        began, name = clock.seconds, str(len(table))
        candidate = Candidate.complete(
            name, "views", "", learner.fit(problem, problem.all_folds, clock), problem
        )
        longest = max(longest, clock.seconds - began)
        if problem.allows(candidate.parameters):
            table[name] = _Row(
                learner, candidate, problem.validation.judge(candidate.fit["held_out"])
            )

    wanted = [
        (name.split("_")[0], "logistic" in name and not problem.is_regression) for name in names
    ]
    for kind, is_logistic in dict.fromkeys(wanted):
        enter(KernelLearner(kernels[kind], is_logistic))
    for kernel in kernels.values():
        kernel.forget()
    if alone and table and len(views) > 1:
        best = min(table.values(), key=lambda row: row.validated.loss).learner
        for view, _ in views[:_MOST_ALONE]:
            kernel = ViewKernel([(view, 1.0)], best.kernel.sharpness, best.kernel.penalty, size)
            enter(replace(best, kernel=kernel))
            kernel.forget()
    return table


def view_mixture(
    problem: Problem, table: dict[str, _Row], per_prediction: float, seconds: float
) -> ViewFit:
    def allows(names: Collection[str]) -> bool:
        few = len(names) <= problem.settings.race.ensemble_size
        return few and fit_together([table[name].candidate for name in names], problem)

    task, scores = (
        problem.validation.held_out(),
        {name: row.validated for name, row in table.items()},
    )
    shares = greedy_shares(scores, task, allows)
    members, by_fold, weights = [], [], defaultdict[ViewVectors, float](float)
    for name, factor in blend(scores, shares, task).weights.items():
        learner, candidate, _ = table[name]
        members += scaled(members_of(candidate.fit, problem), factor)
        by_fold.append([(own, factor) for own in candidate.fit["held_out"]])
        for view, weight in learner.kernel.views:
            weights[view] += shares[name] * weight
    fit_seconds = sum(table[name].candidate.fit["seconds"] for name in shares)
    fit_seconds += per_prediction * len(problem.fitted)
    widest = max(len(row.learner.kernel.views) for row in table.values())
    on_all = [row for row in table.values() if len(row.learner.kernel.views) == widest]
    best = min(on_all, key=lambda row: row.validated.loss).learner
    sharpness = {"sharpness": best.kernel.sharpness} if best.kernel.sharpness else {}
    winner = ChosenLearner(name=best.name, penalty=best.kernel.penalty, **sharpness)
    ranked = sorted(weights.items(), key=lambda pair: -pair[1])
    return ViewFit(
        fit=solved(
            [mixed(own) for own in zip(*by_fold, strict=True)], members, fit_seconds, per_prediction
        ),
        views=[described(view.fitted, weight).model_dump(mode="json") for view, weight in ranked],
        learner=winner.model_dump(mode="json"),
        candidates=[
            _scores(row, shares.get(name, 0)).model_dump(mode="json") for name, row in table.items()
        ],
        seconds=seconds,
    )


def _scores(row: _Row, share: float) -> CandidateScores:
    return CandidateScores(
        views=[view.fitted.name for view, _ in row.learner.kernel.views],
        learner=row.learner.name,
        val_loss=row.validated.loss,
        val_accuracy=row.validated.accuracy,
        parameters=row.candidate.parameters,
        share=share,
    )
