"""Views by name: those that a search tries, and those that a file describes."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import ValidationError

from spdcore.errors import SettingsError
from spdcore.spec import VIEWS, ChosenView, explain, look_up
from spdcore.views._fitted import FittedView
from spdcore.views._profile import Profile
from spdcore.views._view import View

# A view that is fitted in each fold takes longer, so its later variants wait longer.
_FOLDS_COST = 3


def proposed_views(profile: Profile, kinds: Sequence[str] | None) -> list[View]:
    """Each kind's first variant comes before any second, so that a short search sees all kinds."""
    turns: dict[View, int] = {}
    for kind in VIEWS if kinds is None else kinds:
        suitable = [own for own in look_up(VIEWS, kind).proposals(profile) if own.suits(profile)]
        for place, view in enumerate(suitable):
            turns.setdefault(view, place * (_FOLDS_COST if view.reads_labels else 1))
    return sorted(turns, key=turns.__getitem__)


def build_view(kind: str, options: Mapping[str, Any]) -> View:
    try:
        view: View = look_up(VIEWS, kind).model_validate(options)
    except ValidationError as error:
        raise SettingsError(f"The options of the view {kind} are wrong: {explain(error)}") from None
    return view


def described(fitted: FittedView, weight: float) -> ChosenView:
    rate = fitted.front.record.profile.sampling_rate or 1
    return ChosenView(
        name=fitted.name,
        weight=min(1, weight),
        kind=fitted.kind,
        options=fitted.options,
        bands=[(low * rate, high * rate) for low, high in fitted.view.bands(fitted.state)],
    )
