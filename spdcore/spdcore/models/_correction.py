"""What a few new samples warrant: a move of the centre, and a ridge regression with its weight."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_softmax, softmax

from spdcore.data import Array, Floats
from spdcore.solvers import Ridge, leave_one_out_ridge

# In units of the vectors' mean squared length.
_PENALTY, _REGRESSION_PENALTIES, _MOST_FOLDS = 0.1, (0.1, 1.0, 10.0, 100.0, 1e4), 5
# Before any evidence: the bounds on the ratio of the new scores' weight to that of the old ones,
# their geometric mean, and the spread of their logarithms.
_RATIO_RANGE, _MEAN_WEIGHT, _SPREAD = (1.5, 50.0), 1.4, 0.8
# A model that gives so much probability to wrong classes needs all of a correction. It is taken to
# have done so on a few more samples, since a handful of hits shows little.
_LARGE_MISS, _ASSUMED_MISSES = 0.4, 2
# So many samples a class are as likely to help as not, if the classes' separation is 2.
_EVEN_ODDS_SAMPLES = 4
# The held-out log-likelihood that a correction must gain to earn half of its weight by that alone.
_CLEAR_GAIN = 3.0
# A shift of the mean answer is noise up to so many times its variance.
_NOISE_FACTOR = 2.0


def share_beyond_noise(before: Floats, after: Floats) -> float:
    """Of the shift between the samples' mean answers, by the rule of James and Stein."""
    shift = float(np.square((after - before).mean(0)).sum())
    if len(before) < 2 or not shift:
        return 0.0
    return max(0.0, 1 - _NOISE_FACTOR * float(before.var(0).sum()) / len(before) / shift)


class Warrant(NamedTuple):
    """What labelled samples say before anything is fitted to them."""

    need: float
    """From 0 for a model that has them right, to 1."""
    odds: float
    """That they are clear and many enough to be learned from."""
    separation: float

    @classmethod
    def of(cls, labels: Array, scores: Floats, separation: float) -> "Warrant":
        """`separation` is the squared distance between classes over that within a sample."""
        shown, places, counts = np.unique(labels, return_inverse=True, return_counts=True)
        misses = 1 - softmax(scores[:, shown], 1)[np.arange(len(labels)), places]
        miss, count = (np.bincount(places, misses) / counts).mean(), len(labels)
        need = (count * miss / _LARGE_MISS + _ASSUMED_MISSES) / (count + _ASSUMED_MISSES)
        odds = max(0, separation - 1) ** 2 * count / len(shown) / _EVEN_ODDS_SAMPLES
        return cls(min(1.0, need), odds, separation)

    @property
    def centre_share(self) -> float:
        """Squared, as no held-out sample can check a centre."""
        return self.need * (self.odds / (1 + self.odds)) ** 2


def corrected_classes(
    kernel: Floats, labels: Array, old: Floats, warrant: Warrant, adds_class: bool
) -> tuple[Ridge, float]:
    """The new scores, and the weight of the `old` ones beside them.

    The separation of the classes sets the weights to start from, and cross-validation moves them.
    The model goes from the old scores alone towards those weights, as far as the `warrant` reaches,
    or all the way if it `adds_class`, of which the old scores know nothing.
    """
    shown, places = np.unique(labels, return_inverse=True)
    targets = np.eye(old.shape[1])[labels]
    both = np.stack([old, _held_out(kernel, targets)], -1)[:, shown]
    usual = _MEAN_WEIGHT * np.clip(warrant.separation**2, *_RATIO_RANGE) ** np.array([-0.5, 0.5])

    def evidence(weights: Floats) -> float:
        return float(log_softmax(both @ weights, 1)[np.arange(len(labels)), places].sum())

    def cost(logs: Floats) -> float:
        return float(np.square(logs / _SPREAD).sum() / 2 - evidence(usual * np.exp(logs)))

    best, unchanged = minimize(cost, np.zeros(2), bounds=[(-5, 3)] * 2), np.array([1.0, 0.0])
    gain = -best.fun - evidence(unchanged)
    with np.errstate(divide="ignore"):
        step = warrant.need * expit(np.logaddexp(np.log(warrant.odds), gain - _CLEAR_GAIN))
    trust, weight = unchanged + max(step, adds_class) * (usual * np.exp(best.x) - unchanged)
    fit = leave_one_out_ridge(kernel, targets, [_PENALTY])
    return Ridge(*(weight * part for part in fit)), float(trust)


def _held_out(kernel: Floats, targets: Floats) -> Floats:
    """Folds thin all classes alike, where leaving one sample out would count against its class.

    A class's only sample cannot be tested, and scores zero.
    """
    turns, counts = (targets.cumsum(0) * targets).sum(1), targets @ targets.sum(0)
    folds, scores = np.where(counts > 1, turns % _MOST_FOLDS, -1), np.zeros_like(targets)
    for fold in np.unique(folds[folds >= 0]):
        test, train = folds == fold, folds != fold
        centred = kernel[:, train] - kernel[train][:, train].mean(0)
        centred -= centred.mean(1, keepdims=True)
        fit = leave_one_out_ridge(centred[train], targets[train], [_PENALTY])
        scores[test] = fit.intercept + centred[test] @ fit.coefficients
    return scores


def corrected_numbers(kernel: Floats, targets: Floats, old: Floats) -> Ridge:
    """What to add to the `old` scores, at the weight that suits its left-out answers best."""
    errors = targets[:, None] - old
    fit = leave_one_out_ridge(kernel, errors, _REGRESSION_PENALTIES)
    weight = np.vdot(fit.left_out, errors) / (np.vdot(fit.left_out, fit.left_out) or 1)
    return Ridge(*(np.clip(weight, 0, 1) * part for part in fit))
