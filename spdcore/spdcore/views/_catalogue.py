"""Views by name: those that a search tries, and those that a file describes."""

from collections.abc import Mapping, Sequence
from itertools import chain, zip_longest
from typing import Any

from pydantic import ValidationError

from spdcore.errors import SettingsError
from spdcore.spec import VIEWS, ChosenView, explain, look_up
from spdcore.views._fitted import FittedView
from spdcore.views._profile import Profile
from spdcore.views._view import View


def proposed_views(profile: Profile, kinds: Sequence[str] | None) -> list[View]:
    """Each kind's first variant comes before any second, so that a short search sees all kinds."""
    by_kind = [
        [view for view in look_up(VIEWS, kind).proposals(profile) if view.suits(profile)]
        for kind in (VIEWS if kinds is None else dict.fromkeys(kinds))
    ]
    in_turn = [view for view in chain(*zip_longest(*by_kind)) if view is not None]
    return [view for place, view in enumerate(in_turn) if view not in in_turn[:place]]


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
