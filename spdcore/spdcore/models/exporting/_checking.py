"""Runs an exported file beside its model. A model holds no data, so samples are made up."""

import numpy as np
import onnxruntime

from spdcore.data import Array, Floats, Preprocessor
from spdcore.errors import NumericalError
from spdcore.models._inference import scores_by_classifier
from spdcore.models._model import Model
from spdcore.models._predictions import intervals_around
from spdcore.models.exporting._graph import INPUT
from spdcore.models.exporting._recording import UnexportableError
from spdcore.models.exporting._window import Window

_SAMPLES = 24
_TOLERANCE, _STRANGENESS_TOLERANCE = 1e-3, 1e-2
# float32 holds no smaller probability.
_LEAST = 1e-30


def made_up_samples(window: Window) -> Array:
    """(samples, stacks, rows, columns): mixed noise of several colours, at the training scale."""
    preprocessor, rng = window.preprocessor, np.random.default_rng(0)
    layout = preprocessor.record.layout
    steps = window.columns if layout.kind == "signals" else 4 * layout.rows
    noise = rng.normal(size=(2, _SAMPLES, layout.stacks, layout.rows, steps))
    colours = np.linspace(0, 1.5, _SAMPLES)[:, None, None, None] * (layout.kind == "signals")
    noise = np.fft.irfft(np.fft.rfft(noise) / np.arange(1, steps // 2 + 2) ** colours, steps)
    sources = noise[0] + 1j * noise[1] if layout.is_complex else noise[0]
    signals = _mixing(preprocessor) @ (sources / sources.std((1, 2, 3), keepdims=True))
    if layout.kind == "matrices":
        return np.asarray(signals @ signals.conj().mT / steps)
    widest = 0.9 * (preprocessor.settings.epochs.reject or np.inf)
    return np.asarray(signals * min(1, widest / np.ptp(signals.real, axis=-1).max()))


def _mixing(preprocessor: Preprocessor) -> Floats:
    """The root of the training data's mean covariance, or its scale where that is not stored."""
    layout, whitener = preprocessor.record.layout, preprocessor.whiteners[0]
    scale = np.sqrt(np.prod(preprocessor.record.scale_range)) or preprocessor.record.scale_range[1]
    root = np.eye(layout.rows)[None]
    if whitener.shape == (layout.stacks, layout.rows, layout.rows):
        root = np.linalg.inv(whitener)
    return np.asarray(root * np.sqrt(scale / np.square(root).sum(-1).mean()))


def require_agreement(file: bytes, model: Model, window: Window, samples: Array) -> None:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    try:
        session = onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # Its exceptions have no common base.
        raise UnexportableError(f"uses what ONNX Runtime cannot run ({error})") from error
    first, *others = session.run(None, {INPUT: window.encoded(samples)})
    checked = model.checked(window.dataset(samples))
    scores = scores_by_classifier(model.scorers, checked)
    expected, unknown = model.marked_answers(checked, scores)
    if model.target:
        wanted = np.column_stack([expected[:, 0], intervals_around(expected)])
        # The outputs have float32, and a model without intervals has NaN in both.
        gaps = np.column_stack([first, others[0]]) - wanted.astype(np.float32)
        gaps = gaps[~np.isnan(wanted)] / (model.target.scale + 1e-3 * abs(model.target.mean))
    else:  # Logarithms show a difference even where the model is sure.
        gaps = np.r_[first - expected, np.log((first + _LEAST) / (expected + _LEAST)) / 100]
    if not (gap := np.abs(gaps).max()) <= _TOLERANCE:
        raise NumericalError(
            f"the exported file's answers differ from the model's by {gap:.2g}, so it was not "
            "written; a search with a lower data.max_condition may avoid that"
        )
    if model.mark is None:
        return
    # Made-up samples are mostly unknown, so their scores tell more. One may lie on the threshold.
    strangeness, bound = scores[model.mark.scorer][:, 0], _STRANGENESS_TOLERANCE
    if not np.allclose(others[-1], strangeness, bound, bound) or (others[-2] != unknown).sum() > 1:
        raise NumericalError("the exported file marks other samples as unknown than the model")
