"""The learners that a run's rounds consist of, their candidates, and the choice among those."""

from spdcore.learners._baselines import MINIMUM_DISTANCE, Baselines, fit_baseline, linear_name
from spdcore.learners._candidate import Candidate, Learner, PartlyDoneError
from spdcore.learners._channel_choice import with_chosen_channels
from spdcore.learners._growth import Growth
from spdcore.learners._intervals import with_constant_intervals, with_intervals
from spdcore.learners._learning_curve import learning_curve
from spdcore.learners._problem import Problem
from spdcore.learners._selection import mixture, select
from spdcore.learners._unknown import unknown_mark
from spdcore.learners._view_learners import ViewLearners
from spdcore.learners._view_search import ALL_VIEWS, FIRST_LOOK, ViewSearch
