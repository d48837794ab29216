"""The open streams, in a reader's process: from a WebSocket's messages to the replies."""

import copy
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_json

from spdcore.data import Array
from spdcore.errors import DataError, LimitError, SettingsError, SpdnasError
from spdnas_backend.model_work import channel_positions, collected_notices
from spdnas_backend.request_bodies import StreamOptions
from spdnas_backend.store import QueueFullError, ServiceError

if TYPE_CHECKING:
    from spdcore.models import Answer, Model

# All streams share one process, so each is bounded in memory and in the work of one chunk.
_MOST_STREAMS, _MOST_WINDOW_VALUES, _MOST_ANSWERS = 32, 2**22, 200
_JSON_CHUNK = TypeAdapter(list[list[float | None]])


class _OpenStream:
    def __init__(self, model: "Model", options: StreamOptions) -> None:
        with collected_notices() as notices:
            self._stream = stream = model.stream(
                options.hop,
                window_seconds=options.window,
                sampling_rate=options.rate,
                channel_names=options.channel,
                steady_seconds=options.steady,
            )
        named = len(options.channel)
        if named and options.channels not in (None, named):
            raise SettingsError(f"channels is {options.channels}, but {named} are named")
        record = model.preprocessor.record
        channels = named or options.channels or record.layout.rows
        # One that picks its channels by position also takes them among others.
        picks = record.left_out or any(
            str(name).isdecimal() for name in record.epochs.channels or ()
        )
        self._channels = channels if named or options.channels or not picks else None
        rate = options.rate or model.preprocessor.settings.signal.sampling_rate or 1
        self._window = round(stream.window_seconds * rate)
        self._hop = round(stream.hop_seconds * rate)
        self._require_room(channels)
        # What does not fit is told before the first chunk. A copy leaves the width open.
        if named or options.channels:
            stream.push(np.empty((channels, 0)))
        elif options.rate:
            copy.copy(stream).push(np.empty((channels, 0)))
        self._pushed, self._told = 0, set(notices)
        self.greeting = {
            "classes": model.classes,
            "channel_names": options.channel or model.channel_names,
            "channel_positions": channel_positions(model),
            "channels": self._channels,
            "sampling_rate": rate,
            "window_seconds": stream.window_seconds,
            "hop_seconds": stream.hop_seconds,
            "notices": notices,
        }

    def reply_to(self, message: str | bytes) -> dict[str, Any]:
        chunk = self._from_json(message) if isinstance(message, str) else self._from_bytes(message)
        self._require_room(len(chunk))
        end = self._pushed + chunk.shape[1]
        if (due := self._answers_by(end) - self._answers_by(self._pushed)) > _MOST_ANSWERS:
            raise LimitError(
                f"this chunk would give {due:,} answers, and the limit is {_MOST_ANSWERS}; send "
                "shorter chunks"
            )
        with collected_notices() as notices:
            answers = self._stream.push(chunk)
        news = [notice for notice in notices if notice not in self._told]
        self._pushed = end
        self._told.update(news)
        return {"answers": list(map(_as_json, answers)), "notices": news}

    def _answers_by(self, steps: int) -> int:
        return max(0, (steps - self._window) // self._hop + 1)

    def _require_room(self, channels: int) -> None:
        if (values := channels * self._window) > _MOST_WINDOW_VALUES:
            raise LimitError(
                f"a window would have {values:,} values, and the limit is {_MOST_WINDOW_VALUES:,}"
            )

    def _from_json(self, text: str) -> Array:
        demand = "a chunk in JSON is one list of numbers for each channel, all of one length"
        try:
            rows = _JSON_CHUNK.validate_json(text, strict=True)
        except ValidationError:
            raise DataError(demand) from None
        if len(set(map(len, rows))) != 1:
            raise DataError(demand)
        return np.array(rows, float)

    def _from_bytes(self, content: bytes) -> Array:
        if self._channels is None:
            raise DataError(
                "this model takes its channels alone or among others, and a binary chunk does not "
                "tell which; open the stream with channels=NUMBER, or with channel=NAME for each"
            )
        if len(content) % (4 * self._channels):
            raise DataError(
                f"a binary chunk is {self._channels} channels × steps in float32, which "
                f"{len(content):,} bytes cannot be"
            )
        steps = len(content) // (4 * self._channels)
        return np.frombuffer(content, "<f4").reshape(self._channels, steps)


_open: dict[str, _OpenStream] = {}


def open_stream(model: "Model", stream_id: str, options: StreamOptions) -> str:
    """Returns the first message."""
    if len(_open) >= _MOST_STREAMS:
        raise QueueFullError(f"this API has {_MOST_STREAMS} open streams; try again later")
    _open[stream_id] = stream = _OpenStream(model, options)
    return _as_text(stream.greeting)


def reply_to(stream_id: str, message: str | bytes) -> str:
    """A refused chunk changes nothing, so its reply is the problem, and the stream goes on."""
    if stream_id not in _open:
        raise ServiceError("the process that held this stream has died; open it again")
    try:
        return _as_text(_open[stream_id].reply_to(message))
    except SpdnasError as error:
        return _as_text({"detail": str(error)})


def close_stream(stream_id: str) -> None:
    _open.pop(stream_id, None)


def _as_json(answer: "Answer") -> dict[str, Any]:
    """With labels as names, as predictions have them."""
    if answer.label is None:
        return vars(answer) | {"probabilities": None}
    return vars(answer) | {
        "label": str(answer.label),
        "probabilities": answer.probabilities.tolist(),
    }


def _as_text(message: dict[str, Any]) -> str:
    return to_json(message, inf_nan_mode="null").decode()
