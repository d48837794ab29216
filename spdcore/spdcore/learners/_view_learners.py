"""Ridge and logistic regression, linear and RBF, on weighted views."""

import math
import time
from collections.abc import Collection, Sequence
from itertools import chain, groupby

from spdcore.cores import side_by_side
from spdcore.learners._alphas import ViewAlphas
from spdcore.learners._candidate import Candidate
from spdcore.learners._kernels import Basis, bytes_for_each_sample, linear_bases, rbf_bases
from spdcore.learners._problem import Problem
from spdcore.learners._selection import select
from spdcore.learners._survey import Survey, Weights
from spdcore.learners._vectors import MOST_DUAL, slowest_first
from spdcore.models import KernelMachine, Member
from spdcore.running import Heartbeat, Monitor
from spdcore.solvers import tuned
from spdcore.spec import Architecture, CandidateScores, ChosenLearner, ChosenView, LearnerName
from spdcore.views import FittedView, build_view, described

# The learners' memory, beside a share of the data's. Beyond it they get fewer samples.
_MOST_BYTES, _DATA_SHARE, _FEWEST_SAMPLES = 6e8, 0.125, 1000
# Logistic regression's best penalty is about this share of ridge regression's.
_LOGISTIC_PENALTY = 0.1
# With many samples, a kernel is given up where its loss is so many times the best.
_FAR_BEHIND = 1.25
# So many views also get a learner each, if the samples are few and each is nearly as good
# as all together. A worse one would enter the mixture by luck, and narrow it.
_MOST_ALONE, _NEARLY_AS_GOOD = 4, 1.05


class ViewLearners:
    """Fits learners on one set of views. Two in a row with the same kernel share its making."""

    def __init__(self, views: Sequence[ChosenView], problem: Problem, pulse: Heartbeat) -> None:
        # One order, so that a search and its architecture add up the same numbers.
        views = sorted(views, key=lambda view: (-view.weight, view.key))
        _make_views(views, problem, pulse)
        self._views = [(problem.vectors(view, pulse), view.weight) for view in views]
        self._problem, self._pulse = problem, pulse
        self._bases: dict[float | None, list[Basis]] = {}

    def fit(self, learner: ChosenLearner) -> Candidate:
        """The candidate's architecture has the penalty at which tuning ended."""
        problem, began = self._problem, time.monotonic()
        kernel, _, loss = learner.name.partition("_")
        sharpness = learner.sharpness if kernel == "rbf" else None
        if sharpness not in self._bases:
            self._bases.clear()  # before the next takes as much memory
            self._bases[sharpness] = (
                linear_bases(self._views, problem.validation, self._pulse)
                if sharpness is None
                else rbf_bases(self._views, sharpness, problem, self._pulse)
            )
        bases = self._bases[sharpness]
        penalty, validated, coefficients = tuned(
            [basis.system for basis in bases],
            problem.validation,
            problem.fitted,
            loss == "logistic",
            learner.penalty,
            self._pulse,
        )
        machine = KernelMachine(
            [view.fitted for view, _ in self._views],
            bases[-1].tensors(coefficients, problem.validation.task.prior),
            sharpness,
            [weight**0.5 * view.gain for view, weight in self._views] if sharpness else (),
        )
        architecture = Architecture(
            views=[described(view.fitted, weight) for view, weight in self._views],
            learners=[learner.model_copy(update={"penalty": penalty})],
            samples=problem.limit,
        )
        name, seconds = f"{kernel.replace('rbf', 'RBF')} {loss}", time.monotonic() - began
        return Candidate(name, "views", "", architecture, [Member(machine)], validated, seconds)


def _make_views(views: Sequence[ChosenView], problem: Problem, pulse: Heartbeat) -> None:
    """Side by side. The problem keeps them."""
    built, maker = [build_view(view.kind, view.options) for view in views], problem.maker
    maker.prepare(built, pulse)
    side_by_side(lambda view: maker.vectors(view, pulse), slowest_first(built))


