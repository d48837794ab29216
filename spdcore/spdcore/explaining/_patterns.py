"""Spatial patterns: the covariance of the data with a model's score (Haufe et al., 2014).

A filter's weights also cancel noise, and can be largest where the source is absent.
"""

from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np

from spdcore.data import Array, Floats
from spdcore.explaining._removals import Band, in_band, matrix_of
from spdcore.spec import Pattern

_MOST_PATTERNS, _LOUDEST = 12, 3


def patterns_of(
    people: Sequence[tuple[Sequence[Array], Floats]],
    names: Sequence[str],
    band: Band | None,
    is_signal: bool,
) -> Iterator[Pattern]:
    """From each person's samples and scores. `names` has one for each column of those."""
    steps = min(own.shape[-1] for samples, _ in people for own in samples)
    kinds: list[Literal["power", "waveform"]] = ["power", "waveform"] if is_signal else ["power"]
    # Two classes have one pattern.
    columns = [1] if len(names) == 2 else list(range(min(len(names), _MOST_PATTERNS)))
    halves: dict[str, Array] = {}
    for samples, scores in people:
        cut = np.stack([own[..., :steps] for own in samples])
        passed = cut if band is None else in_band(cut, band)
        matrices = matrix_of(passed, is_signal).real.mean(1)
        loudness = np.trace(matrices, axis1=1, axis2=2).clip(1e-300)
        # An artefact can be louder than all other samples together.
        gains = 1 / np.maximum(np.median(loudness), loudness / _LOUDEST)[:, None, None]
        features = {"power": gains * matrices, "waveform": gains**0.5 * passed.real.mean(1)}
        centred = scores - scores.mean(1, keepdims=True) * (len(names) > 1)
        centred = (centred - centred.mean(0))[:, columns]
        half = np.random.default_rng(0).permutation(len(samples)) % 2
        weights = (half[:, None] == [0, 1])[..., None] * centred[:, None]
        for kind in kinds:
            own = np.tensordot(weights, features[kind] - features[kind].mean(0), (0, 0))
            halves[kind] = halves.get(kind, 0) + own
    for place, column in enumerate(columns):
        reliability, kind = max((_cosine(*halves[kind][:, place]), kind) for kind in kinds)
        values = np.linalg.svd(halves[kind][:, place].sum(0), full_matrices=False).U[:, 0]
        values = (values / values[np.abs(values).argmax()]).round(4)
        yield Pattern(
            name=names[column], kind=kind, values=values.tolist(), reliability=reliability
        )


def _cosine(first: Floats, second: Floats) -> float:
    return float(
        np.vdot(first, second) / max(1e-300, float(np.linalg.norm(first) * np.linalg.norm(second)))
    )
