"""Views of how often things happen: spectra, dominant rates, and threshold crossings."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Literal, Self

import numpy as np
import torch
from pydantic import Field
from torch import Tensor
from torch.nn.functional import avg_pool1d, conv1d

from spdcore.linalg import crossings
from spdcore.views._filters import SLOWEST_CYCLES, centred
from spdcore.views._profile import Band, Profile
from spdcore.views._view import FeatureView, State

_MOST_BINS = 4096
_SHARPNESS, _FINER, _FLOOR = 10, 4, 1e-3
_HARMONIC_SHARES = (0, 0.5, 1, 1.5)
_FILTERS, _TAPS, _LEVELS, _MOST_COUNTED = 64, 9, 4, 200


def _power(signals: Tensor, length: int, bins: slice = slice(None)) -> Tensor:
    """Under a Hann window, at those of `length` // 2 + 1 frequencies. A longer signal is cut."""
    signals = centred(signals[..., :length])
    window = torch.hann_window(signals.shape[-1] + 2, False, dtype=signals.dtype)[1:-1]
    parts = torch.view_as_real(torch.fft.rfft(signals * window, length)[..., bins])
    squares = parts.square()
    return (squares[..., 0] + squares[..., 1]) / signals.shape[-1] + 1e-12


class _Standardised(FeatureView):
    """Its features have no common unit, so each gets a spread of one."""

    def fit(self, signals: Tensor, targets: Tensor | None, profile: Profile) -> State:
        state = self._learned(signals)
        raw = self._raw(signals, state).flatten(1)
        spreads = raw.std(0, correction=0)
        return state | {"means": raw.mean(0), "spreads": spreads + 1e-2 * spreads.mean() + 1e-6}

    def features(self, signals: Tensor, state: State) -> Tensor:
        return ((self._raw(signals, state).flatten(1) - state["means"]) / state["spreads"]).clamp(
            -5, 5
        )

    def _learned(self, signals: Tensor) -> State:
        return {"steps": torch.tensor([signals.shape[-1]])}

    @abstractmethod
    def _raw(self, signals: Tensor, state: State) -> Tensor: ...


class Spectrum(FeatureView):
    """Each channel's share of power at each frequency."""

    form: Literal["root", "summed", "log"] = "root"
    """Roots give Hellinger's distance, and running sums tell how far the power must move."""

    @classmethod
    def proposals(cls, profile: Profile) -> Iterator[Self]:
        yield from (cls(form=form, sensors=24) for form in ("root", "summed", "log"))

    @property
    def shortest(self) -> int:
        return 16

    def fit(self, signals: Tensor, targets: Tensor | None, profile: Profile) -> State:
        return {"steps": torch.tensor([signals.shape[-1]])}

    def features(self, signals: Tensor, state: State) -> Tensor:
        power = _power(signals, 2 * int(state["steps"]))
        width = max(2 if self.form == "log" else 1, power[0].numel() // _MOST_BINS)
        power = avg_pool1d(power, min(width, power.shape[-1]))
        shares = power / power.sum(-1, keepdim=True)
        if self.form == "log":
            return (shares + 1e-4 / shares.shape[-1]).log()
        return shares.sqrt() if self.form == "root" else shares.cumsum(-1)

    def describe(self, state: State, profile: Profile) -> str:
        return {"root": "amplitude", "summed": "cumulative", "log": "log"}[self.form] + " spectrum"


class Rates(_Standardised):
    """The rate, within two octaves, that the channels and their envelopes share.

    It is the peak of the product of their spectra, with and without those at twice the frequency
    (the harmonic product spectrum; Schroeder, 1968).
    """

    low: float = Field(0.01, ge=1e-9, le=0.125)
    """In cycles per step."""

    @classmethod
    def proposals(cls, profile: Profile) -> Iterator[Self]:
        lows = SLOWEST_CYCLES * 2.0 ** np.arange(7) / profile.steps
        yield from (cls(low=low, sensors=8) for low in lows.tolist() if low <= 0.125)

    def suits(self, profile: Profile) -> bool:
        return super().suits(profile) and profile.passes(self._span)

    @property
    def shortest(self) -> int:
        return int(1 / self.low)

    @property
    def _span(self) -> Band:
        return self.low, 4 * self.low

    def _raw(self, signals: Tensor, state: State) -> Tensor:
        length = _FINER * int(state["steps"])
        first, end = (max(1, round(edge * length)) for edge in self._span)
        both = torch.cat([signals, signals.diff(prepend=signals[..., :1]).abs()], 1)
        power, places = (
            _power(both, length, slice(first, 2 * end + 1)),
            torch.arange(first, end + 1),
        )
        logs = (power / power[..., : len(places)].sum(-1, keepdim=True) + _FLOOR).log().mean(1)
        plain, doubled = (
            logs[:, : len(places)],
            logs[:, (2 * places).clamp_max(length // 2) - first],
        )
        merits = torch.stack([plain + share * doubled for share in _HARMONIC_SHARES], 1)
        return (_SHARPNESS * merits).softmax(-1) @ places.to(signals.dtype)

    def describe(self, state: State, profile: Profile) -> str:
        return f"the dominant rate within {profile.span(self._span)}"


def _stride(signals: Tensor) -> int:
    return max(1, signals.shape[-1] // _MOST_COUNTED)


class Crossings(_Standardised):
    """How often random convolutions exceed their quantiles (MiniRocket; Dempster et al., 2021)."""

    dilation: int = Field(1, ge=1, le=100_000)

    @classmethod
    def proposals(cls, profile: Profile) -> Iterator[Self]:
        yield from (cls(dilation=dilation, sensors=16) for dilation in (1, 3, 9, 27))

    @property
    def shortest(self) -> int:
        return (_TAPS - 1) * self.dilation + 1

    def _learned(self, signals: Tensor) -> State:
        rng, channels = np.random.default_rng(self.dilation), signals.shape[1]
        taps = rng.permuted(np.tile([2, -1, -1], (_FILTERS, _TAPS // 3)), axis=1)
        counts = 2 ** rng.uniform(0, np.log2(min(channels, _TAPS) + 1), (_FILTERS, 1)) // 1
        reads = rng.permuted(np.tile(np.arange(channels), (_FILTERS, 1)), axis=1) < counts
        state = {"taps": torch.tensor(reads[..., None] * taps[:, None]).float()}
        some, margin = signals[:: max(1, len(signals) // 16)], _TAPS // 2 * self.dilation
        outputs = conv1d(some, state["taps"], None, _stride(signals), margin, self.dilation)
        ranked = torch.from_numpy(np.sort(outputs.transpose(0, 1).flatten(1).numpy()))
        shares = (np.arange(_LEVELS) + rng.random((_FILTERS, _LEVELS))) / _LEVELS
        levels = ranked.gather(1, torch.tensor(shares * (ranked.shape[1] - 1)).long())
        # A soft step, so that rounding moves no answer.
        return state | {"levels": levels, "slopes": 20 / (ranked.std(1, correction=0) + 1e-6)}

    def _raw(self, signals: Tensor, state: State) -> Tensor:
        slopes = state["slopes"][:, None]
        taps, levels = state["taps"] * slopes[..., None], state["levels"] * slopes
        return crossings(signals, taps, levels, self.dilation, _stride(signals))

    def describe(self, state: State, profile: Profile) -> str:
        return f"threshold crossings of random convolutions over {profile.duration(self.shortest)}"
