"""What adapting a model did, and explanation.json."""

from typing import Literal

from pydantic import Field

from spdcore.spec._base import Spec

EXPLANATION_FILE = "explanation.json"


class Adaptation(Spec):
    """How a model was fitted to one person or session."""

    samples: int
    labelled: int = 0
    classes: tuple[str, ...] = ()
    """Those of the labelled samples. The correction leaves the others' probabilities alone."""
    centre_share: float
    """How far the centre moved from that of the training data to that of the new samples."""
    members: int = Field(0, ge=0)
    """So many of the model's last members are the correction."""
    trust: float = 1.0
    """The weight of the other members' scores beside it."""
    notices: tuple[str, ...] = ()


class Importance(Spec):
    """What the model loses when one thing is taken away."""

    name: str
    importance: float
    """The rise of the mean loss."""
    spread: float
    """Its standard error."""
    stands_out: bool
    """The rise is beyond noise, given how many things were tried."""


class Pattern(Spec):
    """Where the source lies that a score follows. It is no filter's weights."""

    name: str
    kind: Literal["power", "waveform"]
    values: tuple[float, ...]
    """For each channel, with the largest at 1."""
    reliability: float
    """The cosine between two halves of the samples."""


class Explanation(Spec):
    """What a model rests on. Each list of importances has the most important first."""

    format_version: Literal[1] = 1
    summary: str
    samples: int
    loss: float
    """The log loss; in a regression, the squared error as a share of the target's variance."""
    loss_without_all: float
    """With the answers given to other samples."""
    channels: tuple[Importance, ...]
    """For matrices, their rows."""
    channel_groups: tuple[Importance, ...]
    """Correlated channels, which stand in for one another, taken away together."""
    bands: tuple[Importance, ...]
    times: tuple[Importance, ...]
    views: tuple[Importance, ...]
    channel_names: tuple[str, ...]
    """In the order of a pattern's values."""
    patterns: tuple[Pattern, ...]
    positions: dict[str, tuple[float, float]]
    """Of standard electrodes, seen from above with the nose up. The head has radius 1."""
    warnings: tuple[str, ...]
    notices: tuple[str, ...]

    def rankings(self) -> dict[str, tuple[Importance, ...]]:
        """The lists that hold anything, by title."""
        lists = self.channels, self.channel_groups, self.bands, self.times, self.views
        titles = "Channels", "Groups of channels", "Bands", "Times", "Views"
        return {title: own for title, own in zip(titles, lists, strict=True) if own}
