"""Scores of predicted numbers against true ones."""

import numpy as np

from spdcore.data import Array, Floats, tally
from spdcore.spec import Comparison, RegressionGroupScores, RegressionScores
from spdcore.tasks._scores import students_factor

_DRAWS, _FEWEST_GROUPS = 1000, 3


def score_numbers(
    truth: Floats, predicted: Floats, half_width: float | None, groups: Array | None
) -> RegressionScores:
    errors, rng = predicted - truth, np.random.default_rng(0)
    draws = (rng.integers(len(truth), size=len(truth)) for _ in range(_DRAWS))
    low, high = np.quantile([r_squared(truth[own], errors[own]) for own in draws], [0.025, 0.975])
    return RegressionScores(
        samples=len(truth),
        r2=r_squared(truth, errors),
        r2_interval=(low, high),
        mae=np.abs(errors).mean(),
        rmse=np.sqrt(np.square(errors).mean()),
        half_width=half_width,
        coverage=None if half_width is None else np.mean(np.abs(errors) <= half_width),
        per_group={
            name: RegressionGroupScores(
                samples=count,
                r2=r_squared(truth[groups == name], errors[groups == name]),
                mae=np.abs(errors[groups == name]).mean(),
            )
            for name, count in tally(groups).items()
        },
    )


def r_squared(truth: Floats, errors: Floats) -> float:
    """0 for a truth that does not vary, as in scikit-learn."""
    return float(1 - np.square(errors).mean() / truth.var()) if np.ptp(truth) else 0.0


def compare_errors(
    truth: Floats, errors: Floats, rival_errors: Floats, rival: str, groups: Array | None
) -> Comparison:
    """Student's interval for the gain in R², over the samples, widened to that over groups."""
    gains = (rival_errors**2 - errors**2) / (truth.var() if np.ptp(truth) else 1)
    difference, halves = float(gains.mean()), []
    by_group = (
        np.zeros(len(gains), int) if groups is None else np.unique(groups, return_inverse=True)[1]
    )
    for codes, fewest in ((np.arange(len(gains)), 2), (by_group, _FEWEST_GROUPS)):
        if (units := codes.max() + 1) >= fewest:
            spread = np.sqrt(
                units / (units - 1) * np.square(np.bincount(codes, gains - difference)).sum()
            )
            halves.append(students_factor(units) * spread / len(gains))
    half = max(halves, default=abs(difference))
    return Comparison(
        rival=rival,
        difference=difference,
        interval=(difference - half, difference + half),
        within_noise=bool(abs(difference) <= half),
    )
