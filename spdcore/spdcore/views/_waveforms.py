"""Views of a signal's shape in time: as it is, against the classes' templates, or warped."""

from collections.abc import Iterator
from typing import Self

import torch
from pydantic import Field
from torch import Tensor

from spdcore.linalg import invsqrtm, warped_distances
from spdcore.views._filters import centred, of_length, unit_length
from spdcore.views._front_parts import AnyFront, Differences, Levelling, SpatialFilter
from spdcore.views._profile import Profile
from spdcore.views._view import FeatureView, State

_MOST_WAVEFORM_VALUES = 4096
_WARPED_STEPS, _LANDMARKS = 32, 96


def _averaging(steps: int, count: int, dtype: torch.dtype) -> Tensor:
    """(steps, count): the means over `count` equal stretches, as one product."""
    edges = torch.linspace(0, steps, count + 1, dtype=dtype)
    times = torch.arange(steps, dtype=dtype)[:, None]
    return (edges[1:].minimum(times + 1) - edges[:-1].maximum(times)).relu() * (count / steps)


class Templates(FeatureView):
    """The waveform at unit length, which a linear learner correlates with each class's template."""

    @classmethod
    def proposals(cls, profile: Profile) -> Iterator[Self]:
        if profile.channels * profile.steps <= _MOST_WAVEFORM_VALUES:
            yield cls()
        for sources in (1, 3):
            spatial = SpatialFilter(sources=sources, by_person=profile.people > 0)
            yield cls(sensors=32, fronts=[spatial])
            if sources == 1:
                yield cls(sensors=32, fronts=[Differences(), spatial])

    def fit(self, signals: Tensor, targets: Tensor | None, profile: Profile) -> State:
        count = min(signals.shape[-1], max(1, _MOST_WAVEFORM_VALUES // signals.shape[1]))
        return {"sizes": torch.tensor([signals.shape[-1], count])}

    def features(self, signals: Tensor, state: State) -> Tensor:
        # Responses are locked to the start, so a signal of another length shares its beginning.
        steps, count = state["sizes"].tolist()
        signals = of_length(centred(signals), steps)
        if count < steps:
            signals = signals @ _averaging(steps, count, signals.dtype)
        return unit_length(signals, (2,))

    def describe(self, state: State, profile: Profile) -> str:
        return "template matching of the waveform"


class CanonicalCorrelations(FeatureView):
    """With each class's template. A sample finds its own spatial filter, as a new person's must."""

    reads_labels = True

    @classmethod
    def proposals(cls, profile: Profile) -> Iterator[Self]:
        if profile.outputs > 2 and profile.channels > 1 and profile.steps >= 128:
            yield cls(sensors=12)

    def fit(self, signals: Tensor, targets: Tensor | None, profile: Profile) -> State:
        assert targets is not None
        filters = SpatialFilter().fit(signals, targets, torch.zeros(0), profile)["filters"][0]
        sources = unit_length(centred(filters @ signals)[:, 0], (1,))
        return {"templates": unit_length(targets.T @ sources, (1,))}

    def features(self, signals: Tensor, state: State) -> Tensor:
        signals = unit_length(centred(of_length(signals, state["templates"].shape[1])), (2,))
        ridge = 1e-3 * torch.eye(signals.shape[1], dtype=signals.dtype)
        crossed = invsqrtm(signals @ signals.mT + ridge) @ (signals @ state["templates"].T)
        return centred((crossed.square().sum(1) + 1e-12).sqrt())

    def describe(self, state: State, profile: Profile) -> str:
        return "canonical correlations with the classes' templates"


class Elastic(FeatureView):
    """Likeness to some training signals under time warping, as Nyström features of that kernel."""

    slack: float = Field(0.3, gt=0, le=1)
    """How far a step may move, as a share of the length."""

    @classmethod
    def proposals(cls, profile: Profile) -> Iterator[Self]:
        fronts: list[AnyFront] = [Levelling()]
        yield cls(sensors=12)
        yield cls(sensors=12, slack=0.12, fronts=fronts)

    @property
    def shortest(self) -> int:
        return 8

    def fit(self, signals: Tensor, targets: Tensor | None, profile: Profile) -> State:
        order = torch.randperm(len(signals), generator=torch.Generator().manual_seed(0))
        steps = signals.shape[-1]
        landmarks = signals[order[:_LANDMARKS]] @ _averaging(
            steps, min(steps, _WARPED_STEPS), signals.dtype
        )
        distances = self._distances(landmarks, landmarks)
        scale = distances.mean().clamp_min(1e-6)
        values, vectors = torch.linalg.eigh((-(distances + distances.T) / (2 * scale)).exp())
        is_sound = values >= max(1e-3 * values.max(), -values.min())
        axes = vectors * torch.where(is_sound, values.abs().clamp_min(1e-12).rsqrt(), 0)
        return {"landmarks": landmarks, "scale": scale[None], "axes": axes}

    def features(self, signals: Tensor, state: State) -> Tensor:
        landmarks = state["landmarks"]
        coarse = signals @ _averaging(signals.shape[-1], landmarks.shape[-1], signals.dtype)
        return (-self._distances(coarse, landmarks) / state["scale"]).exp() @ state["axes"]

    def _distances(self, signals: Tensor, landmarks: Tensor) -> Tensor:
        return warped_distances(signals, landmarks, max(1, round(self.slack * signals.shape[-1])))

    def describe(self, state: State, profile: Profile) -> str:
        return f"likeness under time warping of up to {self.slack:.0%}"
