"""Scores of predictions against labels, and whether two models differ beyond noise."""

import math
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spdcore.data import tally
from spdcore.spec import ClassScores, Comparison, GroupScores, RegressionScores, Scores

Labels = NDArray[np.int64]
Groups = NDArray[Any] | None

_Z = NormalDist().inv_cdf(0.975)


def students_factor(units: int) -> float:
    """Standard errors in half of a 95% interval."""
    from scipy.special import stdtrit  # slow to import, and predictions need none

    return float(stdtrit(units - 1, 0.975))


_CONFIDENCE_BINS = 10
_SMALLEST_PROBABILITY = 1e-15
_FEWEST_GROUPS = 3
_LEAST_SKILL = 0.1


def score(
    labels: Labels, probabilities: NDArray[np.float64], classes: tuple[str, ...], groups: Groups
) -> Scores:
    """The label −1, of a class that training never saw, is a miss outside the confusion matrix."""
    predicted, confidence = probabilities.argmax(1), probabilities.max(1)
    hits, known = labels == predicted, labels >= 0
    confusion = np.zeros((len(classes), len(classes)), dtype=np.int64)
    np.add.at(confusion, (labels[known], predicted[known]), 1)
    of_truth = np.where(known, probabilities[np.arange(len(labels)), labels], 0)
    bins = np.minimum(_CONFIDENCE_BINS * confidence, _CONFIDENCE_BINS - 1).astype(np.int64)
    return Scores(
        samples=len(labels),
        accuracy=float(hits.mean()),
        accuracy_interval=_wilson(float(hits.mean()), len(hits)),
        balanced_accuracy=float(np.mean([hits[labels == k].mean() for k in np.unique(labels)])),
        auc=_area_under_curve(labels[known], probabilities[known]),
        log_loss=float(-np.log(of_truth.clip(_SMALLEST_PROBABILITY)).mean()),
        calibration_error=float(np.abs(np.bincount(bins, hits - confidence)).sum() / len(hits)),
        confusion=confusion.tolist(),
        per_class={
            name: ClassScores(
                samples=int((labels == k).sum()),
                recall=_mean_or_none(hits[labels == k]),
                precision=_mean_or_none(hits[predicted == k]),
            )
            for k, name in enumerate(classes)
        },
        per_group={
            name: GroupScores(samples=count, accuracy=float(hits[groups == name].mean()))
            for name, count in tally(groups).items()
        },
    )


def _area_under_curve(labels: Labels, probabilities: NDArray[np.float64]) -> float | None:
    """The chance that a sample of the second class outranks one of the first. Ties count half."""
    if probabilities.shape[1] != 2 or len(np.unique(labels)) != 2:
        return None
    first, second = np.sort(probabilities[labels == 0, 1]), probabilities[labels == 1, 1]
    outranked = first.searchsorted(second, "left") + first.searchsorted(second, "right")
    return float(outranked.mean() / (2 * len(first)))


def is_near_chance(scores: Scores | RegressionScores) -> bool:
    if isinstance(scores, RegressionScores):
        return scores.r2 < _LEAST_SKILL or scores.r2_interval[0] <= 0
    if (chance := 1 / max(1, sum(map(any, scores.confusion)))) == 1:
        return False
    skill = (scores.balanced_accuracy - chance) / (1 - chance)
    ranks_well = 2 * (scores.auc or 0) - 1 >= _LEAST_SKILL and ranks_beyond_chance(scores)
    return not (ranks_well or (skill >= _LEAST_SKILL and answers_beyond_chance(scores)))


def answers_beyond_chance(scores: Scores) -> bool:
    """Whether the recalls exceed those of answers that ignore the sample, in the same shares."""
    confusion = np.array(scores.confusion)
    sizes, shares = confusion.sum(axis=1), confusion.sum(axis=0) / confusion.sum()
    hits, shares, sizes = (own[sizes > 0] for own in (confusion.diagonal(), shares, sizes))
    return bool((hits / sizes - shares).sum() > _Z * np.sqrt((shares * (1 - shares) / sizes).sum()))


def ranks_beyond_chance(scores: Scores) -> bool:
    """Mann and Whitney's test of the AUC."""
    if scores.auc is None:
        return False
    first, second = map(sum, scores.confusion)
    return scores.auc - 0.5 > _Z * math.sqrt((first + second + 1) / (12 * first * second))


def _mean_or_none(hits: NDArray[np.bool_]) -> float | None:
    return float(hits.mean()) if len(hits) else None


def _wilson(share: float, count: int) -> tuple[float, float]:
    centre = (count * share + _Z**2 / 2) / (count + _Z**2)
    half = _Z * (count * share * (1 - share) + _Z**2 / 4) ** 0.5 / (count + _Z**2)
    return min(share, max(0.0, centre - half)), max(share, min(1.0, centre + half))


def compare(
    hits: NDArray[np.bool_],
    rival_hits: NDArray[np.bool_],
    rival: str,
    groups: Groups,
    weights: NDArray[np.float64] | float = 1.0,
) -> Comparison:
    """A paired interval over the samples (Agresti and Min, 2005), widened to that over groups."""
    gains = weights * (hits.astype(np.float64) - rival_hits)
    count, difference = len(gains) + 2, float(gains.mean())
    centre = gains.sum() / count
    half = _Z * np.sqrt(((np.square(gains).sum() + 1) / count - centre**2) / count)
    low, high = centre - half, centre + half
    if groups is not None and (units := len(np.unique(groups))) >= _FEWEST_GROUPS:
        residuals = np.bincount(np.unique(groups, return_inverse=True)[1], gains - difference)
        error = np.sqrt(units / (units - 1) * (residuals**2).sum()) / len(gains)
        half = students_factor(units) * error
        low, high = min(low, difference - half), max(high, difference + half)
    return Comparison(
        rival=rival,
        difference=difference,
        interval=(max(-1, low), min(1, high)),
        within_noise=bool(low <= 0 <= high),
    )
