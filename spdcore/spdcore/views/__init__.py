"""Views: the ways to make SPD matrices of a sample, and the tangent vectors of those."""

from spdcore.views._catalogue import build_view, described, proposed_views
from spdcore.views._fitted import FittedView, fit_view
from spdcore.views._front import Front, FrontRecord, Inputs
from spdcore.views._profile import Band, Profile
from spdcore.views._view import View, register_view

__all__ = ["Profile", "View", "register_view"]
