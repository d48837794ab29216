"""Views of some of the samples, as distances that the alphas can weigh."""

from collections.abc import Iterable, Mapping, Sequence

from spdcore.cores import side_by_side
from spdcore.learners._alphas import START, settled
from spdcore.learners._problem import Problem
from spdcore.learners._vectors import slowest_first
from spdcore.linalg import Triangle
from spdcore.running import Monitor
from spdcore.spec import ChosenView
from spdcore.views import View, described

Weights = dict[View, float]

# Long samples are surveyed in smaller numbers, but never in fewer than this.
_FEWEST_SURVEYED = 64
# A lighter view than this costs more than it adds.
_LEAST_WEIGHT = 0.015
# Of the views' means and filters in a model's file.
_MOST_VIEW_BYTES = 2_500_000
# Beyond so many values, vectors are dropped once they have given their distances.
_MOST_HELD_VALUES = 2**24


class Survey:
    """On at most `samples` samples, which have at most so many `values` in all."""

    def __init__(self, problem: Problem, samples: int, values: int) -> None:
        count = min(samples, max(_FEWEST_SURVEYED, values // problem.inputs.values_each))
        self._maker, self.fitted, self._distances = problem.surveyed(count)
        self._problem, self.validation = problem, self._maker.validation
        self._alone: dict[View, float] = {}

    def made(
        self, views: Iterable[View], monitor: Monitor, held: Iterable[View] = ()
    ) -> list[View]:
        """Makes the `views`, and gives those that `max_parameters` allows. The `held` stay made."""
        views, maker, problem = list(dict.fromkeys(views)), self._maker, self._problem
        new, held = [view for view in views if view not in self.fitted], set(held)

        def make(view: View) -> None:
            vectors = maker.vectors(view, monitor.pulse)
            if problem.allows((vectors.fitted.width + 1) * problem.data.outputs):
                self.fitted[view], self._distances[view] = (
                    vectors.fitted,
                    vectors.squared_distances(),
                )
            if view not in held and maker.values > _MOST_HELD_VALUES:
                maker.made.pop(view, None)

        maker.prepare(new, monitor.pulse)
        monitor.side_by_side(make, slowest_first(new))
        return [view for view in views if view in self.fitted]

    def distances(self, views: Iterable[View], folds: Sequence[int]) -> list[list[Triangle]]:
        """For each view, those of these `folds`, or one matrix that serves them all."""
        found = (self._distances[view] for view in views)
        return [[by_fold[fold] for fold in folds] if by_fold[1:] else by_fold for by_fold in found]

    def keep_only(self, views: Iterable[View]) -> None:
        for view in self.fitted.keys() - views:
            del self.fitted[view], self._distances[view]
        self._maker.keep_only(self.fitted)

    def free_samples(self) -> None:
        """For when memory is short, or no round follows. The distances stay."""
        self._problem.forget_surveys()
        self._maker = self._problem.maker

    def heaviest(self, weights: Mapping[View, float], most: int) -> Weights:
        """The heaviest view always, and the next ones as far as a model's size allows."""
        problem, (first, *others) = self._problem, sorted(weights, key=lambda view: -weights[view])
        kept = [first]
        for view in others:
            together = [self.fitted[other] for other in (*kept, view)]
            if (
                len(together) <= min(most, problem.settings.views.most)
                and weights[view] >= _LEAST_WEIGHT
                and sum(other.stored_bytes for other in together) <= _MOST_VIEW_BYTES
                and problem.allows(
                    (sum(other.width for other in together) + 1) * problem.data.outputs
                )
            ):
                kept.append(view)
        total = sum(weights[view] for view in kept)
        return {view: weights[view] / total for view in kept}

    def alone(self, views: Iterable[View]) -> dict[View, float]:
        """Each view's held-out loss on its own, the least first. A weight says less: a view of
        noise can take the place of a penalty."""

        def judge(view: View) -> None:
            self._alone[view] = settled([self._distances[view]], [1.0], START, self.validation).loss

        views = list(views)
        side_by_side(judge, [view for view in views if view not in self._alone])
        return {view: self._alone[view] for view in sorted(views, key=self._alone.__getitem__)}

    def described(self, weights: Weights) -> list[ChosenView]:
        return [described(self.fitted[view], weight) for view, weight in weights.items()]
