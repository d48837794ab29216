"""The folder that a run writes into."""

import itertools
import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from spdcore.errors import SpdnasError
from spdcore.spec import (
    ARCHITECTURE_FILE,
    EARLIER_FOLDER,
    EXPLANATION_FILE,
    MODEL_FILE,
    RESULT_FILE,
    Result,
    write_whole,
)


def claim(folder: Path) -> None:
    """Finds out before the work, not after it, whether the results can be kept."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise SpdnasError(f"The output folder cannot be made: {error.strerror}") from error
    if not os.access(folder, os.W_OK):
        raise SpdnasError("The output folder is not writable.")


def write(folder: Path, model: bytes | None, result: Result) -> None:
    """result.json comes last, so a folder that has it has all. A rival has no other file."""
    files = {RESULT_FILE: result.model_dump_json(indent=2).encode()}
    if model is not None and result.architecture is not None:
        architecture = result.architecture.model_dump_json(indent=2).encode()
        files = {ARCHITECTURE_FILE: architecture, MODEL_FILE: model} | files
    keep_earlier(folder, [ARCHITECTURE_FILE, MODEL_FILE, RESULT_FILE, EXPLANATION_FILE])
    for name in {ARCHITECTURE_FILE, MODEL_FILE, EXPLANATION_FILE} - files.keys():
        (folder / name).unlink(missing_ok=True)
    write_whole(folder, files)


def keep_earlier(folder: Path, names: Iterable[str]) -> None:
    """Copies those of the files that exist into the first free one of earlier-1, earlier-2, ..."""
    if not (existing := [folder / name for name in names if (folder / name).is_file()]):
        return
    places = (folder / f"{EARLIER_FOLDER}{number}" for number in itertools.count(1))
    place = next(place for place in places if not place.exists())
    try:
        place.mkdir()
        for path in existing:
            shutil.copy2(path, place)
    except OSError as error:
        raise SpdnasError(f"The earlier results cannot be kept: {error.strerror}") from error
