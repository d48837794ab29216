"""Ridge and logistic regression, linear and RBF, on weighted views."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from torch import Tensor

from spdcore.data import Floats
from spdcore.learners._kernels import Basis, WeightedViews, linear_basis, rbf_basis
from spdcore.learners._learner import Fit, solved
from spdcore.learners._problem import Problem
from spdcore.learners._solvers import best_penalty, logistic_coefficients, ridge_coefficients
from spdcore.models import Member
from spdcore.running import Clock
from spdcore.spec import LearnerName

# Logistic regression's best penalty is about this share of ridge regression's.
_LOGISTIC_PENALTY = 0.1


@dataclass(eq=False)
class ViewKernel:
    """One kernel over some views. Its two learners share the work of making it."""

    views: WeightedViews
    sharpness: float | None
    """None for the linear kernel."""
    penalty: float
    """The best that is known for ridge regression."""
    size: int
    """The most coefficients, from `affordable_size`."""
    _bases: dict[int, Basis] = field(default_factory=dict)
    _shared: list[Tensor] = field(default_factory=list)

    def basis(self, problem: Problem, part: int) -> Basis:
        """For a fold, or after those for the final fit."""
        part *= any(len(view.by_part) > 1 for view, _ in self.views)
        if part not in self._bases:
            self._bases[part] = (
                linear_basis(self.views, part, problem.validation.folds, self.size, self._shared)
                if self.sharpness is None
                else rbf_basis(self.views, part, self.sharpness, self.size, problem)
            )
        return self._bases[part]

    def forget(self) -> None:
        """Frees the memory of its kernel matrices."""
        self._bases.clear()
        self._shared.clear()


@dataclass(frozen=True)
class KernelLearner:
    kernel: ViewKernel
    is_logistic: bool

    @property
    def name(self) -> LearnerName:
        if self.kernel.sharpness is None:
            return "linear_logistic" if self.is_logistic else "linear_ridge"
        return "rbf_logistic" if self.is_logistic else "rbf_ridge"

    def fit(self, problem: Problem, folds: Sequence[int], clock: Clock) -> Fit:
        validation, kernel = problem.validation, self.kernel
        task, held_out = validation.task, validation.held_out()
        solve = logistic_coefficients if self.is_logistic else ridge_coefficients
        prior = task.prior.double().numpy()
        systems = [kernel.basis(problem, fold).system for fold in problem.all_folds]

        def attempt(penalty: float) -> tuple[float, tuple[float, list[Floats]]]:
            by_fold = []
            for system, (train, val) in zip(systems, validation.folds, strict=True):
                clock.pulse()
                scores = system.predict(solve(system, task, train, penalty))
                by_fold.append(scores[val].double().numpy())
            validated = held_out.calibrate(np.concatenate(by_fold), prior)
            scale = validated.scale
            return validated.loss, (scale, [scale * scores + prior for scores in by_fold])

        start = kernel.penalty * (_LOGISTIC_PENALTY if self.is_logistic else 1)
        penalty, (scale, by_fold) = best_penalty(attempt, start, clock)
        if not self.is_logistic:
            kernel.penalty = penalty
        began, final = clock.seconds, kernel.basis(problem, len(systems))
        coefficients = solve(final.system, task, problem.fitted, penalty)
        machine = final.machine(scale * coefficients, task.prior)
        return solved(by_fold, [Member(machine)], clock.seconds - began)
