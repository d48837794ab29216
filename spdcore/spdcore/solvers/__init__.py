"""Ridge and logistic regression, for every part of spdnas that fits a linear model."""

from spdcore.solvers._cross_validated import tuned
from spdcore.solvers._leave_one_out import Ridge, leave_one_out_ridge
from spdcore.solvers._systems import Dual, Primal, System, add_outer
