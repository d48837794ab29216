"""Whether more people would help: the views' learner is fitted again on fewer of them."""

import numpy as np

from spdcore.data import Fold, Rows
from spdcore.learners._candidate import Candidate
from spdcore.learners._problem import Problem
from spdcore.learners._view_learners import ViewLearners
from spdcore.running import Heartbeat
from spdcore.spec import CurvePoint, LearningCurve, parts_of
from spdcore.uncertainty import numbered

_SHARES, _FEWEST_PEOPLE, _MOST_SAMPLES = (0.25, 0.5, 1.0), 16, 1000


def learning_curve(on_views: Candidate, problem: Problem, pulse: Heartbeat) -> LearningCurve | None:
    """None if the people are too few to leave most of them out."""
    problem = problem.limited_to(_MOST_SAMPLES)
    samples, validation = problem.samples, problem.validation
    assert samples.groups is not None
    if (people := numbered(samples.groups)).max() + 1 < _FEWEST_PEOPLE:
        return None
    part = max(parts_of(on_views.design), key=lambda pair: (len(pair[0].views), pair[1]))[0]
    strata = 0 * people if problem.is_regression else samples.labels
    points, losses = [], []
    for share in _SHARES:
        folds = [
            Fold(_thinned(train, people, strata, share), val) for train, val in validation.folds
        ]
        fewer = problem.with_folds(folds) if share < 1 else problem
        validated = ViewLearners(part.views, fewer, pulse).fit(part.learners[0]).validated
        assert validated is not None
        count = np.mean([len(np.unique(people[fold.train])) for fold in folds])
        points.append(CurvePoint(people=count, loss=validated.loss, accuracy=validated.accuracy))
        losses.append(validated.losses)
    gains = losses[-2] - losses[-1]
    sampling = problem.data.sampling(samples.indices[validation.held_rows])
    is_rising = bool(gains.mean() > sampling.half_width((gains - gains.mean()) / len(gains)))
    half, whole = points[-2:]
    summary = (
        f"From {half.people:.0f} to {whole.people:.0f} training people, the validation loss went "
        f"from {half.loss:.3f} to {whole.loss:.3f}. "
    ) + (
        "That gain is beyond noise, so more people would probably help."
        if is_rising
        else "That is no gain beyond noise, so it does not show whether more people would help."
    )
    return LearningCurve(points=points, is_rising=is_rising, summary=summary)


def _thinned(rows: Rows, people: Rows, strata: Rows, share: float) -> Rows:
    """Those of about `share` of each class's people. A larger share has all of a smaller one."""
    kept = []
    for stratum in np.unique(strata[rows]):
        present = np.unique(people[rows[strata[rows] == stratum]])
        order = np.random.default_rng(0).permutation(present)
        kept += order[: max(1, round(share * len(order)))].tolist()
    return rows[np.isin(people[rows], kept)]
