"""Each reader keeps the models that it used last, so that a request need not load its own."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Concatenate, NamedTuple, ParamSpec, TypeVar

import spdcore
from spdcore.errors import SpdnasError
from spdnas_backend.reading import Reader
from spdnas_backend.store import ModelAddress, Store

if TYPE_CHECKING:
    from spdcore.models import Model

_MOST_MODELS, _MOST_FILE_BYTES = 8, 2**28

_Arguments = ParamSpec("_Arguments")
_Value = TypeVar("_Value")


class _Loaded(NamedTuple):
    model: "Model"
    file_bytes: int


class _NotLoadedError(SpdnasError):
    """The reader needs the model's file."""


_loaded: dict[object, _Loaded] = {}
"""In a reader's process, with the one that was used last at the end."""


def run_on(
    store: Store,
    reader: Reader,
    model: ModelAddress,
    work: Callable[Concatenate["Model", _Arguments], _Value],
    *args: _Arguments.args,
    **kwargs: _Arguments.kwargs,
) -> _Value:
    """`work(model, ...)` in the reader. It asks the database first, so no deleted model answers."""
    key = store.models.key(model)
    identity = key, store.files.version(key)

    def call(path: Path | None) -> _Value:
        return reader.run(partial(_with_model, identity, path, work, *args, **kwargs))

    try:
        return call(None)
    except _NotLoadedError:
        with store.files.on_disk(key) as path:
            return call(path)


def _with_model(
    identity: object,
    path: Path | None,
    work: Callable[..., _Value],
    *args: object,
    **kwargs: object,
) -> _Value:
    if (found := _loaded.pop(identity, None)) is None:
        if path is None:
            raise _NotLoadedError
        room = _MOST_FILE_BYTES - (size := path.stat().st_size)
        while _loaded and (
            len(_loaded) >= _MOST_MODELS or sum(held.file_bytes for held in _loaded.values()) > room
        ):
            del _loaded[next(iter(_loaded))]
        found = _Loaded(spdcore.load(path), size)
    _loaded[identity] = found
    return work(found.model, *args, **kwargs)
