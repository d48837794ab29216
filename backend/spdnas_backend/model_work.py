"""What a reader's process does with a model and a user's samples."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from pydantic import ValidationError
from pydantic_core import to_json

import spdcore
from spdcore.data import Dataset, Limits
from spdcore.errors import DataError, LimitError
from spdcore.spec import explain
from spdnas_backend.request_bodies import Samples
from spdnas_backend.response_bodies import ModelSummary

if TYPE_CHECKING:
    from spdcore.models import Model, Predictions

_WRITTEN_VALUES = 2**17


@dataclass(frozen=True)
class Sent:
    """A data file, or the JSON of `Samples`: in a file, or if it is short as bytes."""

    JSON_NAME: ClassVar = "samples.json"

    content: Path | bytes
    is_json: bool = False
    settings: dict[str, Any] | None = None
    """How to read the file, where the model's own `data` settings do not settle it."""

    @property
    def name(self) -> str:
        return self.content.name if isinstance(self.content, Path) else self.JSON_NAME

    def read(self, model: "Model") -> Dataset:
        content = self.content
        if isinstance(content, Path):
            if not self.is_json:
                return model.read(content, self.settings)
            content = content.read_bytes()
        try:
            fields = dict(Samples.model_validate_json(content))
        except ValidationError as error:
            raise DataError(f"the body holds no samples: {explain(error)}") from None
        return Dataset.from_arrays(**fields)


@contextmanager
def collected_notices() -> Iterator[list[str]]:
    """By the end of the block, the list has what spdcore warned the user of."""
    notices: list[str] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield notices
    notices += dict.fromkeys(str(note.message) for note in caught if note.category is UserWarning)


def facts_of_file(path: Path) -> dict[str, Any]:
    """Refuses a file that is no model."""
    if (size := path.stat().st_size) > (most := Limits.from_environment().max_bytes):
        raise LimitError(
            f"the file has {size:,} bytes, and the limit is {most:,}; SPDNAS_MAX_BYTES raises it"
        )
    return _facts_of(spdcore.load(path))


def channel_positions(model: "Model") -> list[int]:
    return [] if model.channel_names else model.preprocessor.record.kept


def _facts_of(model: "Model") -> dict[str, Any]:
    summary = ModelSummary(
        kind=model.preprocessor.record.layout.kind,
        classes=list(model.classes),
        channel_names=list(model.channel_names),
        channel_positions=channel_positions(model),
        sampling_rate=model.preprocessor.settings.signal.sampling_rate,
        parameters=model.parameters,
    )
    adaptation = model.adaptation and model.adaptation.model_dump(mode="json")
    return {"summary": summary.model_dump(), "adaptation": adaptation}


def write_adapted(model: "Model", sent: Sent, labels: bool, out: Path) -> dict[str, Any]:
    dataset = sent.read(model)
    adapted = model.adapt(dataset if labels else replace(dataset, y=None))
    adapted.save(out)
    return _facts_of(adapted)


def write_onnx(model: "Model", steps: int | None, out: Path) -> list[str]:
    """Returns the export's notices."""
    with collected_notices() as notices:
        model.export(out, steps=steps)
    return notices


def explanation(model: "Model", sent: Sent, rows: tuple[int, ...] | None, name: str | None) -> str:
    """`rows` are the run's test part, if that is among the samples. `name` is their file's."""
    found = model.explain(sent.read(model), rows=rows)
    source = {"part": "other" if rows is None else "test", "data_name": name}
    return found.model_copy(update=source).model_dump_json(indent=2)


def predictions(
    model: "Model", sent: Sent, per_person: bool, steady: float | None, out: Path
) -> bytes | None:
    """The JSON of `response_bodies.Predictions`. A long one is written to `out` instead."""
    predicted = model.predict_dataset(
        sent.read(model), per_person=per_person, steady_seconds=steady
    )
    pieces = json_pieces(model.classes, predicted)
    if len(predicted.labels) * (len(model.classes) or 1) <= _WRITTEN_VALUES:
        return b"".join(pieces)
    out.touch(0o600, exist_ok=False)
    with out.open("wb") as file:
        file.writelines(pieces)
    return None


def json_pieces(classes: tuple[str, ...], predicted: "Predictions") -> Iterator[bytes]:
    """Piece by piece, since as one list the probabilities take many times their size."""
    labels, step = predicted.labels, max(1, _WRITTEN_VALUES // (len(classes) or 1))
    yield to_json({"classes": classes, "labels": labels})[:-1] + b',"probabilities":['
    for start in range(0, len(labels), step):
        rows = predicted.probabilities[start : start + step].tolist()
        known = [None if labels[start + k] is None else row for k, row in enumerate(rows)]
        yield b"," * bool(start) + to_json(known)[1:-1]
    rest: dict[str, object] = {"notices": predicted.notices, "warnings": predicted.warnings}
    for name in ("values", "intervals", "times", "recordings", "groups", "unknown"):
        if (column := getattr(predicted, name)) is not None:
            rest[name] = np.asarray(column).tolist()
    yield b"]," + to_json(rest, inf_nan_mode="null")[1:]
