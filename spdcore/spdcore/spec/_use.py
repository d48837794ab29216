"""What adapting a model did, and explanation.json."""

from typing import Literal

from pydantic import Field

from spdcore.spec._base import Spec

EXPLANATION_FILE = "explanation.json"
_LEAST_RELIABILITY = 0.2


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
    replaced_half_width: float | None = None
    """That of a regression's intervals before, if the new samples gave another."""
    notices: tuple[str, ...] = ()
    added: tuple[str, ...] = ()
    """The classes that the model did not know. They come last in its `classes`."""
    earlier: "Adaptation | None" = None
    """One that added classes, and which this one builds on."""


class Importance(Spec):
    """What the model loses when one thing is taken away."""

    name: str
    importance: float
    """The rise of the mean loss."""
    spread: float
    """Its standard error, over the groups or blocks in which samples are alike."""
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
    is_reliable: bool = Field(
        default_factory=lambda fields: fields.get("reliability", 0) >= _LEAST_RELIABILITY
    )
    """Whether those agree well enough for it to be read."""


class Explanation(Spec):
    """What a model rests on. Each list of importances has the most important first."""

    format_version: Literal[1, 2] = 2
    summary: str
    data_name: str | None = None
    """The file or folder of the samples. Version 1 has neither this nor the next two."""
    part: Literal["test", "other"] | None = None
    """The run's test part, or other data than the run's. None where no run is at hand."""
    above_chance: bool | None = None
    """By the test of a run's verdict. None if the samples are too few to tell."""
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

    def data_sentence(self) -> str | None:
        """Which data it is of, as far as that is known."""
        parts = {"test": "the run's test part", "other": "other data than the run's", None: None}
        known = ": ".join(filter(None, [parts[self.part], self.data_name]))
        return f"This explanation is of {known}." if known else None

    def rankings(self) -> dict[str, tuple[Importance, ...]]:
        """The lists that hold anything, by title."""
        lists = self.channels, self.channel_groups, self.bands, self.times, self.views
        titles = "Channels", "Groups of channels", "Bands", "Times", "Views"
        return {title: items for title, items in zip(titles, lists, strict=True) if items}
