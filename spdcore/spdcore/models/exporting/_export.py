"""Makes a model's ONNX file, checks it, and writes it."""

import json
import warnings
from pathlib import Path

import torch

from spdcore.errors import SettingsError
from spdcore.models._centring import for_strangers
from spdcore.models._model import Model
from spdcore.models.exporting._answering import answer, output_names
from spdcore.models.exporting._checking import made_up_samples, require_agreement
from spdcore.models.exporting._graph import onnx_model, without_last_output
from spdcore.models.exporting._recording import UnexportableError, record
from spdcore.models.exporting._window import Window
from spdcore.spec import write_whole


def write_onnx(model: Model, path: Path, steps: int | None) -> None:
    if not path.parent.is_dir():
        raise SettingsError(f"{path.name} cannot be written, as there is no folder {path.parent}")
    if path.is_dir():
        raise SettingsError(f"{path} is a folder; name the file to write, such as model.onnx")
    if doubt := model.preprocessor.rate_doubt:
        warnings.warn(doubt, stacklevel=3)
    model = for_strangers(model, "an export")
    window = Window.of(model.preprocessor, steps)
    samples = made_up_samples(window)
    first = torch.from_numpy(window.encoded(samples)[0])
    recording = record(lambda sample: answer(model, window, sample), first)
    try:
        file = onnx_model(recording, output_names(model), _metadata(model, window))
        require_agreement(file, model, window, samples)
    except UnexportableError as error:
        raise SettingsError(
            f"The model cannot be exported: it {error}. If it has parts that you registered, "
            "search without them, by views.kinds, race.heads or race.networks."
        ) from error
    write_whole(
        path.parent, {path.name: without_last_output(file) if model.mark else file}, "The model"
    )


def _metadata(model: Model, window: Window) -> dict[str, str]:
    stored, rate, threshold = model.preprocessor.record, window.rate, model.threshold
    layout, is_signal = stored.layout, stored.layout.kind == "signals"
    facts = {
        "axes": [
            "batch",
            *["stacks"] * (layout.stacks > 1),
            "channels",
            "steps" if is_signal else "channels",
            *["real and imaginary"] * layout.is_complex,
        ],
        "classes": model.classes,
        "channels": model.channel_names or stored.kept,
        "sampling_rate": rate,
        "window_steps": window.columns if is_signal else None,
        "window_seconds": window.columns / rate if is_signal and rate else None,
        "start_seconds": stored.epochs.known_start,
        "positive_class": threshold and threshold.positive_class,
        "threshold": threshold and threshold.for_samples,
    }
    return {key: json.dumps(value) for key, value in facts.items() if value is not None}
