"""The learners behind one interface, their table of out-of-fold scores, and the choice from it."""

from spdcore.learners._alphas import ViewAlphas, view_alphas
from spdcore.learners._classical import MinimumDistanceLearner, TangentLearner
from spdcore.learners._closed_form import KernelLearner, ViewKernel
from spdcore.learners._costs import step_seconds
from spdcore.learners._feeds import Feed
from spdcore.learners._kernels import WeightedViews, affordable_size
from spdcore.learners._learner import Candidate, Fit, fit_together, fitting, members_of, solved
from spdcore.learners._network import NetworkLearner, Trained, joined_fits
from spdcore.learners._problem import Problem
from spdcore.learners._selection import Blend, blend, choose, greedy_shares
from spdcore.learners._vectors import ViewVectors