def fitted_learners(
    survey: Survey,
    weights: Weights,
    alphas: ViewAlphas,
    problem: Problem,
    monitor: Monitor,
    with_all: bool = True,
    most_samples: int | None = None,
) -> list[Candidate]:
    """The learners on the weighted views that make the best mixture.

    `with_all`, it tries each learner on all the views, and the best one on single views. Otherwise
    it fits only the first of `views.learners`.
    """
    survey.keep_only(weights)
    views, everything = survey.described(weights), problem
    problem.maker.keep_only(weights)
    problem = problem.limited_to(most_samples or _affordable(survey.fitted.values(), problem))
    if with_all or problem is not everything:
        survey.free_samples()
    if problem is not everything and with_all:
        monitor.journal.notice(
            f"To bound the memory, the learners took {len(problem.samples):,} of the "
            f"{len(everything.samples):,} training samples, at random."
        )
    with monitor.part(0.2, 0.8):
        tried = _on_all_views(
            views, problem.learner_names[: None if with_all else 1], alphas, problem, monitor
        )
    best = min(tried, key=lambda candidate: candidate.loss).design.learners[0]
    has_alone = with_all and views[1:] and len(problem.samples) <= MOST_DUAL
    alone = survey.alone(weights) if has_alone else {}
    singles = [view for view, loss in alone.items() if loss < _NEARLY_AS_GOOD * alphas.loss]
    with monitor.part(0.8, 1):
        tried += monitor.side_by_side(
            lambda view: ViewLearners(survey.described({view: 1.0}), problem, monitor.pulse).fit(
                best
            ),
            singles[:_MOST_ALONE],
        )
    allowed = [candidate for candidate in tried if problem.allows(candidate.parameters)]
    if not allowed:
        return []
    shares = select(allowed, problem)
    scores = [_scores(candidate, shares.get(candidate, 0)) for candidate in allowed]
    monitor.journal.attach("candidates", scores)
    return list(shares)


def _on_all_views(
    views: Sequence[ChosenView],
    names: list[LearnerName],
    alphas: ViewAlphas,
    problem: Problem,
    monitor: Monitor,
) -> list[Candidate]:
    """For each kernel ridge comes first, and tells logistic where to start."""
    by_kernel = [
        list(alike)
        for _, alike in groupby(sorted(names, reverse=True), lambda name: name.partition("_")[0])
    ]

    def with_one_kernel(names: list[LearnerName], to_beat: float = math.inf) -> list[Candidate]:
        learners, penalty, fitted = ViewLearners(views, problem, monitor.pulse), alphas.penalty, []
        for name in names:
            start = penalty * (_LOGISTIC_PENALTY if name.endswith("logistic") else 1)
            fitted.append(
                learners.fit(ChosenLearner(name=name, sharpness=alphas.sharpness, penalty=start))
            )
            penalty = fitted[-1].design.learners[0].penalty
            if fitted[-1].loss > _FAR_BEHIND * to_beat:
                break
        return fitted

    _make_views(views, problem, monitor.pulse)  # once, for both kernels
    if len(problem.samples) <= MOST_DUAL:
        return [*chain(*monitor.side_by_side(with_one_kernel, by_kernel))]
    # With many samples, each kernel takes much memory and fills the cores by itself.
    tried = list[Candidate]()
    for alike in monitor.each(by_kernel):
        tried += with_one_kernel(alike, min((x.loss for x in tried), default=math.inf))
    return tried


def _affordable(views: Collection[FittedView], problem: Problem) -> int:
    """The most samples for the learners. Overlapping windows get less, as they are alike."""
    epochs, samples = problem.settings.data.epochs, len(problem.samples)
    fresh = min(1, epochs.hop / epochs.window) if epochs.hop and epochs.window else 1
    room = _MOST_BYTES + _DATA_SHARE * 4 * fresh * samples * problem.inputs.values_each
    most = max(_FEWEST_SAMPLES, room / bytes_for_each_sample(views, problem))
    return int(min(most, max(most / 4, fresh * samples)) if fresh < 1 else most)


def _scores(candidate: Candidate, share: float) -> dict[str, object]:
    return CandidateScores(
        views=[view.name for view in candidate.design.views],
        learner=candidate.design.learners[0].name,
        val_loss=candidate.loss,
        val_accuracy=candidate.validated and candidate.validated.accuracy,
        parameters=candidate.parameters,
        share=share,
    ).model_dump(mode="json")
